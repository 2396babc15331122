// One worker group: first the pods to delete (named in the spec, failed, surplus, outdated), then those to create.
import { pods } from '../../../../api/core-kinds.ts';
import { labelOf, type Labels, type Pod } from '../../../../api/objects.ts';
import type { Placement } from '../../../../common/gang/placement.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { nextToReplace } from '../../../../common/replicas.ts';
import { type Action, annotate, keep, remove } from '../../../../plan/actions.ts';
import { creationEvents, deletionEvents, GROUP_LABEL } from '../../names.ts';
import type { WorkerGroup } from '../api/index.ts';
import { workerTemplate } from '../build/templates.ts';
import { TEMPLATE_HASH_ANNOTATION } from '../names.ts';
import type { Validated } from '../observe.ts';
import { hasNoHash, isOutdated } from '../revisions.ts';
import { maxUnavailable, wantedPods } from '../spec.ts';
import { nextBackoff, planFailedPods } from './failed-pods.ts';
import {
  assignToReplicas,
  inDeletionOrder,
  missingHosts,
  newReplicas,
  type Replica,
  replicaLabels,
  replicasOf,
  unusedIndexes,
} from './replicas.ts';
import type { GroupPlan } from './running.ts';

const CREATED = creationEvents('WorkerPod');
const DELETED = deletionEvents('WorkerPod');

/** Multi-host replicas are named while planning, so one plan begins only so many. */
const MAX_REPLICAS_BEGUN = 512;
/** Enough to find out whether a refusal still stands. */
const REPLICAS_TRIED_WHILE_REFUSED = 8;

/** One worker group, with what its plan works from. */
interface Group extends WorkerGroup {
  hash: string;
  /** Pods in a replica. Without indexing, the hosts of a multi-host group are replicas of their own. */
  hosts: number;
  /** Replicas. */
  wanted: number;
  placement: Placement;
}

const removeWorker = (pod: Pod): Action => remove(pods, pod, DELETED);
const namesOf = (replicas: readonly Replica[]) => new Set(replicas.map(({ name = '' }) => name));

/** Ray's autoscaler names the pods to remove, so an autoscaled group never picks its own. */
function withoutSurplus(replicas: Replica[], group: Group, { cluster, settings }: Validated): Replica[] {
  const autoscaled = cluster.spec.enableInTreeAutoscaling && !settings.randomPodDelete;
  if (autoscaled || replicas.length <= group.wanted) return replicas;
  return inDeletionOrder(replicas, group.hosts).slice(replicas.length - group.wanted);
}

/** Leaves out the outdated replicas that a rollout replaces next. */
function withoutRolled(replicas: Replica[], group: Group, { cluster, settings }: Validated): Replica[] {
  const wanted = Math.max(group.wanted, replicas.length);
  const bound = maxUnavailable(cluster, wanted, settings);
  const hasOutdated = (replica: Replica) => replica.pods.some((pod) => isOutdated(pod, group.hash));
  if (bound === undefined || !replicas.some(hasOutdated)) return replicas;
  const judge = (replica: Replica) => ({
    outdated: hasOutdated(replica),
    available: replica.pods.length === group.hosts && replica.pods.every(isReady),
  });
  const ordered = inDeletionOrder(replicas, group.hosts);
  const rolled = new Set(nextToReplace(ordered, { wanted, maxUnavailable: bound }, judge));
  return replicas.filter((replica) => !rolled.has(replica));
}

/** One pod for each set of labels. The template is built once, and only when the first pod is asked for. */
function* create(labelSets: Iterable<Labels>, group: Group, observed: Validated): Iterable<Action> {
  const { cluster, settings, service } = observed;
  const template = workerTemplate(cluster, group, settings, service?.metadata.name);
  const { metadata, spec } = group.placement.template(group.groupName, template);
  const annotations = { ...metadata.annotations, [TEMPLATE_HASH_ANNOTATION]: group.hash };
  for (const own of labelSets) {
    const labels = { ...metadata.labels, ...own };
    yield keep(pods, { metadata: { ...metadata, labels, annotations }, spec }, CREATED);
  }
}

function* singleHostLabels(count: number, staying: readonly Replica[], indexed: boolean): Iterable<Labels> {
  const indexes = unusedIndexes(staying);
  for (let made = 0; made < count; made++)
    yield indexed ? replicaLabels({ index: indexes.next().value }) : {};
}

function* multiHostLabels(forming: readonly Replica[], hosts: number): Iterable<Labels> {
  for (const replica of forming)
    for (const host of missingHosts(replica, hosts)) yield replicaLabels(replica, host);
}

/** Creates `missing` replicas, and the rest of the pods of those that were begun. */
function planCreations(staying: Replica[], missing: number, group: Group, observed: Validated) {
  const { seen, settings } = observed;
  const { groupName, hosts } = group;
  const isRefused = seen.refusals.some(
    ({ action }) => action.type === 'keep' && labelOf(action.draft, GROUP_LABEL) === groupName,
  );
  const count = Math.min(missing, isRefused ? REPLICAS_TRIED_WHILE_REFUSED : Infinity);
  if (hosts === 1) {
    const labels = singleHostLabels(count, staying, settings.gates.RayMultiHostIndexing);
    return count > 0 ? { creations: create(labels, group, observed) } : {};
  }
  const fresh = newReplicas(groupName, staying, seen);
  const forming = [
    ...staying.filter((replica) => replica.pods.length < hosts),
    ...Array.from({ length: Math.min(count, MAX_REPLICAS_BEGUN) }, () => fresh.next().value),
  ];
  if (forming.length === 0) return {};
  return { creations: create(multiHostLabels(forming, hosts), group, observed), forming: namesOf(forming) };
}

function planGroup(group: Group, observed: Validated): GroupPlan {
  const { groupName: name, template, hash, hosts, wanted } = group;
  const members = observed.children.workers.get(name) ?? [];
  const wasForming = observed.notes?.get(name)?.forming;
  const named = new Set(group.scaleStrategy?.workersToDelete);
  const unnamed = named.size > 0 ? members.filter((pod) => !named.has(pod.metadata.name)) : members;
  const failed = planFailedPods(unnamed, { name, hash, template }, observed);
  const { events, wakeAt } = failed;
  const mustGo = (pod: Pod) => named.has(pod.metadata.name) || failed.replaced.has(pod);

  const { replicas, unlabelled } = replicasOf(members, hosts);
  if (unlabelled.length > 0) {
    // Nothing else is decided until the replicas are known.
    const remaining = unlabelled.filter((pod) => !mustGo(pod));
    const fresh = newReplicas(name, replicas, observed.seen);
    const { patches, touched } = assignToReplicas(remaining, replicas, hosts, fresh);
    const changes = [...unlabelled.filter(mustGo).map(removeWorker), ...patches];
    const notes = { backoff: failed.backoff, forming: new Set([...(wasForming ?? []), ...namesOf(touched)]) };
    return { name, changes, pods: members, outdated: [], ready: false, events, notes };
  }

  const isIntact = ({ name = '', pods }: Replica) =>
    !pods.some(mustGo) && (pods.length === hosts || (pods.length < hosts && wasForming?.has(name)));
  const sized = withoutSurplus(replicas.filter(isIntact), group, observed);
  const staying = withoutRolled(sized, group, observed);
  // Most passes delete nothing, and then no list of the group's pods is copied.
  const kept = staying.length === members.length ? members : staying.flatMap((replica) => replica.pods);
  const stays = kept.length < members.length ? new Set(kept) : undefined;
  const deletions = stays ? members.filter((pod) => !stays.has(pod)).map(removeWorker) : [];
  const takeovers = kept
    .filter(hasNoHash)
    .map((pod) => annotate(pods, pod, { [TEMPLATE_HASH_ANNOTATION]: hash }));

  // An outdated replica gets its successor only once it is deleted, since the deletion may be refused.
  const { creations, forming } = planCreations(staying, wanted - sized.length, group, observed);
  const ready = !creations && staying.length >= wanted && !wakeAt && kept.every(isReady);
  const backoff = nextBackoff(failed, ready);
  return {
    name,
    changes: [...deletions, ...takeovers],
    creations,
    pods: kept,
    // Those that are being replaced count too, or the status would show the rollout as over too soon.
    outdated: (staying === sized ? kept : sized.flatMap((each) => each.pods)).filter((pod) =>
      isOutdated(pod, hash),
    ),
    ready,
    cause: backoff?.cause,
    events,
    wakeAt,
    notes: { backoff, forming },
  };
}

export function planWorkers(observed: Validated, placement: Placement): GroupPlan[] {
  const { cluster, hashes, settings } = observed;
  return (cluster.spec.workerGroupSpecs ?? []).map((spec, index) => {
    const hosts = settings.gates.RayMultiHostIndexing ? spec.numOfHosts : 1;
    const hash = hashes.workers[index] ?? '';
    return planGroup({ ...spec, hash, hosts, wanted: wantedPods(spec) / hosts, placement }, observed);
  });
}

/** For a cluster that can have no head, and is otherwise left as it is: a RayJob frees its workers this way. */
export function removeSuspendedWorkers({ cluster, children }: Validated): Action[] {
  const suspended = cluster.spec.workerGroupSpecs?.filter(({ suspend }) => suspend) ?? [];
  return suspended.flatMap(({ groupName }) => children.workers.get(groupName) ?? []).map(removeWorker);
}
