// A sandbox with nothing of Muster's in it, and a namespace for each scenario.
import { hash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { onTestFinished, vi } from 'vitest';
import { Audit } from '../../bench/audit.ts';
import { connect } from '../../src/kube/client.ts';
import { watch } from '../../src/kube/watch.ts';
import { startSandbox } from '../../src/sandbox/start.ts';
import { folderWith } from '../support/files.ts';
import { execute } from './builds.ts';

export const OPERATOR_NAMESPACE = 'muster-system';
const OPERATOR_USER = `system:serviceaccount:${OPERATOR_NAMESPACE}:muster`;

const API_VERSIONS = {
  v1: ['Namespace', 'Node', 'Pod', 'Secret', 'Service', 'ServiceAccount'],
  'batch/v1': ['Job'],
  'apps/v1': ['Deployment'],
  'admissionregistration.k8s.io/v1': ['MutatingWebhookConfiguration'],
  'apiextensions.k8s.io/v1': ['CustomResourceDefinition'],
  'ray.io/v1': ['RayCluster', 'RayJob', 'RayCronJob', 'RayService'],
  'kubeflow.org/v1': ['MPIJob'],
  'workload.serving.volcano.sh/v1alpha1': ['ModelServing'],
  'tensor-fusion.ai/v1': ['GPUPool', 'TensorFusionWorkload'],
};
const CLUSTER_SCOPED = [
  'Namespace',
  'Node',
  'MutatingWebhookConfiguration',
  'CustomResourceDefinition',
  'GPUPool',
];
const FOLLOWED =
  'Pod Secret Service Job RayCluster RayJob RayCronJob RayService MPIJob ModelServing GPUPool'.split(' ');

export function kindNamed(
  kind,
  apiVersion = Object.keys(API_VERSIONS).find((each) => API_VERSIONS[each].includes(kind)),
) {
  const [version, group = ''] = apiVersion.split('/').toReversed();
  const plural = `${kind.toLowerCase()}s`;
  return { group, version, kind, plural, clusterScoped: CLUSTER_SCOPED.includes(kind) };
}

/** Polls until `check` gives something truthy, and returns that. One that throws is tried again. */
export function until(check, timeout = 90_000) {
  async function truthy() {
    const result = await check();
    if (!result) throw new Error(`gave up waiting for ${check}`);
    return result;
  }
  return vi.waitFor(truthy, { timeout, interval: 100 });
}

export const isReady = ({ metadata, status }) =>
  !metadata.deletionTimestamp &&
  status.phase === 'Running' &&
  status.conditions.some((each) => each.type === 'Ready' && each.status === 'True');

export async function startCluster() {
  const audit = new Audit(folderWith(), OPERATOR_USER);
  const sandbox = await startSandbox({
    simulate: 1,
    podsAnswerOnLoopback: true,
    apiServerFlags: [
      '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
      ...audit.apiServerFlags,
    ],
  });
  const { kubeconfig } = sandbox;
  const client = connect({ kubeconfig });
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  onTestFinished(async () => {
    ending.abort();
    client.close();
    await sandbox.stop();
  });
  const worlds = new Map();

  function follow(name) {
    const note = (object, isGone = false) => {
      // What has no namespace is named after its scenario's.
      const { namespace = object.metadata.name } = object.metadata;
      worlds.get(namespace)?.note(object, isGone);
    };
    const handlers = {
      listed: (all) => all.forEach((object) => note(object)),
      changed: (object) => note(object),
      deleted: (object) => note(object, true),
    };
    void watch(client, kindNamed(name), { signal: ending.signal }, handlers);
  }

  return {
    client,
    kubeconfig,
    audit,
    kubectl: (...args) =>
      execute(sandbox.kubectl, [`--kubeconfig=${kubeconfig}`, `--cache-dir=${sandbox.dir}/kubectl`, ...args]),

    /** Call it once the CRDs are installed. */
    follow: () => FOLLOWED.forEach(follow),

    async open(namespace, onPod?) {
      const world = new World(client, namespace, onPod);
      worlds.set(namespace, world);
      await client.create(kindNamed('Namespace'), { metadata: { name: namespace } });
      // Sooner than Kubernetes would, which may also have been first.
      await client.apply(kindNamed('ServiceAccount'), { metadata: { namespace, name: 'default' } });
      return world;
    },
  };
}

/** One scenario's namespace, as the test's own watches show it. */
class World {
  readonly client;
  readonly namespace;
  /** The name of every pod that there has been, by its UID. */
  readonly podsMade = new Map();
  /** The stand-ins for Ray, by their head's UID. */
  readonly dashboards = new Map();
  /** While this is set, a scenario keeps its workload from going on. */
  isHeld = true;
  readonly #objects = new Map();
  readonly #onPod;

  constructor(client, namespace, onPod) {
    this.client = client;
    this.namespace = namespace;
    this.#onPod = onPod;
  }

  note(object, isGone) {
    const { uid, name } = object.metadata;
    if (isGone) this.#objects.delete(uid);
    else this.#objects.set(uid, object);
    if (object.kind !== 'Pod') return;
    this.podsMade.set(uid, name);
    if (!isGone) this.#onPod?.(this, object);
  }

  release() {
    this.isHeld = false;
    for (const pod of this.all('Pod')) this.#onPod?.(this, pod);
  }

  all = (kind) => [...this.#objects.values()].filter((object) => object.kind === kind);
  one = (kind) => this.all(kind)[0];
  ready = (which = (_pod) => true) => this.all('Pod').filter((pod) => isReady(pod) && which(pod));

  /** Whether there are exactly so many of these pods, all ready. */
  runs(count, which = (_pod) => true) {
    return this.all('Pod').filter(which).length === count && this.ready(which).length === count;
  }

  /** Differs as soon as an object is made, deleted or replaced, or a Secret gets other keys or tokens. */
  get objects() {
    const lines = [...this.#objects.values()].map(({ kind, metadata, data }) =>
      [
        kind,
        metadata.name,
        metadata.uid,
        metadata.deletionTimestamp,
        data && hash('sha1', JSON.stringify(data)),
      ]
        .join(' ')
        .trim(),
    );
    return { podsMade: this.podsMade.size, present: lines.toSorted() };
  }

  create(manifest, query?) {
    const kind = kindNamed(manifest.kind, manifest.apiVersion);
    const metadata = { ...manifest.metadata, namespace: kind.clusterScoped ? undefined : this.namespace };
    return this.client.create(kind, { ...manifest, metadata }, query);
  }

  patch = ({ kind, apiVersion, metadata }, patch, how?) =>
    this.client.patch(kindNamed(kind, apiVersion), metadata, patch, how);
  edit = (kind, spec) => this.patch(this.one(kind), { spec });
  setStatus = (object, status) => this.patch(object, { status }, { subresource: 'status' });
  delete = ({ kind, metadata }) => this.client.delete(kindNamed(kind), metadata);

  /** Keeps an object from going when it is deleted, until the result is called. */
  async pin(object) {
    const finalizers = [...(object.metadata.finalizers ?? []), 'example.com/pin'];
    await this.patch(object, { metadata: { finalizers } });
    return () => {
      const { metadata } = this.#objects.get(object.metadata.uid);
      const path = `/metadata/finalizers/${metadata.finalizers.indexOf('example.com/pin')}`;
      return this.patch(object, [{ op: 'remove', path }], { type: 'json' });
    };
  }
}
