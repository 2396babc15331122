// How many GPUs a pod stands for, with a part of a GPU as a fraction.
import { compareText, type KubeObject, type Pod, type PodSpec } from '../../api/objects.ts';
import { memoize } from '../../lib/memoize.ts';
import { type Amounts, toNumber } from '../../lib/quantity.ts';
import type { GpuShares } from '../../plan/controller.ts';
import { effectiveRequests, isGpuResource } from '../pods/requests.ts';
import type { Claims } from './claims.ts';
import { migShare } from './mig.ts';
import { isHolding, stageOf } from './stages.ts';

const INTEL_GPU = /^gpu\.intel\.com\/(i915|xe)$/;

function gpusInOne(resource: string): number {
  if (resource.startsWith('nvidia.com/mig-')) return migShare(resource);
  return Number(isGpuResource(resource) || INTEL_GPU.test(resource));
}

/** In a pod's requests, or in what a node offers. */
export function gpusIn(amounts: Amounts): number {
  return [...amounts].reduce((sum, [name, amount]) => sum + gpusInOne(name) * toNumber(amount), 0);
}

const namesGpus = ({ resources }: PodSpec['containers'][number]) =>
  Object.keys({ ...resources?.limits, ...resources?.requests }).some(gpusInOne);

/** Most pods have none, and for those no quantity is parsed. */
export function requestedGpus(spec: PodSpec): number {
  const hasAny = spec.containers.some(namesGpus) || spec.initContainers?.some(namesGpus);
  return hasAny ? gpusIn(effectiveRequests(spec)) : 0;
}

const requestedBy = memoize((pod: Pod) => requestedGpus(pod.spec));

export function mayAskForGpus(pod: Pod, shares: readonly GpuShares[]): boolean {
  const hasClaims = Boolean(pod.spec.resourceClaims?.length);
  return hasClaims || requestedGpus(pod.spec) > 0 || shares.some((each) => each.holderOf(pod));
}

export interface GpuSources {
  claims: Claims;
  /** Each kind of pool, with the devices that there are of it. */
  pools: readonly { shares: GpuShares; devices: ReadonlyMap<string, KubeObject> }[];
}

/** What each pod holds or asks for. A claim that several share counts for the first that holds it. */
export function gpusByPod(pods: readonly Pod[], { claims, pools }: GpuSources): Map<Pod, number> {
  const sharesOf = (pod: Pod) =>
    pools.reduce((sum, { shares, devices }) => sum + (shares.holderOf(pod) ? shares.of(pod, devices) : 0), 0);
  const gpus = new Map(pods.map((pod) => [pod, requestedBy(pod) || sharesOf(pod)]));
  const rank = (pod: Pod) => (isHolding(stageOf(pod)) ? 0 : stageOf(pod) === 'unplaced' ? 1 : 2);
  const claiming = pods
    .filter((pod) => pod.spec.resourceClaims?.length)
    .sort((a, b) => rank(a) - rank(b) || compareText(a.metadata.name, b.metadata.name));
  const counted = new Set<string>();
  for (const pod of claiming) {
    for (const { shared, count } of claims.of(pod)) {
      if (shared && counted.has(shared)) continue;
      if (shared) counted.add(shared);
      gpus.set(pod, (gpus.get(pod) ?? 0) + count);
    }
  }
  return gpus;
}

export interface Held {
  held: number;
  /** Asked for by pods that have no node yet. */
  pending: number;
}

export const roundedGpus = (count: number): number => Math.round(count * 1e4) / 1e4;

export function heldAmong(pods: Iterable<Pod>, gpus: ReadonlyMap<Pod, number>): Held {
  let [held, pending] = [0, 0];
  for (const pod of pods) {
    if (isHolding(stageOf(pod))) held += gpus.get(pod) ?? 0;
    else if (stageOf(pod) === 'unplaced') pending += gpus.get(pod) ?? 0;
  }
  return { held: roundedGpus(held), pending: roundedGpus(pending) };
}
