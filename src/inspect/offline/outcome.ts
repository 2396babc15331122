// What becomes of a manifest in a cluster with room for everything.
import { pods, serviceAccounts } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { type KubeObject, labelOf, type Pod } from '../../api/objects.ts';
import { applyMergePatch, isObject, valueAt } from '../../lib/json.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Event } from '../../plan/controller.ts';
import type { Simulation } from '../../simulate/simulation.ts';
import type { Manifest } from '../../simulate/store.ts';
import { isAboutDevices } from '../claims.ts';
import type { Document } from '../files/read.ts';
import { QUEUE_LABEL } from '../kueue.ts';
import { Lineage } from '../lineage.ts';
import { controllerFor, isWorkload, type Planners, titleOf } from '../planners.ts';
import { projection, settleWithPeers } from '../projection.ts';

export interface Outcome {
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
export function isRefusal({ problems, reason }: Cause): boolean {
  return problems !== undefined && problems.length > 0 && !reason.endsWith('NotFound');
}

/** Tools that tidy an export drop its owner references, and leave Ray's labels. */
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
export function surroundings(
  documents: readonly Document[],
  planners: Planners,
  namespace: string,
): Manifest[] {
  const read = planners.controllers.flatMap(({ uses }) => uses.map(({ kind }) => kind));
  return documents.flatMap(({ value }) => {
    const kind = read.find((each) => each.kind !== pods.kind && isOfKind(each, value));
    const { metadata, stringData, data } = value;
    if (!isObject(metadata) || typeof metadata.name !== 'string') return [];
    if (!(kind ?? isAboutDevices(value)) || isWorkload(planners, value)) return [];
    if (ownersOf(value).some((owner) => planners.definitions.some((each) => each.kind.kind === owner.kind)))
      return [];
    const scope = kind?.clusterScoped
      ? undefined
      : typeof metadata.namespace === 'string'
        ? metadata.namespace
        : namespace;
    const keys = isObject(stringData) && {
      data: { ...(isObject(data) && data), ...stringData },
      stringData: undefined,
    };
    return [{ ...value, ...keys, metadata: { ...metadata, namespace: scope } }];
  });
}

interface Settled {
  simulation: Simulation;
  assumed: Manifest[];
  settle(): void;
}

/** On a cluster that has every add-on and ServiceAccount that a manifest asks for, and is not OpenShift. */
function settled(manifests: readonly Manifest[], planners: Planners, maxPods: number): Settled {
  const missing = new Map<string, Manifest>();
  const simulation = projection(planners, {
    maxPods,
    serves: ({ group }) => !group.endsWith('.openshift.io'),
    missed({ kind }, name, namespace) {
      if (kind === serviceAccounts.kind)
        missing.set(`${namespace}/${name}`, { apiVersion: 'v1', kind, metadata: { name, namespace } });
    },
  });
  for (const manifest of manifests) simulation.apply(manifest);
  const assumed: Manifest[] = [];
  const settle = () => {
    settleWithPeers(simulation);
    const wanted = [...missing.values()].filter((each) => !simulation.store.find(each));
    for (const each of wanted) simulation.apply(each);
    assumed.push(...wanted);
    if (wanted.length > 0) settleWithPeers(simulation);
  };
  settle();
  return { simulation, assumed, settle };
}

function outcomeIn({ simulation, assumed }: Settled, manifest: Manifest, planners: Planners): Outcome {
  const { store, writes, events } = simulation;
  const root = store.find(manifest);
  if (!root) return { objects: [], pods: [], causes: [], warnings: [], managed: true, assumed: [] };
  const family = new Lineage(store.all()).descendantsOf(root);
  const current = new Map(family.map((object) => [object.metadata.uid, object]));
  const workloads = [root, ...family.filter((object) => isWorkload(planners, object))];
  const members = family.filter((object) => isOfKind(pods, object));
  const accounts = new Set(members.map(({ spec }) => spec.serviceAccountName));
  const titles = new Set(workloads.map(titleOf));
  return {
    objects: writes.flatMap(({ verb, object }) => {
      const last = verb === 'create' && current.get(object.metadata.uid);
      return last ? [asWritten(object, last)] : [];
    }),
    pods: members,
    causes: workloads.flatMap((workload) => {
      const cause = simulation.causeOf(workload);
      return cause ? [{ cause, of: workload === root ? undefined : titleOf(workload) }] : [];
    }),
    warnings: events.filter(({ type, about }) => type === 'Warning' && titles.has(about)),
    managed: controllerFor(planners, root)?.manages?.(root) !== false,
    assumed: assumed.filter(({ metadata }) => accounts.has(metadata.name)).map(titleOf),
  };
}

/** Without what the simulated cluster filled in. */
function asWritten(
  created: KubeObject & { spec?: unknown },
  last: KubeObject & { spec?: unknown; status?: unknown },
): KubeObject {
  const { status, apiVersion, kind, metadata: stored, ...rest } = last;
  const { uid, resourceVersion, generation, creationTimestamp, name, namespace, ...metadata } = stored;
  const ownerReferences = metadata.ownerReferences?.map(({ uid: _, ...reference }) => reference);
  if (kind === 'Service' && isObject(rest.spec) && isObject(created.spec))
    rest.spec = { ...rest.spec, clusterIP: created.spec.clusterIP };
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, ...metadata, ownerReferences },
    ...rest,
  } as KubeObject;
}

/** Undefined unless it is suspended. */
export function resumed(manifest: Manifest): Manifest | undefined {
  if (valueAt(manifest, ['spec', 'suspend']) === true)
    return applyMergePatch(manifest, { spec: { suspend: false } }) as Manifest;
  if (valueAt(manifest, ['spec', 'runPolicy', 'suspend']) !== true) return undefined;
  return applyMergePatch(manifest, { spec: { runPolicy: { suspend: false } } }) as Manifest;
}

/** Each workload is planned alone, so that files which are alternatives do not collide, unless it waits for another. */
export function outcomes(
  planners: Planners,
  all: readonly Manifest[],
  around: readonly Manifest[],
  maxPods: number,
): (manifest: Manifest) => Outcome {
  let together: Settled | undefined;
  const outcomeOf = (manifest: Manifest): Outcome => {
    const alone = settled([...around, manifest], planners, maxPods);
    let outcome = outcomeIn(alone, manifest, planners);
    const [first] = outcome.causes;
    const wakeAt = alone.simulation.nextWake();
    if (outcome.objects.length === 0 && !first?.cause.stuck && wakeAt) {
      // One that runs on a schedule is shown at its first run.
      alone.simulation.now = wakeAt;
      alone.settle();
      outcome = outcomeIn(alone, manifest, planners);
    }
    if (
      outcome.objects.length > 0 ||
      !first ||
      isRefusal(first.cause) ||
      all.length < 2 ||
      !all.includes(manifest)
    )
      return outcome;
    together ??= settled([...around, ...all], planners, maxPods);
    return outcomeIn(together, manifest, planners);
  };
  return (manifest) => {
    // Kueue resumes a workload when it admits it.
    const admitted = labelOf(manifest, QUEUE_LABEL) && resumed(manifest);
    const outcome = outcomeOf(manifest);
    return admitted ? { ...outcome, pods: outcomeOf(admitted).pods } : outcome;
  };
}
