// `idleTerminationOptions`. The time since which a cluster has been idle is kept in its condition `Idle`.
import { type Condition, findCondition, type Reason, updatedCondition } from '../../../../api/conditions.ts';
import { isAvailable, readyChangedAt } from '../../../../common/pods/state.ts';
import { MINUTE, parseTimestamp, SECOND, timestampAfter } from '../../../../lib/time.ts';
import { patch, remove } from '../../../../plan/actions.ts';
import { oneLine } from '../../../../plan/cause.ts';
import { normalEvent, warningEvent } from '../../../../plan/controller.ts';
import type { Answer, Endpoint } from '../../../../plan/probe.ts';
import type { Seen } from '../../../../plan/seen.ts';
import { type RayJob, rayJobs, selectedCluster } from '../../job/api.ts';
import { type Activity, ACTIVITY_QUERIES } from '../activity-api.ts';
import { rayClusters } from '../api/index.ts';
import { type ClusterPlan, dashboardEndpoint, type Validated } from '../observe.ts';
import { IDLE, isProvisioned, PROVISIONED } from '../status.ts';

export const DELETED_IDLE = 'DeletedIdleRayCluster';
const CHECK_FAILED = 'IdleCheckFailed';
const NO_DRIVER = { reason: 'NoDriver', message: 'Ray has no driver, unfinished job or Serve application' };
const SUBMITTING = new Set<string | undefined>(['Initializing', 'Running']);
const ASSUMED: Activity = { busy: { reason: 'DriverConnected', message: 'A driver is assumed' } };

export interface Idleness extends Pick<ClusterPlan, 'events' | 'wakeAt'> {
  condition?: Condition;
  /** Only once the time is up. */
  steps?: ClusterPlan['steps'];
}

/** Undefined until Ray has answered all that it takes to tell. */
function askRay(seen: Seen, endpoint: Endpoint, every: number, epoch: string): Answer<Activity> | undefined {
  let lastAt = 0;
  for (const query of ACTIVITY_QUERIES) {
    const answer = seen.answer({ ...query, endpoint, every, epoch, assumed: ASSUMED });
    if (!answer?.ok || answer.value.busy) return answer;
    lastAt = Math.max(lastAt, answer.value.lastAt ?? 0);
  }
  return { ok: true, value: { lastAt } };
}

/** Such a job may be pulling its submitter's image, and so be unknown to Ray. */
function comingJob({ resource, seen }: Validated): Reason | undefined {
  const isComing = ({ spec = {}, status }: RayJob) =>
    selectedCluster(spec) === resource.metadata.name && SUBMITTING.has(status?.jobDeploymentStatus);
  const message = 'A RayJob that selects this cluster has not ended';
  return seen.list(rayJobs, 'all').some(isComing) ? { reason: 'JobNotFinished', message } : undefined;
}

function terminate({ resource, cluster }: Validated, { lastTransitionTime: since }: Condition): Idleness {
  const { policy, timeoutSeconds } = cluster.spec.idleTerminationOptions ?? {};
  const deletes = policy === 'Delete';
  const action = deletes
    ? remove(rayClusters, resource, { events: { done: DELETED_IDLE } })
    : patch(rayClusters, resource, { spec: { idleSuspend: true } }, { atVersion: true });
  const outcome = deletes ? 'deleted' : 'suspended until spec.idleSuspend is unset';
  const message = `the cluster has been idle since ${since}, with a timeout of ${timeoutSeconds} s, so it is ${outcome}`;
  return { steps: [[action]], events: [normalEvent('IdleTimeout', message)] };
}

export function planIdleness(observed: Validated): Idleness {
  const { resource, cluster, children, seen } = observed;
  const options = cluster.spec.idleTerminationOptions;
  const [head, second] = children.heads;
  if (!options || !head || second || !isAvailable(head)) return {};
  const { conditions } = resource.status ?? {};
  const before = findCondition(conditions, IDLE);
  const saying = (status: boolean | 'Unknown', why: Reason) =>
    updatedCondition(conditions, { type: IDLE, status, ...why }, seen.now);

  const timeout = options.timeoutSeconds * SECOND;
  const known = before?.status === 'True' ? parseTimestamp(before.lastTransitionTime) : undefined;
  const isDue = known !== undefined && seen.now >= known + timeout;
  const every = Math.min(Math.max(timeout / 10, 2 * SECOND), 30 * SECOND);
  // Only answers that were asked for after the time was up may end the cluster.
  const answer = askRay(seen, dashboardEndpoint(resource, head), every, isDue ? `due since ${known}` : '');
  if (!answer)
    return { condition: before, wakeAt: known === undefined || isDue ? undefined : known + timeout };
  if (!answer.ok) {
    const message = oneLine(`Ray cannot be asked, so the cluster counts as busy: ${answer.error}`);
    const events = seen.now >= answer.since + MINUTE ? [warningEvent(CHECK_FAILED, message)] : [];
    return { condition: saying('Unknown', { reason: CHECK_FAILED, message }), events };
  }
  const { busy = comingJob(observed), lastAt = 0 } = answer.value;
  if (busy) return { condition: saying(false, busy) };

  // Ray's own record covers what ran between two answers, or while the operator was away. A user who waits for the
  // cluster to be ready gets the whole time too.
  const provisioned = isProvisioned(resource.status) ? findCondition(conditions, PROVISIONED) : undefined;
  const starts = [readyChangedAt(head), parseTimestamp(provisioned?.lastTransitionTime) ?? 0];
  const lastTransitionTime = timestampAfter(Math.max(known ?? seen.now, lastAt, ...starts));
  const condition = { ...saying(true, NO_DRIVER), lastTransitionTime };
  const since = Date.parse(lastTransitionTime);
  if (isDue && since === known) return { condition, ...terminate(observed, condition) };
  return { condition, wakeAt: Math.max(since + timeout, seen.now + 1) };
}
