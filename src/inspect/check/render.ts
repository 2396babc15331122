// Simulates what Muster would create for a manifest, in a cluster with room for everything.
import { pods, serviceAccounts } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { type KubeObject, labelOf, type Pod } from '../../api/objects.ts';
import { applyMergePatch, isObject, valueAt } from '../../lib/json.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Event } from '../../plan/controller.ts';
import type { AnyResource } from '../../plan/decide.ts';
import type { Manifest } from '../../simulate/store.ts';
import { isAboutDevices } from '../demand.ts';
import { QUEUE_LABEL } from '../kueue.ts';
import type { Document } from '../manifests/read.ts';
import { OwnerGraph } from '../owner-graph.ts';
import { isManaged, isWorkload, type Planners, podsAmong, titleOf } from '../planners.ts';
import { offlineSimulation, settleWithPeers } from '../simulate-offline.ts';

export interface Rendered {
  /** What Muster itself creates, in that order, as it ends up. */
  objects: KubeObject[];
  /** Also those that Kubernetes makes for Jobs. */
  pods: Pod[];
  /** The workload's own, then those of workloads that it made. */
  causes: { cause: Cause; of?: string }[];
  warnings: Event[];
  /** False if Muster would leave it to another controller. */
  managed: boolean;
  /** What it needs and the files lack, such as `ServiceAccount/ray`. The cluster is taken to have it. */
  assumed: string[];
}

/** Whether the spec is wrong in itself, rather than naming something that the cluster may well have. */
export function isInvalidSpec({ problems, reason }: Cause): boolean {
  return problems !== undefined && problems.length > 0 && !reason.endsWith('NotFound');
}

/** By owner references, and by Ray's labels, which survive the tools that tidy an export. */
export function ownersOf(object: Document['value']): { kind: unknown; name: unknown }[] {
  const references = valueAt(object, ['metadata', 'ownerReferences']);
  const [kind, name] = ['crd', 'cr-name'].map((key) =>
    valueAt(object, ['metadata', 'labels', `ray.io/originated-from-${key}`]),
  );
  const owners = Array.isArray(references) ? references.filter(isObject) : [];
  return [...owners.map((owner) => ({ kind: owner.kind, name: owner.name })), { kind, name }];
}

/**
 * The other objects of the files that a planner may read, such as a Secret or a Node, and those that tell of devices.
 * What an export holds of a workload's own objects is left out, since they are planned anew.
 */
export function relatedObjects(documents: Document[], planners: Planners, namespace: string): Manifest[] {
  const read = planners.controllers.flatMap(({ uses }) => uses.map(({ kind }) => kind));
  return documents.flatMap(({ value }) => {
    const kind = read.find((each) => each.kind !== pods.kind && isOfKind(each, value));
    const { metadata, stringData, data } = value;
    if (!isObject(metadata) || typeof metadata.name !== 'string') return [];
    if (!(kind ?? isAboutDevices(value)) || isWorkload(planners, value)) return [];
    if (ownersOf(value).some((owner) => planners.definitions.some((each) => each.kind.kind === owner.kind)))
      return [];
    const own = typeof metadata.namespace === 'string' ? metadata.namespace : namespace;
    const scope = kind?.clusterScoped ? undefined : own;
    const allData = isObject(stringData) && { ...(isObject(data) && data), ...stringData };
    const keys = allData && { data: allData, stringData: undefined };
    return [{ ...value, ...keys, metadata: { ...metadata, namespace: scope } }];
  });
}

/** A cluster that has every add-on and ServiceAccount that a manifest asks for, and is not OpenShift. */
function simulatedCluster(manifests: readonly Manifest[], planners: Planners, maxPods: number) {
  const accounts = new Map<string, Manifest>();
  const assumed: Manifest[] = [];
  const simulation = offlineSimulation(planners, {
    maxPods,
    serves: ({ group }) => !group.endsWith('.openshift.io'),
    missed({ kind }, name, namespace) {
      if (kind === serviceAccounts.kind)
        accounts.set(`${namespace}/${name}`, { apiVersion: 'v1', kind, metadata: { name, namespace } });
    },
  });
  function settle(): void {
    settleWithPeers(simulation);
    const missing = [...accounts.values()].filter((each) => !simulation.store.find(each));
    for (const each of missing) simulation.apply(each);
    assumed.push(...missing);
    if (missing.length > 0) settleWithPeers(simulation);
  }
  for (const manifest of manifests) simulation.apply(manifest);
  settle();
  return { simulation, assumed, settle };
}

type Cluster = ReturnType<typeof simulatedCluster>;

function renderedIn({ simulation, assumed }: Cluster, manifest: Manifest, planners: Planners): Rendered {
  const { store, writes, events } = simulation;
  const root = store.find(manifest);
  if (!root) return { objects: [], pods: [], causes: [], warnings: [], managed: true, assumed: [] };
  const owned = new OwnerGraph(store.all()).descendantsOf(root);
  const current = new Map(owned.map((object) => [object.metadata.uid, object]));
  const workloads = [root, ...owned.filter((object) => isWorkload(planners, object))];
  const accounts = new Set(podsAmong(owned).map(({ spec }) => spec.serviceAccountName));
  const titles = new Set(workloads.map(titleOf));
  return {
    objects: writes.flatMap(({ verb, object }) => {
      const last = verb === 'create' && current.get(object.metadata.uid);
      return last ? [asWritten(object, last)] : [];
    }),
    pods: podsAmong(owned),
    causes: workloads.flatMap((workload) => {
      const cause = simulation.causeOf(workload);
      return cause ? [{ cause, of: workload === root ? undefined : titleOf(workload) }] : [];
    }),
    warnings: events.filter(({ type, about }) => type === 'Warning' && titles.has(about)),
    managed: isManaged(planners, root),
    assumed: assumed.filter(({ metadata }) => accounts.has(metadata.name)).map(titleOf),
  };
}

/** Without what the simulated cluster filled in. */
function asWritten(created: KubeObject & { spec?: unknown }, last: AnyResource & { spec?: unknown }) {
  const { status, apiVersion, kind, metadata: stored, ...rest } = last;
  const { uid, resourceVersion, generation, creationTimestamp, name, namespace, ...metadata } = stored;
  const ownerReferences = metadata.ownerReferences?.map(({ uid: _, ...reference }) => reference);
  if (kind === 'Service' && isObject(rest.spec) && isObject(created.spec))
    rest.spec = { ...rest.spec, clusterIP: created.spec.clusterIP };
  const written = { name, namespace, ...metadata, ownerReferences };
  return { apiVersion, kind, metadata: written, ...rest } as KubeObject;
}

/** Undefined unless it is suspended. */
export function resumed(manifest: Manifest): Manifest | undefined {
  if (valueAt(manifest, ['spec', 'suspend']) === true)
    return applyMergePatch(manifest, { spec: { suspend: false } }) as Manifest;
  if (valueAt(manifest, ['spec', 'runPolicy', 'suspend']) !== true) return undefined;
  return applyMergePatch(manifest, { spec: { runPolicy: { suspend: false } } }) as Manifest;
}

/**
 * Each workload is simulated alone, so that files which are alternatives do not collide. One that then makes nothing
 * may be waiting for another, and is simulated with `all`.
 */
export function renderer(planners: Planners, all: Manifest[], related: Manifest[], maxPods: number) {
  let together: Cluster | undefined;
  function render(manifest: Manifest): Rendered {
    const alone = simulatedCluster([...related, manifest], planners, maxPods);
    let rendered = renderedIn(alone, manifest, planners);
    const cause = rendered.causes[0]?.cause;
    const wakeAt = alone.simulation.nextWake();
    if (rendered.objects.length === 0 && !cause?.stuck && wakeAt) {
      // One that runs on a schedule is shown at its first run.
      alone.simulation.now = wakeAt;
      alone.settle();
      rendered = renderedIn(alone, manifest, planners);
    }
    const isWaiting = rendered.objects.length === 0 && cause && !isInvalidSpec(cause);
    if (!isWaiting || all.length < 2 || !all.includes(manifest)) return rendered;
    together ??= simulatedCluster([...related, ...all], planners, maxPods);
    return renderedIn(together, manifest, planners);
  }
  return (manifest: Manifest): Rendered => {
    // Kueue resumes a workload when it admits it.
    const admitted = labelOf(manifest, QUEUE_LABEL) && resumed(manifest);
    const rendered = render(manifest);
    return admitted ? { ...rendered, pods: render(admitted).pods } : rendered;
  };
}
