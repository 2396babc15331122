// Reaches the dashboard of a workload's Ray head, through the API server.
import type { IncomingMessage } from 'node:http';
import { pods, secrets } from '../api/core-kinds.ts';
import { isOfKind } from '../api/kind.ts';
import { isTerminating, type KubeObject, oldestFirst } from '../api/objects.ts';
import { isRunning } from '../common/pods/state.ts';
import type { OwnerGraph } from '../inspect/owner-graph.ts';
import { podsAmong } from '../inspect/planners.ts';
import { type Client, pathOf } from '../kube/client.ts';
import type { Request } from '../kube/transport.ts';
import { UserError } from '../lib/user-error.ts';
import type { Endpoint } from '../plan/probe.ts';
import { rayClusters } from '../workloads/ray/cluster/api/index.ts';
import { dashboardEndpoint, isHead } from '../workloads/ray/cluster/observe.ts';
import { rayCronJobs } from '../workloads/ray/cron-job/api.ts';
import { rayJobs } from '../workloads/ray/job/api.ts';
import { rayServices } from '../workloads/ray/service/api.ts';

function clusterNameOf(workload: KubeObject, graph: OwnerGraph): string | undefined {
  if (isOfKind(rayJobs, workload)) return workload.status?.rayClusterName;
  if (isOfKind(rayServices, workload)) {
    const { activeServiceStatus: active, pendingServiceStatus: pending } = workload.status ?? {};
    return active?.rayClusterName || pending?.rayClusterName;
  }
  if (!isOfKind(rayCronJobs, workload)) return workload.metadata.name;
  const latest = graph.childrenOf(workload).toSorted(oldestFirst).at(-1);
  return latest && clusterNameOf(latest, graph);
}

/** Undefined while no head is running. */
export function dashboardOf(workload: KubeObject, graph: OwnerGraph): Endpoint | undefined {
  const [cluster] = graph.named(rayClusters.kind, clusterNameOf(workload, graph) ?? '');
  if (!cluster || !isOfKind(rayClusters, cluster)) return undefined;
  const head = podsAmong(graph.childrenOf(cluster)).find(
    (pod) => isHead(pod) && isRunning(pod) && !isTerminating(pod),
  );
  return head && dashboardEndpoint(cluster, head);
}

export const proxyPathOf = ({ pod, port }: Endpoint): string => `${pathOf(pods, pod.metadata)}:${port}/proxy`;

/** Sends requests with the cluster's token, which it reads once for each head. */
export class RayHeads {
  readonly #client: Client;
  #known: { uid: string; headers: Record<string, string> } | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  async open(endpoint: Endpoint, request: Request): Promise<IncomingMessage> {
    const headers = { ...request.headers, ...(await this.credentials(endpoint)) };
    const path = proxyPathOf(endpoint) + request.path;
    const response = await this.#client.transport.open({ ...request, path, headers });
    if (response.statusCode === 401 || response.statusCode === 403) this.#known = undefined;
    return response;
  }

  async credentials({ pod, token }: Endpoint): Promise<Record<string, string>> {
    const { uid, namespace } = pod.metadata;
    if (!token) return {};
    if (this.#known?.uid === uid) return this.#known.headers;
    const secret = await this.#client.get(secrets, { namespace, name: token.secret });
    const value = Buffer.from(secret?.data?.[token.key] ?? '', 'base64')
      .toString()
      .trim();
    if (!/^[\x20-\x7e]+$/.test(value))
      throw new UserError(`Secret ${token.secret} has no token under the key ${token.key}`);
    this.#known = { uid, headers: { [token.header]: `Bearer ${value}` } };
    return this.#known.headers;
  }
}
