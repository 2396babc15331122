import { findCondition } from '../../../api/conditions.ts';
import { pods, secrets, services } from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import { earliest, parseTimestamp } from '../../../lib/time.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { Access, Controller } from '../../../plan/controller.ts';
import { sideBySide } from '../../../plan/merge.ts';
import { rayClusters } from '../cluster/api/index.ts';
import { isManagedByUs } from '../fields.ts';
import { CLUSTER_LABEL, ORIGIN_KIND_LABEL } from '../names.ts';
import { type ClusterEntry, gateways, httpRoutes, type RayService, rayServices } from './api.ts';
import { rayServiceGauges, summarize } from './metrics.ts';
import {
  hasEverServed,
  observe,
  type Observed,
  orphans,
  recoveredEntries,
  type ServiceSettings,
} from './observe.ts';
import type { Notes, Pair } from './plan/blue-green.ts';
import { planRunning, saveClusters, type ServicePlan } from './plan/running.ts';
import { FINALIZER, isSuspending, planDeletion, planRetirement, planSuspension } from './plan/teardown.ts';
import {
  INITIALIZING,
  keepsConditions,
  READY,
  report,
  statusOf,
  storedEntries,
  TIMED_OUT,
} from './status.ts';
import { check, initializingTimeout, TIMEOUT_ANNOTATION } from './validate.ts';

const OWNS = ['create', 'patch', 'delete'] as const;

const USES: readonly Access[] = [
  { kind: rayClusters, watch: 'all', verbs: OWNS },
  { kind: services, watch: { label: ORIGIN_KIND_LABEL, value: rayServices.kind }, verbs: OWNS },
  { kind: gateways, watch: 'ours', verbs: OWNS },
  { kind: httpRoutes, watch: 'ours', verbs: OWNS },
  { kind: pods, watch: { label: CLUSTER_LABEL }, verbs: ['patch'] },
  { kind: secrets },
];

/** Only retirement goes on. */
function halt(scene: Observed, entries: Pair<ClusterEntry>, reason: string, cause: Cause): ServicePlan {
  const { chains, wakeAt } = planRetirement(scene);
  const status = statusOf(scene, entries, { [READY]: { status: false, reason, message: cause.message } });
  return { steps: sideBySide(chains, scene.seen.refusals), status, cause, wakeAt };
}

function timeOut(scene: Observed): ServicePlan {
  // The clusters go, so what they were waiting for is kept in the message.
  const ready = findCondition(scene.service.status?.conditions, READY);
  const expired = `the service was not ready within its ${TIMEOUT_ANNOTATION}`;
  const message =
    ready?.reason === TIMED_OUT ? ready.message : ready ? `${expired}: ${ready.message}` : expired;
  const next = 'Correct what held it up; then suspend and resume it, or delete it and apply it again.';
  const cause = stuck('RayServiceInitializingTimeout', message, { next });
  return { ...halt(scene, {}, TIMED_OUT, cause), commit: { status: true } };
}

function initializingDeadline(scene: Observed): number | undefined {
  const { service, seen } = scene;
  const timeout = initializingTimeout(service);
  if (timeout === undefined || hasEverServed(scene)) return undefined;
  const ready = findCondition(service.status?.conditions, READY);
  const began = ready?.reason === INITIALIZING ? ready.lastTransitionTime : undefined;
  const since = parseTimestamp(keepsConditions(scene) ? began : service.metadata.creationTimestamp);
  return (since ?? seen.now) + timeout;
}

function planLife(scene: Observed, settings: ServiceSettings, notes: Notes | undefined): ServicePlan {
  const { service, seen } = scene;
  const { spec, cause } = check(service, settings, seen);
  if (isSuspending(scene) || spec?.suspend) return planSuspension(scene);
  if (findCondition(service.status?.conditions, READY)?.reason === TIMED_OUT) return timeOut(scene);
  const recovered = recoveredEntries(scene, spec !== undefined);
  if (recovered) return saveClusters(scene, recovered);
  if (!spec) return halt(scene, storedEntries(scene), 'ValidationFailed', cause);

  const deadline = initializingDeadline(scene);
  if (deadline !== undefined && seen.now >= deadline) return timeOut(scene);
  const plan = planRunning({ ...scene, spec, settings }, notes);
  return { ...plan, wakeAt: earliest(plan.wakeAt, deadline) };
}

export function rayServiceController(settings: ServiceSettings): Controller<RayService, Notes> {
  return {
    name: 'rayservice',
    kind: rayServices,
    uses: USES,
    manages: isManagedByUs,
    orphans: orphans,
    plan(service, seen, notes) {
      const scene = observe(service, seen);
      if (isTerminating(service)) return planDeletion(scene);
      const plan = planLife(scene, settings, notes);
      return { ...plan, commit: { ...plan.commit, addFinalizer: FINALIZER } };
    },
    report,
    summarize,
    gauges: settings.metrics ? rayServiceGauges : [],
  };
}
