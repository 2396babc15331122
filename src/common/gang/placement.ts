// What a planner asks of gang scheduling, whichever scheduler is in use.
import { type Kind, resourceNameOf } from '../../api/kind.ts';
import {
  isTerminating,
  type KubeObject,
  type Labels,
  type Pod,
  type PodTemplate,
  type Problem,
} from '../../api/objects.ts';
import { type Action, type Announced, remove } from '../../plan/actions.ts';
import type { Wait } from '../../plan/cause.ts';
import { type Access, CHILD_VERBS, type Event } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import type { Gang } from './gang.ts';
import { keepObject, unsupported } from './objects.ts';
import { runtimeClasses, withOverhead } from './overhead.ts';
import { defaultScheduler, GANG_FEATURES, type GangScheduler } from './scheduler.ts';
import { whyGangWaits } from './waiting.ts';

/** One gang under one scheduler, for one pass. */
export interface Placement {
  /** The gang's scheduler cannot take it as written. Create no pod while there are any. */
  problems: readonly Problem[];
  /** The step that goes before the pods. */
  keep: readonly Action[];
  /** Warnings of what the gang asks for and its scheduler cannot do. */
  events: readonly Event[];
  /** False while the gang waits in a queue, for a workload that creates no pod until then. */
  admitted: boolean;
  /** Annotations for a child resource that makes some of the gang's pods. */
  delegation: Labels;
  /** A copy that joins the gang. It may change as the gang scales, so keep it out of any template hash. */
  template<T extends PodTemplate>(role: string, template: T): T;
  /** Why the gang has not been placed, if that is so. It says more than any one pod's cause. */
  wait(pods: readonly Pod[]): Wait;
}

/** The kinds of their objects, each once. */
export function gangKindsOf(schedulers: readonly GangScheduler[]): Kind[] {
  const all = schedulers.flatMap(({ kinds }) => kinds);
  return [...new Map(all.map((kind) => [resourceNameOf(kind), kind])).values()];
}

export function hasGangObject({ kinds }: GangScheduler, { metadata }: KubeObject, seen: Seen): boolean {
  return kinds.some((kind) => seen.serves(kind) && seen.list(kind, { owner: metadata.uid }).length > 0);
}

/** For a controller's `uses`. */
export function gangAccess(...schedulers: readonly GangScheduler[]): Access[] {
  const groups = gangKindsOf(schedulers).map((kind): Access => ({ kind, watch: 'all', verbs: CHILD_VERBS }));
  const placesGangs = schedulers.some((scheduler) => scheduler.schedulerName || 'choose' in scheduler);
  return placesGangs ? [...groups, { kind: runtimeClasses }] : groups;
}

function merged(own: Labels | undefined, added: Partial<Labels> | undefined): Labels | undefined {
  const set = Object.entries(added ?? {}).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return set.length > 0 ? { ...own, ...Object.fromEntries(set) } : own;
}

function joined<T extends PodTemplate>(scheduler: GangScheduler, gang: Gang, role: string, template: T): T {
  const { schedulerName } = scheduler;
  if (schedulerName === undefined) return template;
  const { labels, annotations, priorityClassName } = scheduler.podChanges(gang, role);
  const { metadata, spec } = template;
  return {
    ...template,
    metadata: {
      ...metadata,
      labels: merged(metadata?.labels, labels),
      annotations: merged(metadata?.annotations, annotations),
    },
    spec: { ...spec, schedulerName, ...(priorityClassName && { priorityClassName }) },
  };
}

/**
 * While the scheduler's CRD is absent no object is kept, but pods still name their group: when the scheduler
 * arrives it finds a whole gang.
 */
export function placeGang(configured: GangScheduler, described: Gang, seen: Seen): Placement {
  const choice = configured.choose?.(described) ?? configured;
  const scheduler = 'field' in choice ? defaultScheduler : choice;
  const sized = scheduler.schedulerName ? withOverhead(described, seen) : described;
  const gang = scheduler.identify ? { ...sized, id: scheduler.identify(sized, seen) } : sized;
  const problems = 'field' in choice ? [choice] : (scheduler.problems?.(gang) ?? []);
  const objects = problems.length > 0 ? [] : scheduler.objects(gang, seen);
  const missing = objects.find(({ kind }) => !seen.serves(kind))?.kind;
  const admitted = !missing && (objects.length === 0 || (scheduler.isAdmitted?.(gang, seen) ?? true));
  const events = GANG_FEATURES.filter(
    (feature) => scheduler.schedulerName && gang[feature] && !scheduler.features.includes(feature),
  ).map((feature) =>
    unsupported(`${scheduler.name} has no counterpart for the gang's ${feature}, which is ignored`),
  );
  return {
    problems,
    keep: missing ? [] : objects.flatMap((object) => keepObject(object, gang.owner, seen, events)),
    events,
    admitted,
    delegation: scheduler.delegation?.(gang) ?? {},
    template: (role, template) => joined(scheduler, gang, role, template),
    wait: (pods) => whyGangWaits({ scheduler, gang, objects, missing, admitted }, pods, seen),
  };
}

/** Deletes a resource's groups, or those whose name passes `only`, which frees their place in the queue. */
export function releaseGangs(
  scheduler: GangScheduler,
  owner: KubeObject,
  seen: Seen,
  { only, events }: Announced & { only?: (name: string) => boolean } = {},
): Action[] {
  return scheduler.kinds
    .filter((kind) => seen.serves(kind))
    .flatMap((kind) =>
      seen
        .list(kind, { owner: owner.metadata.uid })
        .filter((group) => !isTerminating(group) && (only?.(group.metadata.name) ?? true))
        .filter((group) => scheduler.isKept?.(group) ?? true)
        .map((group) => remove(kind, group, { events })),
    );
}
