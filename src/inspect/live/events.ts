import { findCondition } from '../../api/conditions.ts';
import { type Event, events, jobs, pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { compareText, isTerminating, type KubeObject } from '../../api/objects.ts';
import { missingIn } from '../../common/pods/diagnosis.ts';
import { isFinished, isReady, isRunning } from '../../common/pods/state.ts';
import { aboutOf, type Cause, stuck, waiting } from '../../plan/cause.ts';
import { causeOfFailedCreate } from '../../plan/refusals.ts';
import type { Snapshot } from './snapshot.ts';

export interface Warning {
  reason: string;
  message: string;
  count: number;
  time: string;
}

/** The Warning Events about an object, newest first. */
export type Warnings = (object: KubeObject) => readonly Warning[];

export function describeEvent(event: Event): Warning {
  const { reason = '', message = '', count, series } = event;
  const time =
    series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp;
  return { reason, message, count: count ?? series?.count ?? 1, time };
}

export async function warningsIn(snapshot: Snapshot, namespace: string | undefined): Promise<Warnings> {
  const byUid = new Map<string | undefined, Warning[]>();
  for (const event of await snapshot.listIfAllowed(events, { namespace, fieldSelector: 'type=Warning' })) {
    if (!isOfKind(events, event)) continue;
    const all = byUid.get(event.involvedObject.uid) ?? [];
    all.push(describeEvent(event));
    byUid.set(event.involvedObject.uid, all);
  }
  return ({ metadata }) => (byUid.get(metadata.uid) ?? []).toSorted((a, b) => compareText(b.time, a.time));
}

export const NOT_READY = 'PodNotReady';
const SETUP_FAILURES = new Set([
  'FailedMount',
  'FailedAttachVolume',
  'FailedCreatePodSandBox',
  'NetworkNotReady',
]);

/** Why a pod or a Job is not running, where only its Events say so. */
export function causeInEvents(object: KubeObject, warnings: readonly Warning[]): Cause | undefined {
  const [{ name }, about] = [object.metadata, aboutOf(object)];
  if (isTerminating(object)) return undefined;
  if (isOfKind(jobs, object)) {
    const { active, succeeded, conditions = [] } = object.status ?? {};
    const isIdle = !active && !succeeded && !conditions.some(({ status }) => status === 'True');
    const failure = isIdle && warnings.find(({ reason }) => reason === 'FailedCreate');
    return failure ? causeOfFailedCreate(object, failure.message) : undefined;
  }
  if (!isOfKind(pods, object) || isReady(object) || isFinished(object)) return undefined;
  if (isRunning(object)) {
    const failure = warnings.find(({ reason }) => reason === 'Unhealthy');
    const next = 'If it is not merely slow to start, its log or its probe will say why.';
    if (!failure) return undefined;
    return waiting(NOT_READY, `pod ${name} runs, but is not ready: ${failure.message}`, { about, next });
  }
  const sandbox = findCondition(object.status?.conditions, 'PodReadyToStartContainers');
  const failure = sandbox?.status !== 'True' && warnings.find(({ reason }) => SETUP_FAILURES.has(reason));
  if (!failure) return undefined;
  const next = "Correct the pod's volumes, or look at its node's storage and network.";
  return (
    missingIn(failure.message, object) ??
    stuck(failure.reason, `pod ${name} cannot be set up: ${failure.message}`, { about, next })
  );
}
