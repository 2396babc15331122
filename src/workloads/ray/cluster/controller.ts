import { isTrue } from '../../../api/conditions.ts';
import {
  configMaps,
  ingresses,
  jobs,
  nodes,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import { gangAccess } from '../../../common/gang/placement.ts';
import { defaultScheduler } from '../../../common/gang/scheduler.ts';
import type { Validation } from '../../../common/validation.ts';
import { withHistory } from '../../../common/rollout/with-history.ts';
import { type Access, CHILD_VERBS, type Controller } from '../../../plan/controller.ts';
import { mergePlans } from '../../../plan/merge.ts';
import { isManagedByUs } from '../fields.ts';
import { rayJobs } from '../job/api.ts';
import { CLUSTER_LABEL } from '../names.ts';
import type { RaySettings } from '../settings.ts';
import { certificates, claims, issuers, networkPolicies } from './api/children.ts';
import { type RayCluster, rayClusters, routes } from './api/index.ts';
import { adoptedStorage, usesRedis } from './build/fault-tolerance.ts';
import { clusterGauges } from './metrics.ts';
import { ADOPTED_STORAGE_ANNOTATION, REDIS_FINALIZER, WORKER_SERVICE_LABEL } from './names.ts';
import { forwardedEvents, nodeEvents } from './node-events.ts';
import { type ClusterPlan, type Notes, observe, type Observed, orphans } from './observe.ts';
import { planDeletion } from './plan/deletion.ts';
import { planRunning } from './plan/running.ts';
import { isSuspending, planSuspension } from './plan/teardown.ts';
import { clusterRollout } from './rollout.ts';
import { report, statusOf, summarize, SUSPENDING } from './status.ts';
import { type Desired, validate } from './validate/index.ts';

/** By KubeRay's label, so that the children which it made are seen without being patched. */
const watch = { label: CLUSTER_LABEL };

const USES: Access[] = [
  { kind: pods, watch, verbs: CHILD_VERBS },
  // Kubernetes lets us grant the autoscaler only what we hold ourselves.
  { kind: pods, subresource: 'resize', verbs: ['patch'] },
  { kind: services, watch, verbs: CHILD_VERBS },
  { kind: services, watch: { label: WORKER_SERVICE_LABEL } },
  { kind: services, watch: 'ours' },
  { kind: configMaps, watch: 'ours', verbs: CHILD_VERBS },
  { kind: secrets, verbs: CHILD_VERBS },
  ...[serviceAccounts, roles, roleBindings, ingresses, routes].map((kind) => ({
    kind,
    watch,
    verbs: CHILD_VERBS,
  })),
  { kind: jobs, watch, verbs: ['create', 'patch'] },
  // For telling that a cluster is idle, and deleting it then.
  { kind: rayJobs, watch: 'all' },
  { kind: rayClusters, verbs: ['delete'] },
];

/** With its gate off, a feature needs no permission. */
function optionalAccess({ gates, nodeEvents: forwards }: RaySettings): Access[] {
  const children = [
    ...(gates.RayClusterMTLS ? [certificates, issuers] : []),
    ...(gates.RayClusterNetworkPolicy ? [networkPolicies] : []),
    ...(gates.GCSFaultToleranceEmbeddedStorage ? [claims] : []),
  ];
  return [
    ...children.map((kind) => ({ kind, watch, verbs: CHILD_VERBS })),
    ...(gates.NodeLabelDelivery ? [{ kind: nodes }] : []),
    ...(forwards ? [{ kind: nodeEvents, watch: 'all' as const }] : []),
  ];
}

function planLive(observed: Observed, validation: Validation<Desired>): ClusterPlan {
  if (isSuspending(observed)) return planSuspension(observed, validation);
  if (isTrue(observed.resource.status?.conditions, SUSPENDING)) {
    // `suspend` was cleared while the pods were going, and now they are gone. That is saved before any is created,
    // or after a restart the operator would delete the new ones too.
    return { commit: { status: true }, status: statusOf(observed, { phase: 'suspended' }) };
  }
  const { desired, cause } = validation;
  if (desired) return planRunning({ ...observed, ...desired });
  return { cause, status: statusOf(observed), notes: observed.notes };
}

function plan(observed: Observed): ClusterPlan {
  const { resource, children, settings } = observed;
  if (isTerminating(resource)) return planDeletion(observed);
  const validation = validate(observed);
  const planned = mergePlans(planLive(observed, validation), { events: forwardedEvents(observed) });
  const cluster = validation.desired?.cluster;
  if (!cluster || !usesRedis(cluster)) return planned;
  const addFinalizer = settings.redisCleanup ? REDIS_FINALIZER : undefined;
  return mergePlans(planned, {
    commit: { addFinalizer, annotations: adoptedStorage(cluster, children.heads[0]) },
  });
}

export function rayClusterController(
  settings: RaySettings,
  scheduler = defaultScheduler,
): Controller<RayCluster> {
  return withHistory(clusterRollout, {
    name: 'raycluster',
    kind: rayClusters,
    uses: [...USES, ...optionalAccess(settings), ...gangAccess(scheduler)],
    manages: isManagedByUs,
    stateAnnotations: [ADOPTED_STORAGE_ANNOTATION],
    orphans,
    plan: (resource, seen, notes: Notes | undefined) =>
      plan(observe(resource, seen, { settings, scheduler, notes })),
    report,
    summarize,
    gauges: settings.metrics ? clusterGauges : [],
  });
}
