// Follows a workload's cause down through what it owns, to the object where the trouble starts.
import { pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { heldByFinalizer } from '../../common/pods/common-causes.ts';
import { overdueAt, whyStuck } from '../../common/pods/diagnosis.ts';
import { isFinished } from '../../common/pods/state.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { type Cause, stuck, waiting } from '../../plan/cause.ts';
import { refusalByReason } from '../../plan/refusals.ts';
import { whyQueued } from '../kueue.ts';
import type { Lineage } from '../lineage.ts';
import { isWorkload, type Planners } from '../planners.ts';
import { causeInEvents, NOT_READY, type Warning, type Warnings } from './events.ts';
import type { Replan } from './replan.ts';
import { conditionsOf, type ReportedCause, reportedCause, summaryOf } from './standing.ts';

export interface Scene {
  planners: Planners;
  lineage: Lineage;
  now: number;
  warnings: Warnings;
  /** No operator keeps the statuses up to date. */
  isUnattended?: boolean;
  /** Without it, a workload's cause is what its status says. */
  replan?(workload: KubeObject): Replan;
}

export interface Traced {
  cause: ReportedCause;
  /** Where the trouble starts. */
  at: KubeObject;
}

const INITIALIZING_TAKES = 10 * SECOND;
const RETRIED_WITHIN = 10 * MINUTE;

/** The operator knows more than we do: its flags, its refused writes, how long a dashboard has been silent. */
function ownCause(workload: KubeObject, scene: Scene): ReportedCause | undefined {
  const told = reportedCause(workload, summaryOf(workload, scene.planners));
  const { cause: planned, blindness, overdue } = scene.replan?.(workload) ?? { blindness: 'not planned' };
  if (blindness || (told?.isRefusal && told.reason !== planned?.reason)) return told;
  if (scene.isUnattended) return planned;
  if (told?.stuck) return planned?.reason === told.reason ? planned : told;
  // A CRD without conditions leaves a refusal only in the Events.
  const isRecent = ({ time }: Warning) => scene.now - (parseTimestamp(time) ?? 0) < RETRIED_WITHIN;
  const warnings = overdue && conditionsOf(workload).length === 0 ? scene.warnings(workload) : [];
  const refusal = warnings.filter(isRecent).map(refusalByReason).find(Boolean);
  return refusal ? { ...refusal, isRefusal: true } : (planned ?? told);
}

function lingering(object: KubeObject, now: number): Cause | undefined {
  const held = heldByFinalizer(object, now).cause;
  if (held || !isOfKind(pods, object) || now < overdueAt(object)) return held;
  const message = `pod ${object.metadata.name} was deleted, but node ${object.spec.nodeName} has not stopped it`;
  return stuck('StuckTerminating', message, {
    next: 'Check the node; if it is gone for good, delete the Node.',
  });
}

/** An init container that waits, for a head or for workers, says in its log what for. */
function initializing(part: KubeObject, now: number): Cause | undefined {
  if (!isOfKind(pods, part) || part.status?.phase !== 'Pending' || isTerminating(part)) return undefined;
  const running = part.status.initContainerStatuses?.findLast(({ state }) => state?.running);
  if (!running || now < (parseTimestamp(running.state?.running?.startedAt) ?? now) + INITIALIZING_TAKES)
    return undefined;
  const { name, namespace } = part.metadata;
  const about = { kind: part.kind, name, namespace, container: running.name };
  return waiting(NOT_READY, `init container ${running.name} of pod ${name} has not finished`, { about });
}

/** Pods, Jobs and the like, down to the next workloads. */
function partsOf(owner: KubeObject, scene: Scene): KubeObject[] {
  const parts = scene.lineage.childrenOf(owner).filter((child) => !isWorkload(scene.planners, child));
  return parts.flatMap((part) => [part, ...scene.lineage.descendantsOf(part)]);
}

function troubledParts(workload: KubeObject, scene: Scene, hasFailed: boolean): Traced[] {
  return partsOf(workload, scene).flatMap((part) => {
    // A pod that a Job has tried again is history, unless the workload failed with it.
    const counts = isOfKind(pods, part) && (hasFailed || !isFinished(part));
    const cause =
      (counts ? whyStuck(part) : undefined) ??
      causeInEvents(part, scene.warnings(part)) ??
      lingering(part, scene.now) ??
      initializing(part, scene.now);
    return cause ? [{ cause, at: part }] : [];
  });
}

function objectNamed({ about }: Cause, workload: KubeObject, { lineage }: Scene): KubeObject | undefined {
  const namespace = about?.namespace ?? workload.metadata.namespace;
  return (
    about &&
    lineage
      .named(about.kind, about.name)
      .find(({ metadata }) => !namespace || (metadata.namespace ?? namespace) === namespace)
  );
}

/** A finalizer is named from the moment of deletion, and called stuck only later. */
function whyStillThere(workload: KubeObject, now: number): Traced | undefined {
  const held = heldByFinalizer(workload, Infinity).cause;
  return (
    held && { cause: { ...held, stuck: heldByFinalizer(workload, now).cause !== undefined }, at: workload }
  );
}

/** The cause from below that a stuck workload's own words are about. */
function sourceOf({ message }: Cause, below: readonly Traced[]): Traced | undefined {
  const stuckOnes = below.filter(({ cause }) => cause.stuck);
  return (
    stuckOnes.find(({ cause }) => message.includes(cause.message)) ??
    stuckOnes.find(({ at }) => isTerminating(at) && message.includes(at.metadata.name))
  );
}

/** Undefined if nothing keeps the workload back. `above` are the workloads that led here. */
export function trace(
  workload: KubeObject,
  scene: Scene,
  above: readonly KubeObject[] = [],
): Traced | undefined {
  const { planners, lineage } = scene;
  const { outcome, state } = summaryOf(workload, planners);
  const isDeleted = isTerminating(workload);
  const queued = outcome || isDeleted ? undefined : whyQueued(workload, state, lineage.childrenOf(workload));
  const told = ownCause(workload, scene);
  const own = told?.stuck ? told : (queued ?? told);
  if (outcome === 'succeeded' && !isDeleted && !own?.stuck) return undefined;

  const path = [...above, workload];
  const descend = (other: KubeObject | undefined) =>
    other && isWorkload(planners, other) && !path.includes(other) ? trace(other, scene, path) : undefined;
  const named = own && objectNamed(own, workload, scene);
  const fromNamed = descend(named);
  // A run that has ended, such as a schedule's last, is no longer its owner's trouble.
  const isCurrent = (child: KubeObject) =>
    child !== named && (isDeleted || !summaryOf(child, planners).outcome);
  const below = [
    ...[fromNamed, ...lineage.childrenOf(workload).filter(isCurrent).map(descend)].filter(
      (each) => each !== undefined,
    ),
    ...troubledParts(workload, scene, outcome === 'failed'),
  ];
  const firstStuck = below.find(({ cause }) => cause.stuck);
  const here = own && { cause: own, at: named ?? workload };

  if (isDeleted)
    return (
      below.find(({ at, cause }) => cause.stuck && isTerminating(at)) ??
      here ??
      whyStillThere(workload, scene.now)
    );
  if (own && own === queued) return firstStuck ?? here;
  if (!own?.stuck)
    return firstStuck ?? below.find(({ cause }) => cause.reason === NOT_READY) ?? here ?? below[0];
  if (outcome === 'failed') {
    // The failure is the news, and the pod that failed has the evidence.
    const { about, next } = firstStuck?.cause ?? {};
    return { cause: { about, next, ...own }, at: named ?? firstStuck?.at ?? workload };
  }
  return sourceOf(own, below) ?? (fromNamed?.cause.stuck ? fromNamed : here);
}
