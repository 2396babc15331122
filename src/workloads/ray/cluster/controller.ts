import { isTrue } from '../../../api/conditions.ts';
import {
  configMaps,
  ingresses,
  jobs,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import { gangAccess } from '../../../common/gang/placement.ts';
import { defaultScheduler, type GangScheduler } from '../../../common/gang/scheduler.ts';
import type { Access, Controller } from '../../../plan/controller.ts';
import { CLUSTER_LABEL } from '../labels.ts';
import { isManagedByUs } from '../managed-by.ts';
import type { RaySettings } from '../settings.ts';
import { takeCensus } from './census.ts';
import { planDeletion, REDIS_FINALIZER } from './deletion.ts';
import { examiner, type Verdict } from './design.ts';
import { ADOPTED_STORAGE_ANNOTATION, adoptedStorage, isFaultTolerant } from './fault-tolerance.ts';
import { findHeadService } from './head.ts';
import { routes } from './ingress.ts';
import { clusterGauges } from './metrics.ts';
import { clusterOrphans } from './orphans.ts';
import { type RayCluster, rayClusters } from './resource.ts';
import { planRunning } from './running.ts';
import { WORKER_SERVICE_LABEL } from './services.ts';
import type { ClusterPlan, Notes, Observed } from './situation.ts';
import { clusterStatus, reportCause, SUSPENDING } from './status.ts';
import { summarizeCluster } from './summary.ts';
import { isSuspending, planSuspension } from './suspension.ts';

/** By KubeRay's label, so that its children are seen without being touched. */
const watch = { label: CLUSTER_LABEL };

/** Where owner references are enforced, adopting an object takes the right to delete it. */
const verbs = ['create', 'patch', 'delete'] as const;

const USES: Access[] = [
  { kind: pods, watch, verbs },
  // Kubernetes lets us grant the autoscaler only what we hold ourselves.
  { kind: pods, subresource: 'resize', verbs: ['patch'] },
  { kind: services, watch, verbs },
  { kind: services, watch: { label: WORKER_SERVICE_LABEL } },
  { kind: services, watch: 'ours' },
  { kind: configMaps, watch: 'ours', verbs },
  { kind: secrets, verbs },
  ...[serviceAccounts, roles, roleBindings, ingresses, routes].map((kind): Access => ({
    kind,
    watch,
    verbs,
  })),
  { kind: jobs, watch, verbs: ['create', 'patch'] },
];

function planLive(observed: Observed, verdict: Verdict, notes: Notes | undefined): ClusterPlan {
  if (isSuspending(observed)) return planSuspension(observed, verdict);
  if (isTrue(observed.resource.status?.conditions, SUSPENDING)) {
    // It was called off, and has ended. That is saved first, or a restart would go on to delete the new pods.
    return { commit: { status: true }, status: clusterStatus(observed, { phase: 'suspended' }) };
  }
  if (verdict.design) return planRunning(observed, verdict.design, notes);
  return { cause: verdict.objection, status: clusterStatus(observed, {}), notes };
}

export function rayClusterController(
  settings: RaySettings,
  scheduler: GangScheduler = defaultScheduler,
): Controller<RayCluster, Notes> {
  const examine = examiner(settings);
  return {
    name: 'raycluster',
    kind: rayClusters,
    uses: [...USES, ...gangAccess(scheduler)],
    manages: isManagedByUs,
    stateAnnotations: [ADOPTED_STORAGE_ANNOTATION],
    orphans: clusterOrphans,
    plan(resource, seen, notes) {
      const census = takeCensus(resource, seen);
      const observed = {
        resource,
        seen,
        settings,
        scheduler,
        census,
        service: findHeadService(resource, seen),
      };
      if (isTerminating(resource)) return planDeletion(observed);
      const verdict = examine(resource);
      const plan = planLive(observed, verdict, notes);
      const cluster = verdict.design?.cluster;
      if (!cluster || !isFaultTolerant(cluster)) return plan;
      const addFinalizer = settings.redisCleanup ? REDIS_FINALIZER : undefined;
      const annotations = adoptedStorage(cluster, census.heads[0]);
      return { ...plan, commit: { ...plan.commit, addFinalizer, annotations } };
    },
    report: reportCause,
    summarize: summarizeCluster,
    gauges: settings.metrics ? clusterGauges : [],
  };
}
