// Between two attempts: the old one stops wholly, and the new one learns its number and where the old one ran.
import {
  allContainers,
  annotationOf,
  controllerOf,
  isTerminating,
  type KubeObject,
  type Metadata,
  type Pod,
  type PodTemplate,
} from '../../api/objects.ts';
import { pods as podKind } from '../../api/core-kinds.ts';
import { earliest, MINUTE, parseTimestamp } from '../../lib/time.ts';
import { type Delete, remove } from '../../plan/actions.ts';
import { type Cause, type Wait, waiting } from '../../plan/cause.ts';
import { untilGone } from '../pods/diagnosis.ts';
import { envOf, overrideEnv } from '../pods/edit.ts';
import { isFinished, nodeDeadSince } from '../pods/state.ts';
import { sortedBy } from '../replicas.ts';
import { describeAttempt } from './attempts.ts';
import { attemptNumber, type History } from './history.ts';
import { withPreferredNodes } from './nodes.ts';
import { FORCE_DELETE_AFTER, settingOf } from './settings.ts';

export const ATTEMPT_ENV = 'MUSTER_ATTEMPT';
const ATTEMPT_NUMBER = 'muster.dev/attempt-number';

/** Every new pod lists them. */
const MOST_PREFERRED_NODES = 100;
const JOB_TRACKING = 'batch.kubernetes.io/job-tracking';
const STUCK_POD_AWAITED = 15 * MINUTE;

/** Marks the last attempt as to be stopped. `pods` are those that it still has. */
export function withRestart(history: History, pods: readonly Pod[]): History {
  const { number, verdict } = history.attempts.at(-1) ?? {};
  const used = new Set(pods.flatMap(({ spec }) => spec.nodeName ?? []));
  if (verdict?.blame !== 'application') used.delete(verdict?.node ?? '');
  // One of its nodes may be why it hung.
  const nodes = verdict?.reason === 'Hung' ? [] : [...used].toSorted().slice(0, MOST_PREFERRED_NODES);
  return { ...history, stopped: number, nodes };
}

/** A copy for the present attempt. */
export function forAttempt<T extends PodTemplate>(template: T, history: History): T {
  const number = attemptNumber(history);
  const spec = structuredClone(template.spec);
  for (const container of allContainers(spec)) overrideEnv(container, ...envOf({ [ATTEMPT_ENV]: number }));
  const annotations = { ...template.metadata?.annotations, [ATTEMPT_NUMBER]: String(number) };
  const metadata = { ...template.metadata, annotations };
  return { ...template, metadata, spec: withPreferredNodes(spec, history.nodes ?? []) };
}

/** Of a pod or a template that `forAttempt` made. */
export function attemptNumberOf(object: { metadata?: Metadata }): number | undefined {
  return Number(annotationOf(object, ATTEMPT_NUMBER)) || undefined;
}

export function isOfStoppedAttempt(object: { metadata?: Metadata }, { stopped }: History): boolean {
  return stopped !== undefined && (attemptNumberOf(object) ?? 0) <= stopped;
}

/** `doing` follows what ended the last attempt. */
export function recovering({ attempts }: History, doing: string): Cause {
  const last = attempts.at(-1);
  return waiting('Recovering', last ? `${describeAttempt(last)}; ${doing}` : doing);
}

/** Waits for the last attempt's pods, and names one that should have gone by now. */
export function untilStopped(history: History, leaving: readonly Pod[], now: number): Wait {
  const { cause, wakeAt } = untilGone(leaving, 'the next attempt', now);
  const next = `Check its node. If that is off for good, delete the pod with --force, or let Muster do so with the annotation ${FORCE_DELETE_AFTER}.`;
  return { cause: cause?.stuck ? { ...cause, next } : recovering(history, 'stopping its pods'), wakeAt };
}

/** Terminating pods whose node has not reported their end, each with the time at which it should have. */
function unconfirmed(pods: readonly Pod[]) {
  const awaitsNode = (pod: Pod) =>
    nodeDeadSince(pod) ?? (pod.metadata.finalizers ?? []).every((name) => name === JOB_TRACKING);
  return pods
    .filter((pod) => isTerminating(pod) && !isFinished(pod) && awaitsNode(pod))
    .map((pod) => ({ pod, dueAt: parseTimestamp(pod.metadata.deletionTimestamp) ?? Infinity }));
}

/** For a workload that asks for it. `pods` are its own, or those of children that it has deleted. */
export function forcedDeletions(workload: KubeObject, pods: readonly Pod[], now: number) {
  const after = settingOf(workload, FORCE_DELETE_AFTER);
  const actions: Delete[] = [];
  let wakeAt: number | undefined;
  for (const { pod, dueAt } of after === undefined ? [] : unconfirmed(pods)) {
    const at = dueAt + (after ?? 0);
    const options = { force: true, owner: controllerOf(pod), events: { done: 'ForceDeletedPod' } };
    if (at <= now) actions.push(remove(podKind, pod, options));
    else wakeAt = earliest(wakeAt, at);
  }
  return { actions, wakeAt };
}

/** Why a job stops waiting for a pod that will not go, or when it will. */
export function givingUp(
  job: KubeObject,
  pods: readonly Pod[],
  now: number,
): { why?: string; wakeAt?: number } {
  const [first] = sortedBy(unconfirmed(pods), ({ pod, dueAt }) => [dueAt, pod.metadata.name]);
  if (!first || settingOf(job, FORCE_DELETE_AFTER) !== undefined) return {};
  const { pod, dueAt } = first;
  if (now < dueAt + STUCK_POD_AWAITED) return { wakeAt: dueAt + STUCK_POD_AWAITED };
  const stuck = `pod ${pod.metadata.name} has been stuck terminating on node ${pod.spec.nodeName} for ${STUCK_POD_AWAITED / MINUTE} minutes`;
  return {
    why: `${stuck}, and may still run; the annotation ${FORCE_DELETE_AFTER} lets a job go on without such a pod`,
  };
}
