// Follows a workload's cause down through what it owns, to the object where the trouble starts.
import { pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { heldByFinalizer } from '../../common/pods/common-causes.ts';
import { overdueAt, whyStuck } from '../../common/pods/diagnosis.ts';
import { isFinished } from '../../common/pods/state.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { aboutOf, type Cause, stuck, waiting } from '../../plan/cause.ts';
import { refusalByReason } from '../../plan/refusals.ts';
import { whyQueued } from '../kueue.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import { isVisibleFrom, isWorkload, type Planners } from '../planners.ts';
import type { Replan } from '../why/replan.ts';
import { causeInEvents, NOT_READY, type Warning, type Warnings } from './events.ts';
import { conditionsOf, type ReportedCause, reportedCause, summaryOf } from './reported-status.ts';

export interface TraceContext {
  planners: Planners;
  graph: OwnerGraph;
  now: number;
  warnings: Warnings;
  /** No operator keeps the statuses up to date. */
  isOperatorDown?: boolean;
  /** Without it, a workload's cause is what its status says. */
  replan?(workload: KubeObject): Replan;
}

export interface RootCause {
  cause: ReportedCause;
  /** Where the trouble starts. */
  at: KubeObject;
}

const INITIALIZING_TAKES = 10 * SECOND;
const RETRIED_WITHIN = 10 * MINUTE;

/** Whether a cause has the object's name in it. A status keeps only the message, and not `about`. */
export function mentions({ message }: Cause, { metadata }: KubeObject): boolean {
  return message.split(/[^\w.-]+/).includes(metadata.name);
}

/**
 * The workload's own cause, from its status or from planning it here. The status wins where the operator knows more:
 * its flags, its refused writes, how long a dashboard has been silent.
 */
function ownCause(workload: KubeObject, context: TraceContext): ReportedCause | undefined {
  const reported = reportedCause(workload, summaryOf(workload, context.planners));
  const replan = context.replan?.(workload);
  if (!replan || replan.unknown) return reported;
  const planned = replan.cause;
  const isConfirmed = planned?.reason === reported?.reason;
  if (reported?.isRefusal && !isConfirmed) return reported;
  if (context.isOperatorDown) return planned;
  if (reported?.stuck) return isConfirmed ? planned : reported;
  // A CRD without conditions leaves a refusal only in the Events.
  const isRecent = ({ time }: Warning) => context.now - (parseTimestamp(time) ?? 0) < RETRIED_WITHIN;
  const warnings = replan.pending && conditionsOf(workload).length === 0 ? context.warnings(workload) : [];
  const refusal = warnings.filter(isRecent).map(refusalByReason).find(Boolean);
  return refusal ? { ...refusal, isRefusal: true } : (planned ?? reported);
}

function whyNotGone(object: KubeObject, now: number): Cause | undefined {
  const held = heldByFinalizer(object, now).cause;
  if (held || !isOfKind(pods, object) || now < overdueAt(object)) return held;
  const message = `pod ${object.metadata.name} was deleted, but node ${object.spec.nodeName} has not stopped it`;
  const next = 'Check the node; if it is gone for good, delete the Node.';
  return stuck('StuckTerminating', message, { next });
}

/** An init container that waits, for a head or for workers, says in its log what for. */
function whyInitializing(pod: KubeObject, now: number): Cause | undefined {
  if (!isOfKind(pods, pod) || pod.status?.phase !== 'Pending' || isTerminating(pod)) return undefined;
  const running = pod.status.initContainerStatuses?.findLast(({ state }) => state?.running);
  const startedAt = parseTimestamp(running?.state?.running?.startedAt) ?? now;
  if (!running || now < startedAt + INITIALIZING_TAKES) return undefined;
  const message = `init container ${running.name} of pod ${pod.metadata.name} has not finished`;
  return waiting(NOT_READY, message, { about: { ...aboutOf(pod), container: running.name } });
}

/** The causes in a workload's pods, Jobs and other children that are not workloads themselves. */
function causesInChildren(workload: KubeObject, context: TraceContext, hasFailed: boolean): RootCause[] {
  const { graph, planners, now } = context;
  const children = graph.childrenOf(workload).filter((child) => !isWorkload(planners, child));
  return children
    .flatMap((child) => [child, ...graph.descendantsOf(child)])
    .flatMap((at) => {
      // A pod that a Job has tried again no longer matters, unless the workload failed with it.
      const matters = isOfKind(pods, at) && (hasFailed || !isFinished(at));
      const cause =
        (matters ? whyStuck(at) : undefined) ??
        causeInEvents(at, context.warnings(at)) ??
        whyNotGone(at, now) ??
        whyInitializing(at, now);
      return cause ? [{ cause, at }] : [];
    });
}

function objectNamed({ about }: Cause, workload: KubeObject, graph: OwnerGraph): KubeObject | undefined {
  const namespace = about?.namespace ?? workload.metadata.namespace;
  return about && graph.named(about.kind, about.name).find((each) => isVisibleFrom(namespace, each));
}

/** Names a finalizer from the moment of deletion, and calls it stuck only later. */
function whyDeleting(at: KubeObject, now: number): RootCause | undefined {
  const held = heldByFinalizer(at, Infinity).cause;
  return held && { cause: { ...held, stuck: heldByFinalizer(at, now).cause !== undefined }, at };
}

/** Undefined if nothing keeps the workload back. `above` are the workloads that led here. */
export function trace(
  workload: KubeObject,
  context: TraceContext,
  above: KubeObject[] = [],
): RootCause | undefined {
  const { planners, graph } = context;
  const { outcome, state } = summaryOf(workload, planners);
  const isDeleted = isTerminating(workload);
  const queued = outcome || isDeleted ? undefined : whyQueued(workload, state, graph.childrenOf(workload));
  const unqueued = ownCause(workload, context);
  const own = unqueued?.stuck ? unqueued : (queued ?? unqueued);
  if (outcome === 'succeeded' && !isDeleted && !own?.stuck) return undefined;

  const path = [...above, workload];
  const descend = (other: KubeObject | undefined) =>
    other && isWorkload(planners, other) && !path.includes(other) ? trace(other, context, path) : undefined;
  const named = own && objectNamed(own, workload, graph);
  const fromNamed = descend(named);
  // A run that has ended, such as a schedule's last, no longer holds its owner back.
  const isCurrent = (child: KubeObject) =>
    child !== named && (isDeleted || !summaryOf(child, planners).outcome);
  const below = [
    fromNamed,
    ...graph.childrenOf(workload).filter(isCurrent).map(descend),
    ...causesInChildren(workload, context, outcome === 'failed'),
  ].filter((each) => each !== undefined);
  const stuckBelow = below.filter(({ cause }) => cause.stuck);
  const terminating = stuckBelow.filter(({ at }) => isTerminating(at));
  const [firstStuck] = stuckBelow;
  const here = own && { cause: own, at: named ?? workload };

  if (isDeleted) return terminating[0] ?? here ?? whyDeleting(workload, context.now);
  if (own && own === queued) return firstStuck ?? here;
  if (!own?.stuck)
    return firstStuck ?? below.find(({ cause }) => cause.reason === NOT_READY) ?? here ?? below[0];
  if (outcome === 'failed') {
    // The workload's own failure is reported, with the evidence of the pod that failed.
    const { about, next } = firstStuck?.cause ?? {};
    return { cause: { about, next, ...own }, at: named ?? firstStuck?.at ?? workload };
  }
  // A workload that is stuck because of something below it quotes that cause, or names that object.
  return (
    stuckBelow.find(({ cause }) => own.message.includes(cause.message)) ??
    terminating.find(({ at }) => mentions(own, at)) ??
    (fromNamed?.cause.stuck ? fromNamed : here)
  );
}
