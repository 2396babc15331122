import { findCondition } from '../../../api/conditions.ts';
import { pods, secrets, services } from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import { isDue } from '../../../common/jobs.ts';
import { withHistory } from '../../../common/rollout/with-history.ts';
import { parseTimestamp } from '../../../lib/time.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import { type Access, CHILD_VERBS, type Controller } from '../../../plan/controller.ts';
import { mergePlans, sideBySide } from '../../../plan/merge.ts';
import { rayClusters } from '../cluster/api/index.ts';
import { isManagedByUs } from '../fields.ts';
import { CLUSTER_LABEL, ORIGIN_KIND_LABEL } from '../names.ts';
import {
  type ClusterEntry,
  gateways,
  httpRoutes,
  INITIALIZING,
  type RayService,
  rayServices,
  READY,
  TIMED_OUT,
} from './api.ts';
import { ROLLED_BACK } from './auto-rollback.ts';
import { rayServiceGauges } from './metrics.ts';
import {
  hasEverServed,
  observe,
  type Observed,
  orphans,
  type Pair,
  recoveredEntries,
  type ServiceSettings,
  storedEntries,
} from './observe.ts';
import { type Notes, planRunning, saveClusters, type ServicePlan } from './plan/running.ts';
import { FINALIZER, isSuspending, planDeletion, planRetirement, planSuspension } from './plan/teardown.ts';
import { serviceRollout } from './rollout.ts';
import { keepsConditions, report, servingPods, statusOf, summarize } from './status.ts';
import { initializingTimeout, TIMEOUT_ANNOTATION, validate } from './validate.ts';

const USES: readonly Access[] = [
  { kind: rayClusters, watch: 'all', verbs: CHILD_VERBS },
  { kind: services, watch: { label: ORIGIN_KIND_LABEL, value: rayServices.kind }, verbs: CHILD_VERBS },
  { kind: gateways, watch: 'ours', verbs: CHILD_VERBS },
  { kind: httpRoutes, watch: 'ours', verbs: CHILD_VERBS },
  { kind: pods, watch: { label: CLUSTER_LABEL }, verbs: ['patch'] },
  { kind: secrets },
];

/** Changes nothing, but for deleting the clusters that are no longer used. */
function planStopped(
  observed: Observed,
  entries: Pair<ClusterEntry>,
  reason: string,
  cause: Cause,
): ServicePlan {
  const { chains, wakeAt } = planRetirement(observed);
  const status = statusOf(observed, entries, { [READY]: { status: false, reason, message: cause.message } });
  return { steps: sideBySide(chains, observed.seen.refusals), status, cause, wakeAt };
}

function timeOut(observed: Observed): ServicePlan {
  // The clusters go, so what they were waiting for is kept in the message.
  const ready = findCondition(observed.service.status?.conditions, READY);
  const expired = `the service was not ready within its ${TIMEOUT_ANNOTATION}`;
  const message =
    ready?.reason === TIMED_OUT ? ready.message : ready ? `${expired}: ${ready.message}` : expired;
  const next = 'Correct what held it up; then suspend and resume it, or delete it and apply it again.';
  const cause = stuck('RayServiceInitializingTimeout', message, { next });
  return { ...planStopped(observed, {}, TIMED_OUT, cause), commit: { status: true } };
}

function initializingDeadline(observed: Observed): number | undefined {
  const { service, seen } = observed;
  const timeout = initializingTimeout(service);
  if (timeout === undefined || hasEverServed(observed)) return undefined;
  const ready = findCondition(service.status?.conditions, READY);
  const began = ready?.reason === INITIALIZING ? ready.lastTransitionTime : undefined;
  const since = parseTimestamp(keepsConditions(observed) ? began : service.metadata.creationTimestamp);
  return (since ?? seen.now) + timeout;
}

function plan(observed: Observed, settings: ServiceSettings, notes: Notes | undefined): ServicePlan {
  const { service, seen } = observed;
  const { desired, cause } = validate(observed, settings);
  if (isSuspending(observed) || desired?.spec.suspend) return planSuspension(observed);
  if (findCondition(service.status?.conditions, READY)?.reason === TIMED_OUT) return timeOut(observed);
  const recovered = recoveredEntries(observed, desired !== undefined);
  if (recovered) return saveClusters(observed, recovered);
  if (!desired) return planStopped(observed, storedEntries(observed), 'ValidationFailed', cause);

  const deadline = initializingDeadline(observed);
  if (isDue(deadline, seen.now)) return timeOut(observed);
  return mergePlans(planRunning({ ...observed, ...desired }, notes), { wakeAt: deadline });
}

export function rayServiceController(settings: ServiceSettings): Controller<RayService> {
  return withHistory(serviceRollout, {
    name: 'rayservice',
    kind: rayServices,
    uses: USES,
    manages: isManagedByUs,
    stateAnnotations: [ROLLED_BACK.key],
    orphans,
    plan(service, seen, notes: Notes | undefined) {
      const observed = observe(service, seen);
      if (isTerminating(service)) return planDeletion(observed);
      return mergePlans(plan(observed, settings, notes), { commit: { addFinalizer: FINALIZER } });
    },
    report,
    summarize,
    gpus: { atWork: servingPods },
    gauges: settings.metrics ? rayServiceGauges : [],
  });
}
