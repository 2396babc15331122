// Which pods count for which workload, going by the owner references in the cache.
import { jobs, pods } from '../../api/core-kinds.ts';
import { isOfKind, type Kind, resourceNameOf } from '../../api/kind.ts';
import { controllerOf, type KubeObject, type OwnerReference, type Pod } from '../../api/objects.ts';
import { keepsGpuTime } from '../../common/gpus/causes.ts';
import type { GpuSources } from '../../common/gpus/count.ts';
import type { Controller, GpuShares } from '../../plan/controller.ts';
import type { Index } from '../../plan/seen.ts';
import type { Cache } from '../cache/cache.ts';
import { keyOf } from '../cache/store.ts';
import { newestOfEach } from '../reconcile/view.ts';

const MAX_DEPTH = 4;

export class Owners {
  readonly shares: readonly GpuShares[];
  readonly #cache: Cache;
  readonly #keepers: readonly Controller[];
  /** What may stand between a workload and its pods. */
  readonly #between: readonly Kind[];

  constructor(cache: Cache, controllers: readonly Controller[]) {
    this.#cache = cache;
    this.#keepers = controllers.filter(keepsGpuTime);
    this.shares = this.#keepers.flatMap(({ gpus }) => gpus?.shares ?? []);
    const children = this.#keepers.flatMap(({ kind: { group }, uses }) =>
      uses.map(({ kind }) => kind).filter((kind) => kind.group === group && !kind.clusterScoped),
    );
    this.#between = [...new Map([jobs, ...children].map((kind) => [resourceNameOf(kind), kind])).values()];
  }

  /** False if the resource is counted as part of its owner. */
  isOutermost(resource: KubeObject): boolean {
    const owner = controllerOf(resource);
    return !owner || !this.#keeperOf(owner);
  }

  /** The UID of the workload that a pod counts for. */
  workloadOf(pod: Pod): string | undefined {
    const { namespace } = pod.metadata;
    const chain = this.#chainAbove(pod);
    const outermost = chain.findLast((owner) => this.#keeperOf(owner));
    if (outermost) return outermost.uid;
    const [byShare] = this.#keepers.flatMap(({ kind, gpus }) => {
      const name = gpus?.shares?.holderOf(pod);
      return (name && this.get(kind, name, namespace)) || [];
    });
    return byShare?.metadata.uid;
  }

  /**
   * A workload's pods, and the UIDs of their owners. Give it those UIDs again, since a pod outlasts a deleted owner
   * by its grace period.
   */
  podsOf(controller: Controller, workload: KubeObject, earlier: ReadonlySet<string>) {
    const { uid, name, namespace } = workload.metadata;
    const owners = new Set([uid]);
    for (const owner of owners) {
      for (const kind of this.#between)
        for (const child of this.#list(kind, { owner }, namespace)) owners.add(child.metadata.uid);
    }
    const podsOwnedBy = (owner: string) => this.#list(pods, { owner }, namespace);
    // An earlier owner that still exists has been orphaned, and counts for itself.
    const left = [...earlier].filter((owner) => !owners.has(owner)).flatMap(podsOwnedBy);
    const owned = [...[...owners].flatMap(podsOwnedBy), ...left.filter((pod) => !this.#ownerOf(pod))];
    const label = controller.gpus?.shares?.label;
    const labelled = label ? this.#list(pods, { label, value: name }, namespace) : [];
    const all = newestOfEach([owned, labelled.filter((pod) => this.workloadOf(pod) === uid)]) as Pod[];
    return { pods: all, owners: new Set(owned.flatMap((pod) => controllerOf(pod)?.uid ?? [])) };
  }

  pools(among: readonly Pod[]): GpuSources['pools'] {
    return this.shares
      .filter((shares) => among.some((pod) => shares.holderOf(pod)))
      .map((shares) => {
        const devices = this.#list(shares.devices, 'all', undefined);
        return { shares, devices: new Map(devices.map((each) => [each.metadata.name, each])) };
      });
  }

  get(kind: Kind, name: string, namespace: string | undefined): KubeObject | undefined {
    const held = this.#cache.informersOf(kind).map(({ store }) => store.get(keyOf({ name, namespace })));
    return newestOfEach(held.map((object) => (object ? [object] : [])))[0];
  }

  #ownerOf(object: KubeObject): KubeObject | undefined {
    const reference = controllerOf(object);
    const kind = reference && this.#between.find((each) => isOfKind(each, reference));
    const owner = kind && this.get(kind, reference.name, object.metadata.namespace);
    return owner?.metadata.uid === reference?.uid ? owner : undefined;
  }

  #chainAbove(pod: Pod): OwnerReference[] {
    const chain: KubeObject[] = [];
    for (let at: KubeObject | undefined = pod; at && chain.length < MAX_DEPTH; at = this.#ownerOf(at))
      chain.push(at);
    return chain.flatMap((each) => controllerOf(each) ?? []);
  }

  #keeperOf(owner: OwnerReference): Controller | undefined {
    return this.#keepers.find(({ kind }) => isOfKind(kind, owner));
  }

  #list<T extends KubeObject>(kind: Kind<T>, by: Index, namespace: string | undefined): T[] {
    const informers = this.#cache.informersOf(kind).filter((informer) => informer.covers(namespace));
    return newestOfEach(informers.map(({ store }) => store.list(by, namespace).objects)) as T[];
  }
}
