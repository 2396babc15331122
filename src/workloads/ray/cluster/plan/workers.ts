// One worker group: first what goes (named, dead, surplus, rolled), then what is missing.
import { pods } from '../../../../api/core-kinds.ts';
import { labelOf, type Labels, type Pod } from '../../../../api/objects.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { nextToReplace } from '../../../../common/replicas.ts';
import { type Action, annotate, keep, remove } from '../../../../plan/actions.ts';
import { creationEvents, deletionEvents, GROUP_LABEL } from '../../names.ts';
import type { WorkerGroup } from '../api/index.ts';
import { workerTemplate } from '../build/templates.ts';
import type { GroupNotes, GroupPlan, Validated } from '../observe.ts';
import { isOutdated, isUnstamped, TEMPLATE_HASH_ANNOTATION } from '../revisions.ts';
import { maxUnavailable, rayContainer, wantedPods } from '../spec.ts';
import { bury, isDead, recovered } from './failed-pods.ts';
import {
  adoptions,
  freeIndexes,
  leastValuableFirst,
  missingHosts,
  multiHostReplicas,
  newReplicas,
  type Replica,
  replicaLabels,
  singleHostReplicas,
} from './replicas.ts';

const CREATED = creationEvents('WorkerPod');
const DELETED = deletionEvents('WorkerPod');

/** Multi-host replicas are named while planning, so one plan begins only so many. */
const MAX_REPLICAS_BEGUN = 512;
/** Enough to find out whether a refusal still stands. */
const REPLICAS_TRIED_WHILE_REFUSED = 8;

interface Shape {
  group: WorkerGroup;
  hash: string;
  /** Pods in a replica. Without indexing, the hosts of a multi-host group are replicas of their own. */
  hosts: number;
  /** Replicas. */
  wanted: number;
}

const removeWorker = (pod: Pod): Action => remove(pods, pod, DELETED);

/** Ray's autoscaler names the pods to remove, so an autoscaled group never picks its own. */
function withoutSurplus(
  replicas: Replica[],
  { hosts, wanted }: Shape,
  { cluster, settings }: Validated,
): Replica[] {
  const autoscaled = cluster.spec.enableInTreeAutoscaling && !settings.randomPodDelete;
  if (autoscaled || replicas.length <= wanted) return replicas;
  return leastValuableFirst(replicas, hosts).slice(replicas.length - wanted);
}

function withoutRolled(replicas: Replica[], shape: Shape, { cluster, settings }: Validated): Replica[] {
  const wanted = Math.max(shape.wanted, replicas.length);
  const bound = maxUnavailable(cluster, wanted, settings);
  const isBehind = (replica: Replica) => replica.pods.some((pod) => isOutdated(pod, shape.hash));
  if (bound === undefined || !replicas.some(isBehind)) return replicas;
  const targets = leastValuableFirst(replicas, shape.hosts).map((replica) => ({
    replica,
    outdated: isBehind(replica),
    available: replica.pods.length === shape.hosts && replica.pods.every(isReady),
  }));
  const rolled = new Set(
    nextToReplace(targets, { wanted, maxUnavailable: bound }).map(({ replica }) => replica),
  );
  return replicas.filter((replica) => !rolled.has(replica));
}

/** The template is built once, and only when the first pod is asked for. */
function* create(each: Iterable<Labels>, { group, hash }: Shape, situation: Validated): Iterable<Action> {
  const { cluster, settings, service, placement } = situation;
  const template = workerTemplate(cluster, group, settings, service?.metadata.name);
  const { metadata, spec } = placement.template(group.groupName, template);
  const annotations = { ...metadata.annotations, [TEMPLATE_HASH_ANNOTATION]: hash };
  for (const own of each) {
    yield keep(
      pods,
      { metadata: { ...metadata, labels: { ...metadata.labels, ...own }, annotations }, spec },
      CREATED,
    );
  }
}

function* singleHostLabels(count: number, staying: readonly Replica[], indexed: boolean): Iterable<Labels> {
  const indexes = freeIndexes(staying);
  for (let made = 0; made < count; made++)
    yield indexed ? replicaLabels({ index: indexes.next().value }) : {};
}

function* multiHostLabels(forming: readonly Replica[], hosts: number): Iterable<Labels> {
  for (const replica of forming)
    for (const host of missingHosts(replica, hosts)) yield replicaLabels(replica, host);
}

const namesOf = (replicas: readonly Replica[]) => new Set(replicas.map(({ name = '' }) => name));

/** Makes `missing` replicas, and the rest of those that were begun. */
function shortfall(
  staying: Replica[],
  missing: number,
  shape: Shape,
  situation: Validated,
): Pick<GroupPlan, 'creations'> & GroupNotes {
  const { seen, settings } = situation;
  const { group, hosts } = shape;
  const isRefused = seen.refusals.some(
    ({ action }) => action.type === 'keep' && labelOf(action.draft, GROUP_LABEL) === group.groupName,
  );
  const count = Math.min(missing, isRefused ? REPLICAS_TRIED_WHILE_REFUSED : Infinity);
  if (hosts === 1) {
    const labels = singleHostLabels(count, staying, settings.gates.RayMultiHostIndexing);
    return count > 0 ? { creations: create(labels, shape, situation) } : {};
  }
  const fresh = newReplicas(group.groupName, staying, seen);
  const forming = [
    ...staying.filter((replica) => replica.pods.length < hosts),
    ...Array.from({ length: Math.min(count, MAX_REPLICAS_BEGUN) }, () => fresh.next().value),
  ];
  if (forming.length === 0) return {};
  return { creations: create(multiHostLabels(forming, hosts), shape, situation), forming: namesOf(forming) };
}

export function planWorkers(
  group: WorkerGroup,
  hash: string,
  situation: Validated,
  notes: GroupNotes = {},
): GroupPlan {
  const { seen, settings, census } = situation;
  const name = group.groupName;
  const hosts = settings.gates.RayMultiHostIndexing ? group.numOfHosts : 1;
  const shape = { group, hash, hosts, wanted: wantedPods(group) / hosts };
  const members = census.workers.get(name) ?? [];

  const container = rayContainer(group.template).name;
  const named = new Set(group.scaleStrategy?.workersToDelete);
  const isNamed = (pod: Pod) => named.has(pod.metadata.name);
  const dead = members.filter((pod) => isDead(pod, container) && !isNamed(pod));
  const { held, streak, cause, events, wakeAt } = bury(dead, { container, hash }, notes.streak, seen.now);
  const goes = (pod: Pod) => isNamed(pod) || (isDead(pod, container) && !held.has(pod));

  const { replicas, loose } =
    hosts > 1 ? multiHostReplicas(members) : { replicas: singleHostReplicas(members), loose: [] };
  if (loose.length > 0) {
    // Nothing else is decided until the replicas are known.
    const fresh = newReplicas(name, replicas, seen);
    const { patches, touched } = adoptions(
      loose.filter((pod) => !goes(pod)),
      replicas,
      hosts,
      fresh,
    );
    const changes = [...loose.filter(goes).map(removeWorker), ...patches];
    const forming = new Set([...(notes.forming ?? []), ...namesOf(touched)]);
    return { name, changes, pods: members, outdated: [], ready: false, events, notes: { streak, forming } };
  }

  const isSound = ({ name = '', pods }: Replica) =>
    !pods.some(goes) && (pods.length === hosts || (pods.length < hosts && notes.forming?.has(name)));
  const sized = withoutSurplus(replicas.filter(isSound), shape, situation);
  const staying = withoutRolled(sized, shape, situation);
  const kept = staying.length === members.length ? members : staying.flatMap((replica) => replica.pods);
  const stays = kept.length < members.length ? new Set(kept) : undefined;
  const deletions = stays ? members.filter((pod) => !stays.has(pod)).map(removeWorker) : [];
  const stamps = kept
    .filter(isUnstamped)
    .map((pod) => annotate(pods, pod, { [TEMPLATE_HASH_ANNOTATION]: hash }));

  // A rolled replica gets its successor only once it is deleted, since that may be refused.
  const { creations, forming } = shortfall(staying, shape.wanted - sized.length, shape, situation);
  const ready = !creations && staying.length >= shape.wanted && held.size === 0 && kept.every(isReady);
  return {
    name,
    changes: [...deletions, ...stamps],
    creations,
    pods: kept,
    outdated: kept.filter((pod) => isOutdated(pod, hash)),
    ready,
    cause: ready ? undefined : cause,
    events,
    wakeAt,
    notes: { streak: ready ? recovered(streak) : streak, forming },
  };
}

/** For a cluster that can have no head, and is otherwise left as it is: a RayJob frees its workers this way. */
export function removeSuspendedWorkers({ cluster, census }: Validated): Action[] {
  const suspended = cluster.spec.workerGroupSpecs?.filter(({ suspend }) => suspend) ?? [];
  return suspended.flatMap(({ groupName }) => census.workers.get(groupName) ?? []).map(removeWorker);
}
