// How many more GPUs a namespace's or a queue's quota allows.
import { isOfKind, kindOf } from '../../api/kind.ts';
import type { KubeObject, Resource } from '../../api/objects.ts';
import { gpusIn, roundedGpus } from '../../common/gpus/count.ts';
import { parseAmounts, type ResourceList } from '../../lib/quantity.ts';
import type { ListQuery } from '../live/snapshot.ts';
import type { WorkloadUsage } from './usage.ts';

interface Flavor {
  resources?: { name: string; nominalQuota?: string; total?: string }[];
}

const KUEUE = 'kueue.x-k8s.io/v1beta2';
const fallbackVersions = ['v1beta1'];

const resourceQuotas = kindOf<Resource<unknown, { hard?: ResourceList; used?: ResourceList }>>(
  'v1',
  'ResourceQuota',
);
const localQueues = kindOf<Resource<{ clusterQueue?: string }, unknown>>(KUEUE, 'LocalQueue', {
  fallbackVersions,
});
const clusterQueues = kindOf<
  Resource<{ resourceGroups?: { flavors?: Flavor[] }[] }, { flavorsReservation?: Flavor[] }>
>(KUEUE, 'ClusterQueue', { fallbackVersions, clusterScoped: true });
const volcanoQueues = kindOf<Resource<{ capability?: ResourceList }, { allocated?: ResourceList }>>(
  'scheduling.volcano.sh/v1beta1',
  'Queue',
  { clusterScoped: true },
);

export function quotaQueries(by: 'namespace' | 'queue', namespace: string | undefined): ListQuery[] {
  if (by === 'namespace') return [{ kind: resourceQuotas, namespace }];
  return [{ kind: localQueues, namespace }, { kind: clusterQueues }, { kind: volcanoQueues }];
}

const gpusOf = (name: string, amount: string | number = 0) => gpusIn(parseAmounts({ [name]: amount }));

/** Undefined if no limit is on GPUs. */
function leftOf(limits: ResourceList = {}, used: ResourceList = {}): number | undefined {
  const left = Object.entries(limits).flatMap(([key, limit]) => {
    const name = key.replace(/^requests\./, '');
    return gpusOf(name, 1) > 0 && !key.startsWith('limits.')
      ? Math.max(gpusOf(name, limit) - gpusOf(name, used[key]), 0)
      : [];
  });
  return left.length > 0 ? roundedGpus(left.reduce((a, b) => a + b)) : undefined;
}

/** Of several quotas, the tightest. */
export function leftInNamespace(namespace: string, all: readonly KubeObject[]): number | undefined {
  const left = all
    .filter((each) => isOfKind(resourceQuotas, each))
    .filter(({ metadata }) => metadata.namespace === namespace)
    .flatMap(({ status }) => leftOf(status?.hard, status?.used) ?? []);
  return left.length > 0 ? Math.min(...left) : undefined;
}

function gpusInFlavors(flavors: readonly Flavor[], field: 'nominalQuota' | 'total'): number {
  return flavors
    .flatMap(({ resources = [] }) => resources)
    .reduce((sum, each) => sum + gpusOf(each.name, each[field]), 0);
}

/** For Kueue, what is left of the nominal quota of the ClusterQueues behind that name, without borrowing. */
export function leftInQueue(
  queue: string,
  members: readonly WorkloadUsage[],
  all: readonly KubeObject[],
): number | undefined {
  const namespaces = new Set(members.map(({ namespace }) => namespace));
  const behind = all
    .filter((each) => isOfKind(localQueues, each))
    .filter(({ metadata }) => metadata.name === queue && namespaces.has(metadata.namespace))
    .map(({ spec }) => spec.clusterQueue);
  const left = all.flatMap((each) => {
    if (isOfKind(volcanoQueues, each) && each.metadata.name === queue && behind.length === 0)
      return leftOf(each.spec?.capability, each.status?.allocated) ?? [];
    if (!isOfKind(clusterQueues, each) || !behind.includes(each.metadata.name)) return [];
    const flavors = each.spec.resourceGroups?.flatMap((group) => group.flavors ?? []) ?? [];
    const reserved = gpusInFlavors(each.status?.flavorsReservation ?? [], 'total');
    const quota = gpusInFlavors(flavors, 'nominalQuota');
    return quota > 0 ? Math.max(quota - reserved, 0) : [];
  });
  return left.length > 0 ? roundedGpus(left.reduce((a, b) => a + b)) : undefined;
}
