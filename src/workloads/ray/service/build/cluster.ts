// Makes a service's cluster, and applies to a running one the edits that need no new cluster.
import { annotationOf, type Labels, LAST_APPLIED } from '../../../../api/objects.ts';
import { annotationsForChild } from '../../../../common/annotations.ts';
import { MIN_AVAILABLE } from '../../../../common/drains/settings.ts';
import { CHANGE_CAUSE, HISTORY_LIMIT, PAUSED } from '../../../../common/rollout/settings.ts';
import { sameJson } from '../../../../lib/json.ts';
import { type Action, keep, patch } from '../../../../plan/actions.ts';
import { MAX_INT32, type RayCluster, rayClusters, type StoredClusterSpec } from '../../cluster/api/index.ts';
import { defaultPorts } from '../../cluster/build/services.ts';
import { rayContainer, SERVE_PORT } from '../../cluster/spec.ts';
import {
  creationEvents,
  OPERATOR_VERSION,
  originLabels,
  updateEvents,
  VERSION_ANNOTATION,
} from '../../names.ts';
import type { RayService } from '../api.ts';
import { AUTO_ROLLBACK, ROLLED_BACK } from '../auto-rollback.ts';
import { boundsOf, hashOf, matchOf, type Revision, REVISION, revisionFor } from '../revisions.ts';
import { httpPort, readServeConfig } from '../serve-config.ts';

const HASH_ANNOTATION = 'ray.io/hash-without-replicas-and-workers-to-delete';
const GROUP_COUNT_ANNOTATION = 'ray.io/num-worker-groups';

/** With the first, kubectl would think that it had applied the cluster. The rest are about the service itself. */
const NOT_INHERITED = [
  LAST_APPLIED,
  PAUSED,
  CHANGE_CAUSE,
  HISTORY_LIMIT,
  AUTO_ROLLBACK,
  ROLLED_BACK.key,
  MIN_AVAILABLE,
];

export function inheritedMetadata(service: RayService): { labels: Labels; annotations: Labels } {
  const annotations = annotationsForChild(service.metadata, NOT_INHERITED);
  return { labels: { ...service.metadata.labels, ...originLabels(service) }, annotations };
}

function upstreamAnnotations(revision: Revision): Labels {
  return {
    [HASH_ANNOTATION]: hashOf(revision),
    [GROUP_COUNT_ANNOTATION]: String(revision.groups.length),
    [VERSION_ANNOTATION]: OPERATOR_VERSION,
  };
}

/** Two clusters cannot share a named Service. A port that only the Serve config gives is declared, for Services and probes. */
function headOf({ spec }: RayService): StoredClusterSpec['headGroupSpec'] {
  const head = structuredClone(spec.rayClusterConfig.headGroupSpec);
  delete head.headService?.metadata?.name;
  const ray = rayContainer(head.template);
  const serve = httpPort(readServeConfig(spec).config);
  if (serve !== SERVE_PORT && !ray.ports?.length)
    ray.ports = defaultPorts(head, serve).map(({ name, port }) => ({ name, containerPort: port }));
  return head;
}

/** A `small` cluster leaves it to the autoscaler to add workers as Serve's capacity grows. */
export function createCluster(service: RayService, name: string, small: boolean): Action {
  const stored = service.spec.rayClusterConfig;
  const revision = revisionFor(stored);
  const { labels, annotations } = inheritedMetadata(service);
  Object.assign(annotations, upstreamAnnotations(revision), REVISION.write(revision));
  const groups = stored.workerGroupSpecs?.map((group) => (small ? { ...group, replicas: undefined } : group));
  const spec = { ...stored, headGroupSpec: headOf(service), workerGroupSpecs: groups };
  return keep(rayClusters, { metadata: { name, labels, annotations }, spec }, creationEvents('RayCluster'));
}

function withNewGroups(has: Revision, wanted: Revision): Revision {
  const isNew = (field: string) => Number(/^workerGroupSpecs\[(\d+)]/.exec(field)?.[1]) >= has.groups.length;
  const added = Object.entries(wanted.deferred).filter(([field]) => isNew(field));
  return { ...has, groups: wanted.groups, deferred: { ...has.deferred, ...Object.fromEntries(added) } };
}

/** Adds new groups and applies edited bounds. All else stays as the autoscaler, or anybody, left it. */
export function updateCluster(service: RayService, cluster: RayCluster): Action[] {
  const has = REVISION.read(cluster);
  if (!has) return [];
  const stored = service.spec.rayClusterConfig;
  const wanted = revisionFor(stored);
  const grown = matchOf(cluster, wanted) === 'grown';
  const revision = { ...(grown ? withNewGroups(has, wanted) : has), bounds: wanted.bounds };
  if (sameJson(revision, has)) return [];

  const groups = stored.workerGroupSpecs ?? [];
  const live = cluster.spec.workerGroupSpecs ?? [];
  const rebounded = live.map((group) => {
    const edited = groups.find(({ groupName }) => groupName === group.groupName);
    if (!edited || boundsOf(edited) === has.bounds[group.groupName]) return group;
    return { ...group, minReplicas: edited.minReplicas ?? 0, maxReplicas: edited.maxReplicas ?? MAX_INT32 };
  });
  const added = (grown ? groups.slice(has.groups.length) : []).filter(
    ({ groupName }) => !live.some((group) => group.groupName === groupName),
  );
  // KubeRay's own annotations stay, so that it can take the cluster back.
  const isOurs = annotationOf(cluster, VERSION_ANNOTATION) === OPERATOR_VERSION;
  const annotations = { ...(isOurs && upstreamAnnotations(revision)), ...REVISION.write(revision) };
  const changes = { metadata: { annotations }, spec: { workerGroupSpecs: [...rebounded, ...added] } };
  return [patch(rayClusters, cluster, changes, { atVersion: true, ...updateEvents('RayCluster') })];
}
