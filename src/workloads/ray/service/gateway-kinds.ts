import type { Condition } from '../../../api/conditions.ts';
import type { Kind } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';

export const GATEWAY_GROUP = 'gateway.networking.k8s.io';

interface Reference {
  group?: string;
  kind?: string;
  namespace?: string;
  name: string;
}

export interface Backend extends Reference {
  port?: number;
  weight?: number;
}

export type Gateway = Resource<
  { gatewayClassName: string; listeners: object[] },
  { conditions?: Condition[] }
>;

export type HttpRoute = Resource<
  { parentRefs?: Reference[]; rules?: { matches?: object[]; backendRefs?: Backend[] }[] },
  { parents?: { parentRef: Reference; conditions?: Condition[] }[] }
>;

const api = { group: GATEWAY_GROUP, version: 'v1' };

export const gateways: Kind<Gateway> = { ...api, kind: 'Gateway', plural: 'gateways' };
export const httpRoutes: Kind<HttpRoute> = { ...api, kind: 'HTTPRoute', plural: 'httproutes' };
