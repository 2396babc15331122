// A worker's revision is `<hash of the pool's worker config>-<hash of the workload's spec>`, in its hash label.
// TensorFusion's labels have no such parts, so the workload notes which revision each stood for when it was first seen.
import { pods } from '../../../api/core-kinds.ts';
import { specHash } from '../../../api/hash.ts';
import { generatedName } from '../../../api/names.ts';
import {
  annotationOf,
  controllerOf,
  isOwnerless,
  isTerminating,
  type KubeObject,
  labelOf,
  type Pod,
} from '../../../api/objects.ts';
import { stringMap } from '../../../api/schema.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { sortedBy } from '../../../common/replicas.ts';
import { memoize, memoizeBy } from '../../../lib/memoize.ts';
import { adopt, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { COMPONENT, ENABLED, HASH, WORKLOAD } from '../names.ts';
import { admissionOf, hasConfig, presumedBatch, type RolloutState } from '../rollout-state.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { type Connection, connections, type Workload, type WorkloadSpec } from './api.ts';

export const inheritedRevisions = jsonAnnotation('muster.dev/adopted-workers', stringMap());

interface Children {
  /** Of its remote-mode clients. */
  connections: readonly Connection[];
  /** Those that are not terminating. Each belongs to the workload or, if dedicated, to one of its connections. */
  workers: readonly Pod[];
  /** Clients that hold a share themselves. */
  localClients: readonly Pod[];
}

export interface Observed extends Children {
  workload: Workload;
  /** Without `replicas`, there is a worker for each connection. */
  dedicated: boolean;
  wanted: number;
  /** Undefined for a pod of TensorFusion's that is seen for the first time. */
  revisionOf: (pod: Pod) => string | undefined;
  settings: GpuPoolSettings;
  seen: Seen;
}

/** On a worker whose hash label has been made TensorFusion's: what that label was. */
export const REVISION = 'muster.dev/worker-revision';

export const hashLabel = (pod: Pod): string => annotationOf(pod, REVISION) ?? labelOf(pod, HASH) ?? '';
const isRevision = (label: string) => label.includes('-');
export const isInherited = (pod: Pod): boolean => !isRevision(hashLabel(pod));
export const configOf = (revision: string | undefined): string | undefined => revision?.split('-')[0];

/** Of the stored fields that go into a worker, so that scaling restarts none. */
export const workerSpecHash = ({ spec }: Workload): string => hashOfSpec(spec ?? {});

const hashOfSpec = memoize(({ poolName, resources, qos, gpuModel, gpuCount, nodeAffinity }: WorkloadSpec) =>
  specHash({ poolName, resources, qos, gpuModel, gpuCount, nodeAffinity }),
);

/** The revision that Muster last gave it. The status keeps it when `kubectl replace` drops the annotations. */
function lastRevision({ status }: Workload): string | undefined {
  return isRevision(status?.podTemplateHash ?? '') ? status?.podTemplateHash : undefined;
}

/** A pool's pass asks for those of all its workloads, of which few have changed. */
const childrenAmong = memoizeBy(
  (lists) => lists,
  ([{ metadata }, named, labelled]: readonly [Workload, readonly Connection[], readonly Pod[]]): Children => {
    const isBeside = (object: KubeObject) => object.metadata.namespace === metadata.namespace;
    const served = named.filter((each) => isBeside(each) && !isTerminating(each));
    const owners = new Set([metadata.uid, ...served.map((each) => each.metadata.uid)]);
    return {
      connections: served,
      workers: labelled.filter((pod) => owners.has(controllerOf(pod)?.uid ?? '') && !isTerminating(pod)),
      localClients: labelled.filter((pod) => labelOf(pod, ENABLED) && isBeside(pod)),
    };
  },
);

export function observe(workload: Workload, seen: Seen, settings: GpuPoolSettings): Observed {
  const { metadata, spec } = workload;
  const byName = { label: WORKLOAD, value: metadata.name };
  const children = childrenAmong([workload, seen.list(connections, byName), seen.list(pods, byName)]);
  const inherited = new Map(Object.entries(inheritedRevisions.read(workload) ?? {}));
  return {
    workload,
    ...children,
    dedicated: spec?.replicas == null,
    wanted: spec?.replicas ?? children.connections.length,
    revisionOf: (pod) =>
      isRevision(hashLabel(pod)) ? hashLabel(pod) : (inherited.get(hashLabel(pod)) ?? lastRevision(workload)),
    settings,
    seen,
  };
}

/** Undefined for a workload that is new to Muster or to the pool. */
export function admissionOfWorkload({ workload, workers }: Observed, state: RolloutState) {
  const stored = admissionOf(workload);
  if (stored) return stored;
  // The status may be behind the pods, or gone with the workload that first had them.
  const hasTarget = workers.some((pod) => configOf(hashLabel(pod)) === state.target);
  const hash = hasTarget ? state.target : configOf(lastRevision(workload));
  return hasConfig(state, hash) ? { hash, batch: presumedBatch(hash, state) } : undefined;
}

/** The annotation that gives TensorFusion's workers their revisions. Those not seen before get `current`. */
export function noteInherited({ workers, revisionOf }: Observed, current: string) {
  const inherited = workers.filter(isInherited);
  if (inherited.length === 0) return { [inheritedRevisions.key]: null };
  const entries = inherited.map((pod) => [hashLabel(pod), revisionOf(pod) ?? current] as const);
  return inheritedRevisions.write(Object.fromEntries(sortedBy(entries, ([label]) => [label])));
}

/** A local-mode client has a worker's labels too. A dedicated worker has its connection's name. */
export function orphans({ workload, connections: served, seen }: Observed): Patch[] {
  const { name } = workload.metadata;
  const prefix = generatedName(`${name}-tf-worker-`, '');
  const byName = new Map(served.map((each) => [each.metadata.name, each]));
  return seen
    .list(pods, { label: WORKLOAD, value: name })
    .filter((pod) => isOwnerless(pod) && labelOf(pod, COMPONENT) === 'worker' && !labelOf(pod, ENABLED))
    .flatMap((pod) => {
      const owner = byName.get(pod.metadata.name) ?? (pod.metadata.name.startsWith(prefix) && workload);
      return owner ? adopt(pods, [pod], owner) : [];
    });
}
