// What a drain does to each of Ray's kinds.
import { jobs, pods } from '../../api/core-kinds.ts';
import { ifOwnedBy, isTerminating, type KubeObject, labelOf, type Pod } from '../../api/objects.ts';
import { afterLostAttempt, type DrainRules, type Replicas } from '../../common/drains/rules.ts';
import { isAvailable } from '../../common/pods/state.ts';
import type { Seen } from '../../plan/seen.ts';
import { parseCluster, type RayCluster, rayClusters } from './cluster/api/index.ts';
import { isFaultTolerant } from './cluster/build/fault-tolerance.ts';
import { findHeadPod } from './cluster/observe.ts';
import { REPLICA_NAME_LABEL, replicasOf } from './cluster/plan/replicas.ts';
import { wantedReplicas } from './cluster/spec.ts';
import { type RayCronJob, rayCronJobs } from './cron-job/api.ts';
import { readTemplate } from './cron-job/template.ts';
import { type RayJob, rayJobs, type RayJobSpec, selectedCluster } from './job/api.ts';
import { CLUSTER_LABEL, GROUP_LABEL, NODE_TYPE_LABEL, type NodeType, SERVE_LABEL } from './names.ts';
import { type RayService, rayServices } from './service/api.ts';
import { exposedClusters, observe } from './service/observe.ts';

const isOfType = (type: NodeType) => (pod: Pod) => labelOf(pod, NODE_TYPE_LABEL) === type;
const podsOf = ({ metadata }: KubeObject, seen: Seen) => seen.list(pods, { owner: metadata.uid });

/** The worker replicas of a cluster that takes requests. */
function replicasIn(cluster: RayCluster, seen: Seen): Replicas[] {
  const parsed = parseCluster(cluster);
  if (!parsed || parsed.spec.suspend) return [];
  const { name } = cluster.metadata;
  const labelsOf = (type: NodeType) => ({ [CLUSTER_LABEL]: name, [NODE_TYPE_LABEL]: type });
  const groups = parsed.spec.workerGroupSpecs ?? [];
  const workers = podsOf(cluster, seen).filter(isOfType('worker'));
  const replicas = groups.flatMap(({ groupName, numOfHosts: size }) => {
    const members = workers.filter((pod) => labelOf(pod, GROUP_LABEL) === groupName);
    return replicasOf(members, size).replicas.map(({ name, pods }) => {
      const isWhole = pods.length >= size && pods.every(isAvailable);
      return { name, size: Math.max(size, pods.length), pods, isWhole };
    });
  });
  const wanted = groups.reduce((sum, group) => sum + wantedReplicas(group), 0);
  const why =
    wanted === 0 ? 'it has no workers' : !isFaultTolerant(parsed) && 'it has no GCS fault tolerance';
  const head = {
    name: `${name}-head`,
    labels: labelsOf('head'),
    pod: findHeadPod(cluster, seen),
    what: `the head, since the service would stop with it: ${why}`,
  };
  return [
    {
      name: `${name}-workers`,
      noun: 'worker',
      labels: labelsOf('worker'),
      replicaLabel: REPLICA_NAME_LABEL,
      wanted,
      replicas,
      fallback: head.pod && labelOf(head.pod, SERVE_LABEL) === 'true' ? head.pod : undefined,
      essential: why ? head : undefined,
    },
  ];
}

const serviceRules: DrainRules<RayService> = {
  kind: rayServices,
  serving(service, seen) {
    const observed = observe(service, seen);
    const exposed = exposedClusters(observed);
    return observed.clusters
      .filter((each) => each === observed.active || (exposed.has(each.metadata.name) && !isTerminating(each)))
      .flatMap((cluster) => replicasIn(cluster, seen));
  },
};

function whyUnprotectable(spec: RayJobSpec = {}): string | undefined {
  if (selectedCluster(spec) === undefined) return undefined;
  return 'cannot protect the shared cluster of a clusterSelector; give that a PodDisruptionBudget of its own';
}

const cronJobRules: DrainRules<RayCronJob> = {
  kind: rayCronJobs,
  makesJobs: true,
  whyUnprotectable: ({ spec }) => whyUnprotectable(readTemplate(spec?.jobTemplate).spec),
};

const jobRules: DrainRules<RayJob> = {
  kind: rayJobs,
  jobPods({ metadata, spec = {}, status }, seen) {
    const cluster = seen.get(rayClusters, status?.rayClusterName ?? '');
    const submitter = ifOwnedBy(seen.get(jobs, metadata.name), metadata);
    const owners = [selectedCluster(spec) === undefined ? ifOwnedBy(cluster, metadata) : cluster, submitter];
    return owners.flatMap((owner) => (owner ? podsOf(owner, seen) : []));
  },
  whyUnprotectable: ({ spec }) => whyUnprotectable(spec),
  fate({ spec = {}, status = {} }, loss) {
    if (status.jobDeploymentStatus === 'Initializing')
      return { effect: 'continues', why: 'has not started, and waits for new pods' };
    const retriesLeft = (spec.backoffLimit ?? 0) - (status.failed ?? 0);
    if (loss.pods.some(isOfType('head'))) return afterLostAttempt('loses its head', loss, retriesLeft);
    if (!loss.pods.some(isOfType('worker')))
      return { effect: 'continues', why: 'loses only its submitter, and runs on in Ray' };
    const { effect, why } = afterLostAttempt('otherwise it ends this attempt', loss, retriesLeft);
    const end = effect === 'fails' ? 'otherwise it fails, with no retry left' : why;
    return { effect: 'atRisk', why: `goes on if Ray can run the lost tasks and actors again; ${end}` };
  },
};

const clusterRules: DrainRules<RayCluster> = {
  kind: rayClusters,
  fate(cluster, loss) {
    if (!loss.pods.some(isOfType('head')))
      return { effect: 'continues', why: 'gets new workers; the tasks and actors on the old ones are lost' };
    const parsed = parseCluster(cluster);
    return parsed && isFaultTolerant(parsed)
      ? { effect: 'continues', why: 'gets a new head, which recovers its state; running jobs are lost' }
      : { effect: 'restarts', why: 'loses its head, and with it all jobs, actors and objects' };
  },
};

export const RAY_DRAIN_RULES: readonly DrainRules[] = [clusterRules, jobRules, cronJobRules, serviceRules];
