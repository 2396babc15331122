// Where a remote-mode client asks for its worker's address.
import { pods } from '../../../api/core-kinds.ts';
import { annotationOf } from '../../../api/objects.ts';
import type { PodEndpoint } from '../../../plan/pod-endpoint.ts';
import { connections } from '../workload/api.ts';
import { CONNECTION } from './observe.ts';

export const connectionEndpoint: PodEndpoint = {
  path: '/api/connection',
  answer(request) {
    const { query, caller } = request;
    const [name, namespace] = [query.get('name'), query.get('namespace')];
    if (!name || !namespace) return { status: 400, error: 'give the parameters name and namespace' };
    const connection = request.get(connections, name, namespace);
    const owner = connection?.metadata.ownerReferences?.[0];
    if (!owner && caller) {
      // A pod can start before its connection is made, or adopted.
      const pod = request.get(pods, caller.name, namespace);
      if (pod?.metadata.uid === caller.uid && annotationOf(pod, CONNECTION) === name) return undefined;
    }
    if (!connection) return { status: 404, error: 'there is no such connection' };
    if (!caller || caller.uid !== owner?.uid)
      return { status: 401, error: "send the ServiceAccount token of the connection's own pod" };
    const { phase, connectionURL } = connection.status ?? {};
    return phase === 'Running' && connectionURL ? { status: 200, text: connectionURL } : undefined;
  },
};
