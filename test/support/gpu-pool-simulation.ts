import { findCondition } from '../../src/api/conditions.ts';
import { nodes, pods } from '../../src/api/core-kinds.ts';
import { isOwnedBy, ownerReferenceTo } from '../../src/api/objects.ts';
import { healthyStatus } from '../../src/simulate/assumed-health.ts';
import { seededSuffix } from '../../src/simulate/seen.ts';
import { Simulation } from '../../src/simulate/simulation.ts';
import { clientWebhook } from '../../src/workloads/gpu-pool/client/webhook.ts';
import { gpuPoolFamily } from '../../src/workloads/gpu-pool/index.ts';
import { gpuPools } from '../../src/workloads/gpu-pool/pool/api.ts';
import { gpuPoolSettings } from '../../src/workloads/gpu-pool/settings.ts';
import { clientTemplate, componentOf, gpuMachine, gpuPool, gpuWorkload, tagOf } from './gpu-pool.ts';

const starts = (pod) => !tagOf(pod)?.startsWith('bad');
const numbered = (prefix, index) => `${prefix}-${String(index).padStart(3, '0')}`;

/**
 * A GPU pool in memory. Pods turn ready at once, except on a tag that starts with `bad`. A stand-in for Kubernetes'
 * controllers keeps the pods of each client owner, and passes them through the real webhook.
 */
export class GpuPoolSimulation extends Simulation {
  /** While false, owners make no pods. */
  replacesClients = true;
  /** While true, pods are admitted unchanged. */
  webhookIsAway = false;
  #owners = [];
  #webhook;

  /** By default another scheduler is taken to place the workers. `GpuSharesSimulation` has the allocator. */
  constructor(given = {}) {
    const flags = { gpuWorkerScheduler: 'tensor-fusion-scheduler', ...given };
    super({
      controllers: gpuPoolFamily.controllers({ flags, env: {} }),
      definitions: gpuPoolFamily.definitions,
      starts,
    });
    this.#webhook = clientWebhook(gpuPoolSettings({ flags, env: {} }));
  }

  /** A running pool with `size` targets of one component: nodes, workloads, or the pods of one ReplicaSet. */
  static of(component, size, options = {}) {
    const sim = new GpuPoolSimulation().edit(options);
    // Older targets have later names, so that neither order passes for the other.
    for (let index = size; index > 0; index--) {
      sim.now += 1000;
      if (component === 'hypervisor') sim.apply(gpuMachine(numbered('node', index)));
      if (component === 'worker') sim.apply(gpuWorkload(numbered('workload', index)));
      if (component === 'client') sim.clients('app', size - index + 1);
      sim.round();
    }
    sim.settle();
    return sim;
  }

  /** Applies `gpuPool(options)` and settles. */
  edit(options = {}) {
    this.apply(gpuPool(options));
    this.settle();
    return this;
  }

  /** Creates or scales an owner of client pods. */
  clients(name, replicas, template = clientTemplate(), kind = 'ReplicaSet') {
    const owner = this.apply({
      apiVersion: 'apps/v1',
      kind,
      metadata: { name, namespace: 'default' },
      spec: { replicas, template },
    });
    this.#owners = [...this.#owners.filter(({ metadata }) => metadata.name !== name), owner];
    return owner;
  }

  admissionOf(pod) {
    const inNamespace = (kind) =>
      this.store.list(kind).filter(({ metadata }) => metadata.namespace === 'default');
    return this.#webhook.admit(pod, {
      now: this.now,
      namespace: 'default',
      suffix: (purpose) => seededSuffix(`${this.store.version}/${purpose}`),
      cached: (kind) => this.store.list(kind),
      read: (kind, name) => this.store.get(kind, name, 'default'),
      readAll: (kind, { label, value }) =>
        inNamespace(kind).filter(({ metadata }) => metadata.labels?.[label] === value),
    });
  }

  /** Creates a pod as the API server would, webhook included unless it is `away`. */
  createPod(name, { metadata, spec } = clientTemplate(), { owner, away = this.webhookIsAway } = {}) {
    const ownerReferences = owner && [ownerReferenceTo(owner)];
    const draft = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, name, namespace: 'default', ownerReferences },
      spec,
    };
    const { refusal, object = draft, claim } = away ? {} : this.admissionOf(draft);
    if (refusal) throw new Error(refusal);
    if (claim) this.makeClaim(claim);
    const pod = this.store.create(object);
    return this.store.patch(pod, {
      status: this.assume.starts(pod) ? healthyStatus(pod, this.now) : { phase: 'Pending' },
    });
  }

  makeClaim({ kind, held, write }) {
    if (held) return this.store.patch(held, write);
    const metadata = { ...write.metadata, namespace: 'default' };
    return this.store.create({ apiVersion: `${kind.group}/v1`, kind: kind.kind, metadata });
  }

  override round(maxWrites?) {
    const { version } = this.store;
    for (const owner of this.replacesClients ? this.#owners : []) {
      const own = this.store.list(pods).filter((pod) => isOwnedBy(pod, owner.metadata));
      for (const pod of own.slice(owner.spec.replicas)) this.remove(pod);
      for (let count = own.length; count < owner.spec.replicas; count++)
        this.createPod(`${owner.metadata.name}-${this.store.version + 1000}`, owner.spec.template, { owner });
    }
    const [before, changed] = [this.store.list(pods), super.round(maxWrites)];
    this.#collect(before.filter((pod) => this.store.find(pod)?.metadata.uid !== pod.metadata.uid));
    return changed || this.store.version !== version;
  }

  /** Deletes a pod, and what it owns. */
  remove(pod) {
    this.store.delete(pod);
    this.#collect([pod]);
  }

  #collect(gone) {
    for (const pod of gone)
      for (const object of this.store.all()) if (isOwnedBy(object, pod.metadata)) this.store.delete(object);
  }

  /** Changes an object by a merge patch, and settles. */
  change(object, patch) {
    this.store.patch(object, patch);
    this.settle();
  }

  setNodeReady(name, status) {
    this.change(this.store.get(nodes, name), { status: { conditions: [{ type: 'Ready', status }] } });
  }

  get pool() {
    return this.store.get(gpuPools, 'pool');
  }

  condition(type, object = this.pool) {
    return findCondition(this.store.find(object).status?.conditions, type);
  }

  podsOf(component) {
    return this.store.list(pods).filter((pod) => componentOf(pod) === component);
  }

  /** How many pods run each tag. */
  tags(component) {
    const counts = {};
    for (const tag of this.podsOf(component).map(tagOf)) counts[tag] = (counts[tag] ?? 0) + 1;
    return counts;
  }

  uids() {
    return this.store.list(pods).map(({ metadata }) => metadata.uid);
  }

  progress(component) {
    return this.pool.status.componentStatus[`${component}UpdateProgress`] ?? 0;
  }
}
