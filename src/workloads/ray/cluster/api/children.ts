// The kinds of child that only a RayCluster has.
import type { INetworkPolicy } from 'kubernetes-models/networking.k8s.io/v1';
import type { IPersistentVolumeClaim } from 'kubernetes-models/v1';
import type { Condition } from '../../../../api/conditions.ts';
import { kindOf } from '../../../../api/kind.ts';
import type { Resource, Stored } from '../../../../api/objects.ts';

export type NetworkPolicy = Stored<INetworkPolicy>;
export type Claim = Stored<IPersistentVolumeClaim>;
export type Certificate = Resource<
  { secretName: string; ipAddresses?: string[]; [field: string]: unknown },
  { conditions?: Condition[]; notAfter?: string }
>;

export const networkPolicies = kindOf<NetworkPolicy>('networking.k8s.io/v1', 'NetworkPolicy', {
  plural: 'networkpolicies',
});
export const claims = kindOf<Claim>('v1', 'PersistentVolumeClaim');
export const certificates = kindOf<Certificate>('cert-manager.io/v1', 'Certificate');
export const issuers = kindOf<Resource<object, unknown>>('cert-manager.io/v1', 'Issuer');
