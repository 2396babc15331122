// What a takeover from TensorFusion leaves behind, for `muster run --dry-run`.
import { kindOf } from '../api/kind.ts';
import type { Snapshot } from '../inspect/live/snapshot.ts';
import { listSome } from '../plan/cause.ts';
import { gpuPoolFamily } from '../workloads/gpu-pool/index.ts';
import { gpuPools } from '../workloads/gpu-pool/pool/api.ts';
import { describeClusterOwner } from '../workloads/gpu-pool/pool/cluster-owner.ts';
import { serviceIn } from '../workloads/gpu-pool/pool/plan/former-endpoint.ts';
import { API_VERSION } from '../workloads/gpu-pool/schema.ts';
import { gpuPoolSettings } from '../workloads/gpu-pool/settings.ts';
import type { Chosen } from './families.ts';

const quotas = kindOf(API_VERSION, 'GPUResourceQuota');

export async function gpuPoolWarnings(snapshot: Snapshot, { families, settings }: Chosen): Promise<string[]> {
  if (!families.some(({ name }) => name === gpuPoolFamily.name)) return [];
  const { namespace, schedulerName } = gpuPoolSettings(settings);
  const found: string[] = [];
  for (const pool of snapshot.store.list(gpuPools)) {
    const title = `GPUPool ${pool.metadata.name}`;
    const owned = describeClusterOwner(pool);
    if (owned) found.push(`${title}: ${owned}`);
    const url = pool.spec?.componentConfig?.client?.operatorEndpoint;
    if (url && !schedulerName && serviceIn(url)?.namespace !== namespace)
      found.push(
        `${title}: clients ask ${url} for their workers. Muster takes over only a Service in ${namespace}, so make that address lead to its connection endpoint.`,
      );
  }
  const names = schedulerName
    ? []
    : (await snapshot.listIfAllowed(quotas, {})).map(
        ({ metadata }) => `${metadata.namespace}/${metadata.name}`,
      );
  if (names.length > 0) found.push(`Muster does not enforce GPUResourceQuotas: ${listSome(names)}.`);
  return found;
}
