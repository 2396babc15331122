// Whether an operator is running, according to its Lease.
import { type Lease, leases } from '../../api/core-kinds.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { readReply } from '../../kube/http.ts';
import { parseTimestamp, SECOND } from '../../lib/time.ts';

export type OperatorLease =
  | { state: 'leading' | 'lapsed'; lease: Lease }
  /** Also an operator that runs without leader election, or whose Lease the user may not read. */
  | { state: 'unknown'; lease?: undefined };

const USUAL_NAMESPACE = 'muster-system';
const CLOCK_SLACK = 5 * SECOND;

/** By the API server's clock, since a laptop's may be minutes off. */
export async function clusterClock(client: Client): Promise<() => number> {
  const response = await client.transport.open({ path: '/version', timeout: 10 * SECOND });
  await readReply(response);
  const offset = Date.parse(response.headers.date ?? '') - Date.now();
  return Math.abs(offset) > CLOCK_SLACK ? () => Date.now() + offset : Date.now;
}

/** For `catch`, where the user may lack the right to read. */
export const ignoreApiError = (error: unknown): undefined => {
  if (error instanceof ApiError) return undefined;
  throw error;
};

async function leasesNamed(client: Client, name: string, namespace: string | undefined): Promise<Lease[]> {
  const all = await client.list(leases, { fieldSelector: `metadata.name=${name}` }).catch(ignoreApiError);
  if (all) return all;
  const likely = new Set([USUAL_NAMESPACE, client.namespace, namespace ?? client.namespace]);
  const found = [...likely].map((each) =>
    client.get(leases, { name, namespace: each }).catch(ignoreApiError),
  );
  return (await Promise.all(found)).filter((lease) => lease !== undefined);
}

export async function readOperatorLease(
  client: Client,
  leaseName: string,
  namespace: string | undefined,
  now: () => number,
): Promise<OperatorLease> {
  const expiry = ({ spec }: Lease) =>
    spec?.holderIdentity
      ? (parseTimestamp(spec.renewTime) ?? 0) + (spec.leaseDurationSeconds ?? 0) * SECOND
      : 0;
  const [lease] = (await leasesNamed(client, leaseName, namespace)).toSorted((a, b) => expiry(b) - expiry(a));
  if (!lease) return { state: 'unknown' };
  return { state: now() < expiry(lease) + CLOCK_SLACK ? 'leading' : 'lapsed', lease };
}
