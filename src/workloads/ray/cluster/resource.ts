import type { Column, ResourceDefinition } from '../../../api/crd.ts';
import type { Kind } from '../../../api/kind.ts';
import { labelOf, type Metadata, type Resource } from '../../../api/objects.ts';
import { ORIGIN_KIND_LABEL } from '../labels.ts';
import {
  type RayClusterSpec,
  rayClusterSpec,
  type RayClusterStatus,
  rayClusterStatus,
  type StoredClusterSpec,
} from './schema.ts';

export type RayCluster = Resource<StoredClusterSpec, RayClusterStatus>;

/** All that a cluster's children derive from: a parsed spec, and the metadata of a cluster that need not exist yet. */
export interface Blueprint {
  metadata: Metadata & { name: string };
  spec: RayClusterSpec;
}

export const rayClusters: Kind<RayCluster> = {
  group: 'ray.io',
  version: 'v1',
  kind: 'RayCluster',
  plural: 'rayclusters',
};

export function originOf(cluster: { metadata: Metadata }): 'RayJob' | 'RayService' | 'RayCluster' {
  const kind = labelOf(cluster, ORIGIN_KIND_LABEL);
  return kind === 'RayJob' || kind === 'RayService' ? kind : 'RayCluster';
}

const columns: Column[] = [
  { name: 'desired workers', type: 'integer', jsonPath: '.status.desiredWorkerReplicas' },
  { name: 'available workers', type: 'integer', jsonPath: '.status.availableWorkerReplicas' },
  { name: 'cpus', type: 'string', jsonPath: '.status.desiredCPU' },
  { name: 'memory', type: 'string', jsonPath: '.status.desiredMemory' },
  { name: 'gpus', type: 'string', jsonPath: '.status.desiredGPU' },
  { name: 'tpus', type: 'string', jsonPath: '.status.desiredTPU', priority: 1 },
  { name: 'status', type: 'string', jsonPath: '.status.state' },
  { name: 'age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  { name: 'head pod IP', type: 'string', jsonPath: '.status.head.podIP', priority: 1 },
  { name: 'head service IP', type: 'string', jsonPath: '.status.head.serviceIP', priority: 1 },
];

const version = { spec: rayClusterSpec, status: rayClusterStatus, columns };

export const rayClusterDefinition: ResourceDefinition = {
  kind: rayClusters,
  description: 'A Ray cluster: one head pod, and groups of worker pods that join it.',
  categories: ['all'],
  versions: [
    { name: 'v1', ...version },
    {
      name: 'v1alpha1',
      ...version,
      deprecationWarning: 'ray.io/v1alpha1 RayCluster is deprecated; use ray.io/v1',
    },
  ],
};
