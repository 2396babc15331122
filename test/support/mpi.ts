import { findCondition } from '../../src/model/conditions.ts';
import { applyMergePatch } from '../../src/model/json.ts';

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
