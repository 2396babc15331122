// One run's namespace: what a scenario may do in it, and the invariants, which are checked at every change of a pod.
import { randomBytes } from 'node:crypto';
import { namespaces, pods, serviceAccounts } from '../../src/api/core-kinds.ts';
import { controllerOf, isTerminating } from '../../src/api/objects.ts';
import { isAvailable, isFinished } from '../../src/common/pods/state.ts';
import { kindOf } from '../support/crds.ts';
import { stateOf } from './state.ts';

const DECOY = 'decoy';

export const labelled = (key, value) => (pod) => pod.metadata.labels?.[key] === value;
export const isHead = labelled('ray.io/node-type', 'head');
export const isLauncher = ({ metadata }) => metadata.name.includes('-launcher');

export class World {
  readonly namespace = `chaos-${randomBytes(4).toString('hex')}`;
  /** The invariants that were broken. */
  readonly broken = new Set<string>();
  /** The stand-ins for Ray, by their head's UID. */
  readonly dashboards = new Map();
  /** The metadata in the user's manifests, by kind and name. */
  readonly applied = new Map();
  /** How many objects of each kind were made, and requests sent to Ray, in this stage. */
  made = {};
  /** Given the pods, says how the stage's rollout is past its budget, if it is. */
  budget;
  changedAt = 0;
  readonly client;
  readonly #mirror;
  readonly #scenario;
  readonly #objects;
  readonly #doomed = new Set();

  constructor(mirror, scenario) {
    this.client = mirror.client;
    this.#mirror = mirror;
    this.#scenario = scenario;
    this.#objects = mirror.follow(this.namespace, (object, how) => this.#changed(object, how));
  }

  async open() {
    await this.client.create(namespaces, { metadata: { name: this.namespace } });
    // Sooner than Kubernetes would, which may also have been first.
    await this.client.apply(serviceAccounts, { metadata: { namespace: this.namespace, name: 'default' } });
  }

  /** The namespace stays: deleting one costs the API server more than a whole scenario does. */
  close() {
    this.#mirror.unfollow(this.namespace);
  }

  get objects() {
    return [...this.#objects.values()].filter(({ metadata }) => metadata.name !== DECOY);
  }

  get state() {
    return stateOf(this.objects, this.#scenario.masks);
  }

  all = (kind) => this.objects.filter((object) => object.kind === kind.kind);
  one = (kind) => this.all(kind)[0];
  ready = (which = (_pod) => true) => this.all(pods).filter((pod) => isAvailable(pod) && which(pod));

  /** Whether there are exactly so many of these pods, all ready. */
  runs(count, which = (_pod) => true) {
    return this.all(pods).filter(which).length === count && this.ready(which).length === count;
  }

  async create(manifest) {
    const kind = await kindOf(this.client, manifest);
    const metadata = { ...manifest.metadata, namespace: kind.clusterScoped ? undefined : this.namespace };
    this.applied.set(`${kind.kind} ${metadata.name}`, metadata);
    return this.client.create(kind, { ...manifest, metadata });
  }

  patch = (kind, patch, how?) => this.client.patch(kind, this.one(kind).metadata, patch, how);
  edit = (kind, spec) => this.patch(kind, { spec });
  delete = (kind) => this.client.delete(kind, this.one(kind).metadata);
  setStatus = ({ metadata }, status) =>
    this.client.patch(pods, metadata, { status }, { subresource: 'status' });

  count(what) {
    this.made[what] = (this.made[what] ?? 0) + 1;
  }

  /** Somebody else's pod, with all the labels of one of Muster's. It never starts, so no Service counts it. */
  plantDecoy({ metadata: { labels } }) {
    const spec = { schedulerName: 'none', containers: [{ name: 'main', image: 'decoy' }] };
    return this.client.create(pods, { metadata: { namespace: this.namespace, name: DECOY, labels }, spec });
  }

  #changed(object, { isNew, isGone }) {
    this.changedAt = performance.now();
    if (object.metadata.name === DECOY) {
      if (isGone || isTerminating(object)) this.broken.add('a pod that Muster does not own was deleted');
      return;
    }
    const owner = controllerOf(object);
    // Until its watch shows that an owner has gone, an operator replaces what Kubernetes collects. That is collected too.
    if (isGone || this.#doomed.has(owner?.uid)) this.#doomed.add(object.metadata.uid);
    else if (isNew && owner) this.count(object.kind);
    if (object.kind !== 'Pod') return;
    this.#check(this.all(pods));
    if (!isGone) this.#scenario.onPod?.(this, object);
  }

  #check(all) {
    for (const [role, plays] of Object.entries({ head: isHead, launcher: isLauncher })) {
      const owners = all.filter((pod) => plays(pod) && !isFinished(pod)).map((pod) => controllerOf(pod)?.uid);
      if (new Set(owners).size < owners.length) this.broken.add(`there was a second ${role}`);
    }
    const excess = this.budget?.(this);
    if (excess) this.broken.add(`a rollout went past its budget: ${excess}`);
  }
}

/** A budget: so many of these pods are ready at every moment. */
export const atLeast = (count, what, which) => (world) =>
  world.ready(which).length < count && `fewer than ${count} ${what} were ready`;
