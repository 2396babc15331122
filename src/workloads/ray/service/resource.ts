import type { ResourceDefinition } from '../../../api/crd.ts';
import type { Kind } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { rayServiceSpec, type RayServiceStatus, rayServiceStatus, type StoredServiceSpec } from './schema.ts';

export type RayService = Resource<StoredServiceSpec, RayServiceStatus>;

export const rayServices: Kind<RayService> = {
  group: 'ray.io',
  version: 'v1',
  kind: 'RayService',
  plural: 'rayservices',
};

const version = { spec: rayServiceSpec, status: rayServiceStatus };

export const rayServiceDefinition: ResourceDefinition = {
  kind: rayServices,
  description: 'Ray Serve applications, on a Ray cluster that is replaced without dropping requests.',
  categories: ['all'],
  versions: [
    {
      name: 'v1',
      ...version,
      columns: [
        { name: 'service status', type: 'string', jsonPath: '.status.serviceStatus' },
        { name: 'num serve endpoints', type: 'string', jsonPath: '.status.numServeEndpoints' },
      ],
    },
    {
      name: 'v1alpha1',
      ...version,
      deprecationWarning: 'ray.io/v1alpha1 RayService is deprecated; use ray.io/v1',
    },
  ],
};
