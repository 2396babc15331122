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
import { isManagedByUs } from '../fields.ts';
import { CLUSTER_LABEL } from '../names.ts';
import type { RaySettings } from '../settings.ts';
import { type RayCluster, rayClusters } from './api/index.ts';
import { ADOPTED_STORAGE_ANNOTATION, adoptedStorage, isFaultTolerant } from './build/fault-tolerance.ts';
import { clusterGauges } from './metrics.ts';
import {
  type ClusterPlan,
  findChildren,
  findHeadService,
  type Notes,
  type Observed,
  orphans,
  WORKER_SERVICE_LABEL,
} from './observe.ts';
import { planDeletion, REDIS_FINALIZER } from './plan/deletion.ts';
import { routes } from './plan/dependents.ts';
import { planRunning } from './plan/running.ts';
import { isSuspending, planSuspension } from './plan/teardown.ts';
import { clusterStatus, report, summarize, SUSPENDING } from './status.ts';
import { examiner, type Verdict } from './validate/index.ts';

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
    orphans: orphans,
    plan(resource, seen, notes) {
      const census = findChildren(resource, seen);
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
    report: report,
    summarize: summarize,
    gauges: settings.metrics ? clusterGauges : [],
  };
}
