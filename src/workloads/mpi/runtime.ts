import type { Job } from '../../api/core-kinds.ts';
import type { Draft, Pod, PodTemplate } from '../../api/objects.ts';
import type { Placement } from '../../common/gang/placement.ts';
import type { Action, Announced } from '../../plan/actions.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Plan } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import type { Attempt } from './attempt.ts';
import type { Blueprint } from './blueprint.ts';
import type { Members } from './members.ts';
import type { MpiJob } from './resource.ts';

/** The generation whose warnings were last given. */
export type Notes = { warnedAt: number | undefined };
export type MpiPlan = Plan<MpiJob, Notes>;
export type Steps = Iterable<Action>[];

export interface Templates {
  launcher: PodTemplate;
  worker: PodTemplate;
}

/** A job, and what is seen of it. */
export interface Found {
  job: Blueprint;
  members: Members;
  seen: Seen;
}

/** One job in one pass. */
export interface Run extends Found {
  attempt: Attempt;
}

/** A job that has not ended, with its final templates. */
export interface PlacedRun extends Run {
  templates: Templates;
  placement: Placement;
}

export interface Outcome {
  type: 'Succeeded' | 'Failed';
  reason: string;
  message: string;
  /** Now, if not given. */
  at?: string;
}

/** Failed pods that get another go. */
export interface Retry {
  message: string;
  /** Empty until the delay is over. */
  due: readonly Pod[];
  dueJob?: Job;
  wakeAt?: number;
  cause: Cause;
}

/** What differs between the two ways to start ranks. The lifecycle is the same for both. */
export interface Runtime {
  /** Event reasons. */
  announces: Record<'create' | 'delete' | 'release', Announced>;
  templates(job: Blueprint): Templates;
  worker(job: Blueprint, template: PodTemplate, index: number): Draft<Pod>;
  /** What the pods need, kept before them. */
  support(run: Run): Steps;
  /** Starts the launcher, or keeps it going. */
  launch(run: PlacedRun): Steps;
  /** Stops the launcher and then the workers. The other way round, the launcher would fail. */
  stop(run: Run): Steps;
  /** What a suspended job has all the same. */
  standBy?(run: PlacedRun): Steps;
  isRunning(run: Run): boolean;
  outcome(run: Run): Outcome | undefined;
  /** The plan for a job that is to be left as the old operator had it. */
  hold?(run: Run): MpiPlan | undefined;
  /** What an ended job needs beside the deletion of its workers. */
  windUp(run: Run, isExpired: boolean): Steps;
}
