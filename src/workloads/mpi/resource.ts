import type { Column, ResourceDefinition } from '../../api/crd.ts';
import type { Kind } from '../../api/kind.ts';
import type { Resource } from '../../api/objects.ts';
import { type MpiJobSpec, type MpiJobStatus, mpiJobStatus, SPEC_BY_VERSION, VERSIONS } from './schema.ts';

/** The spec is as stored: nothing in it is certain until it is parsed. */
export type MpiJob = Resource<Partial<MpiJobSpec> | undefined, MpiJobStatus>;

/** Where both are served, v1 is read, written and stored, because it adds none of v2beta1's defaults to a v1 job. */
export const mpiJobs: Kind<MpiJob> = {
  group: 'kubeflow.org',
  version: 'v1',
  fallbackVersions: ['v2beta1'],
  kind: 'MPIJob',
  plural: 'mpijobs',
};

const columns: Column[] = [
  { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  { name: 'State', type: 'string', jsonPath: '.status.conditions[-1:].type' },
  { name: 'Runtime', type: 'string', jsonPath: '.spec.runtime', priority: 1 },
];

export const mpiJobDefinition: ResourceDefinition = {
  kind: mpiJobs,
  description: 'An MPI program: a launcher that runs mpirun, and the workers on which it starts the ranks.',
  versions: VERSIONS.map((name) => ({ name, spec: SPEC_BY_VERSION[name], status: mpiJobStatus, columns })),
};
