import { findCondition } from '../../src/api/conditions.ts';
import { applyMergePatch } from '../../src/lib/json.ts';

export const VERSIONS = ['v1', 'v2beta1'];

const role = (name, { container, spec, ...rest } = {}) => ({
  ...rest,
  template: {
    metadata: rest.template?.metadata,
    spec: { containers: [{ name, image: 'mpi', ...container }], ...spec },
  },
});

/** `launcher` and `worker` take a replica spec's fields, and `container` and `spec` for its pod. */
export function mpiJob(version, { name = 'pi', metadata, launcher, worker, runPolicy, ...spec } = {}) {
  const Worker = worker === null ? undefined : role('worker', { replicas: 2, ...worker });
  return {
    apiVersion: `kubeflow.org/${version}`,
    kind: 'MPIJob',
    metadata: { name, ...metadata },
    spec: { mpiReplicaSpecs: { Launcher: role('launcher', launcher), Worker }, runPolicy, ...spec },
  };
}

export const edited = (manifest, spec) => applyMergePatch(manifest, { spec });
export const conditionOf = (job, type) => findCondition(job?.status?.conditions, type);

/** As `Running` or `Running=False`, in order. */
export const statesOf = (job) =>
  (job?.status?.conditions ?? []).map(({ type, status }) => (status === 'True' ? type : `${type}=${status}`));

/** The status of a pod whose first container has exited. */
export const exited = (pod, exitCode) => ({
  phase: exitCode === 0 ? 'Succeeded' : 'Failed',
  containerStatuses: [
    {
      name: pod.spec.containers[0].name,
      image: '',
      imageID: '',
      ready: false,
      restartCount: 0,
      state: { terminated: { exitCode } },
    },
  ],
});

/** For `expectRecorded`: what Muster adds to a launcher, and what only the API server or a newer upstream adds to its Job. */
export function hideMpiDifferences({ kind, spec }) {
  if (kind === 'Service') delete spec.publishNotReadyAddresses;
  const pod = kind === 'Job' ? spec.template.spec : spec;
  if (!pod?.containers) return;
  pod.initContainers = pod.initContainers?.filter(({ name }) => name !== 'wait-for-workers');
  const [main] = pod.containers;
  main.env = main.env?.filter(({ name }) => !/^PRTE_|_no_tree_spawn$/.test(name));
  if (kind !== 'Job') return;
  for (const field of ['ttlSecondsAfterFinished', 'podReplacementPolicy', 'selector']) delete spec[field];
  const { labels } = spec.template.metadata;
  spec.template.metadata = Object.fromEntries(
    Object.entries(labels).filter(([key]) => key.startsWith('training.')),
  );
}

/** A recording as objects that can be created. */
export function childrenFrom(recorded, owner, namespace) {
  const GROUPS = {
    Job: 'batch/',
    Role: 'rbac.authorization.k8s.io/',
    RoleBinding: 'rbac.authorization.k8s.io/',
  };
  return recorded.map(({ count, metadata: { name, labels }, ...child }) => ({
    ...child,
    ...(child.kind === 'Secret' && { data: Object.fromEntries(child.data.map((key) => [key, btoa('key')])) }),
    apiVersion: `${GROUPS[child.kind] ?? ''}v1`,
    metadata: { name, namespace, labels, ownerReferences: [owner] },
  }));
}

/** What either upstream operator writes on a job that runs. */
export function upstreamStatus({ spec }) {
  const startTime = '2025-12-31T00:00:00Z';
  const times = { lastUpdateTime: startTime, lastTransitionTime: startTime };
  return {
    startTime,
    conditions: ['Created', 'Running'].map((type) => ({
      type,
      status: 'True',
      reason: `MPIJob${type}`,
      message: 'So it is.',
      ...times,
    })),
    replicaStatuses: { Launcher: { active: 1 }, Worker: { active: spec.mpiReplicaSpecs.Worker.replicas } },
  };
}
