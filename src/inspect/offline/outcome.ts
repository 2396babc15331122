// What becomes of a manifest in a cluster with room for everything.
import type { Cause } from '../../model/cause.ts';
import type { Event } from '../../model/controller.ts';
import { pods } from '../../model/core-kinds.ts';
import { isObject } from '../../model/json.ts';
import { isOfKind } from '../../model/kind.ts';
import type { KubeObject, Pod } from '../../model/objects.ts';
import type { Document } from '../files/read.ts';
import { Lineage } from '../lineage.ts';
import type { Manifest } from '../memory-store.ts';
import { controllerFor, isWorkload, type Planners, titleOf } from '../planners.ts';
import { projection, settleWithPeers } from '../projection.ts';
import type { Simulation } from '../simulate.ts';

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
}

/** Whether the spec is wrong in itself, rather than naming something that the cluster may well have. */
export function isRefusal({ problems, reason }: Cause): boolean {
  return problems !== undefined && problems.length > 0 && !reason.endsWith('NotFound');
}

/** The other objects of the files that a planner may read, such as a Secret or a Node. */
export function surroundings(
  documents: readonly Document[],
  planners: Planners,
  namespace: string,
): Manifest[] {
  const read = planners.controllers.flatMap(({ uses }) => uses.map(({ kind }) => kind));
  return documents.flatMap(({ value }) => {
    const kind = read.find((each) => each.kind !== pods.kind && isOfKind(each, value));
    const { metadata, stringData, data } = value;
    if (!kind || isWorkload(planners, value) || !isObject(metadata) || typeof metadata.name !== 'string')
      return [];
    const scope = kind.clusterScoped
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

/** On a cluster that has every add-on that a manifest asks for, and is not OpenShift. */
function settled(manifests: readonly Manifest[], planners: Planners, maxPods: number): Simulation {
  const simulation = projection(planners, {
    maxPods,
    serves: ({ group }) => !group.endsWith('.openshift.io'),
  });
  for (const manifest of manifests) simulation.apply(manifest);
  settleWithPeers(simulation);
  return simulation;
}

function outcomeIn(simulation: Simulation, manifest: Manifest, planners: Planners): Outcome {
  const { store, writes, events } = simulation;
  const root = store.find(manifest);
  if (!root) return { objects: [], pods: [], causes: [], warnings: [], managed: true };
  const family = new Lineage(store.all()).descendantsOf(root);
  const current = new Map(family.map((object) => [object.metadata.uid, object]));
  const workloads = [root, ...family.filter((object) => isWorkload(planners, object))];
  const titles = new Set(workloads.map(titleOf));
  return {
    objects: writes.flatMap(({ verb, object }) => {
      const last = verb === 'create' && current.get(object.metadata.uid);
      return last ? [asWritten(object, last)] : [];
    }),
    pods: family.filter((object) => isOfKind(pods, object)),
    causes: workloads.flatMap((workload) => {
      const cause = simulation.causeOf(workload);
      return cause ? [{ cause, of: workload === root ? undefined : titleOf(workload) }] : [];
    }),
    warnings: events.filter(({ type, about }) => type === 'Warning' && titles.has(about)),
    managed: controllerFor(planners, root)?.manages?.(root) !== false,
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

/** Each workload is planned alone, so that files which are alternatives do not collide, unless it waits for another. */
export function outcomes(
  planners: Planners,
  all: readonly Manifest[],
  around: readonly Manifest[],
  maxPods: number,
): (manifest: Manifest) => Outcome {
  let together: Simulation | undefined;
  return (manifest) => {
    const alone = settled([...around, manifest], planners, maxPods);
    let outcome = outcomeIn(alone, manifest, planners);
    const [first] = outcome.causes;
    const wakeAt = alone.nextWake();
    if (outcome.objects.length === 0 && !first?.cause.stuck && wakeAt) {
      // One that runs on a schedule is shown at its first run.
      alone.now = wakeAt;
      settleWithPeers(alone);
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
}
