// Finds a ModelServing's children, and makes them match its groups.
import { controllerRevisions, pods, type Service, services } from '../../api/core-kinds.ts';
import { isOfKind, type Kind, resourceNameOf } from '../../api/kind.ts';
import {
  isOwnedBy,
  isTerminating,
  type KubeObject,
  labelOf,
  type Pod,
  type PodTemplate,
} from '../../api/objects.ts';
import type { Placement } from '../../common/gang/placement.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { changes, sameJson } from '../../lib/json.ts';
import { type Action, keep, patch, remove } from '../../plan/actions.ts';
import type { Seen } from '../../plan/seen.ts';
import { taskName } from './gangs.ts';
import { type Fleet, type Group, type Instance, isDoomed, podsOf, standing } from './groups.ts';
import { groupName, LABELS, podName } from './labels.ts';
import { podDraft, serviceDraft } from './members.ts';
import type { StoredRevision } from './revisions.ts';
import type { ModelServing } from './schema.ts';

export interface Children {
  pods: readonly Pod[];
  services: readonly Service[];
  revisions: readonly StoredRevision[];
  gangObjects: readonly { kind: Kind; object: KubeObject }[];
  /** Objects with this ModelServing's label and another owner, such as its deleted namesake. By kind and name. */
  leftovers: ReadonlyMap<string, KubeObject>;
}

export function gangKindsOf(schedulers: readonly GangScheduler[], seen: Seen): Kind[] {
  const byName = new Map(
    schedulers.flatMap(({ kinds }) => kinds).map((kind) => [resourceNameOf(kind), kind]),
  );
  return [...byName.values()].filter((kind) => seen.serves(kind));
}

export function findChildren(
  serving: ModelServing,
  schedulers: readonly GangScheduler[],
  seen: Seen,
): Children {
  const leftovers = new Map<string, KubeObject>();
  const owned = <T extends KubeObject>(kind: Kind<T>): T[] =>
    seen.list(kind, { label: LABELS.name, value: serving.metadata.name }).filter((object) => {
      if (isOwnedBy(object, serving.metadata)) return true;
      leftovers.set(`${kind.kind}/${object.metadata.name}`, object);
      return false;
    });
  const isKept = (kind: Kind, object: KubeObject) =>
    schedulers.some((scheduler) => scheduler.kinds.includes(kind) && (scheduler.isKept?.(object) ?? true));
  return {
    pods: owned(pods),
    services: owned(services),
    revisions: owned(controllerRevisions),
    gangObjects: gangKindsOf(schedulers, seen)
      .flatMap((kind) => owned(kind).map((object) => ({ kind, object })))
      .filter(({ kind, object }) => isKept(kind, object)),
    leftovers,
  };
}

/** The groups that stand, each with its gang. */
export type Placements = ReadonlyMap<Group, Placement>;

/** Deletes what is doomed, and whatever else no group accounts for. */
export function removals({ serving, groups }: Fleet, children: Children, scheduler: GangScheduler): Action[] {
  const gangNames = new Set(
    groups.filter((group) => !isDoomed(group)).map((group) => groupName(serving, group)),
  );
  const serviceNames = new Set(
    groups.flatMap((group) => standing(group).map((instance) => podName(serving, group, instance, 0))),
  );
  const isWanted = (object: KubeObject) =>
    gangNames.has(object.metadata.name) && scheduler.kinds.some((kind) => isOfKind(kind, object));
  return [
    ...children.gangObjects
      .filter(({ object }) => !isWanted(object))
      .map(({ kind, object }) => remove(kind, object)),
    ...groups
      .flatMap((group) => (isDoomed(group) ? group.instances : group.instances.filter(isDoomed)))
      .flatMap(podsOf)
      .map((pod) => remove(pods, pod)),
    ...children.services
      .filter(({ metadata }) => !serviceNames.has(metadata.name))
      .map((service) => remove(services, service)),
  ].filter(({ target }) => !isTerminating(target));
}

/** Leaves alone a PodGroup that is `foreign` or on its way out, so that neither holds up any pod. */
export function gangUpkeep(
  serving: ModelServing,
  placements: Placements,
  seen: Seen,
): { actions: Action[]; foreign: KubeObject[] } {
  const actions: Action[] = [];
  const foreign: KubeObject[] = [];
  for (const action of [...placements.values()].flatMap((placement) => placement.keep)) {
    const live = action.type === 'keep' ? seen.get(action.kind, action.draft.metadata.name ?? '') : undefined;
    if (live && !isOwnedBy(live, serving.metadata)) foreign.push(live);
    else if (!live || !isTerminating(live)) actions.push(action);
  }
  return { actions, foreign };
}

/** A pod that Kthena made may be in no PodGroup, or in one that the scheduler made for it. The gang counts on it. */
function enrolment(pod: Pod, task: string, placement: Placement): Action | undefined {
  const { metadata } = placement.template<PodTemplate>(task, { spec: pod.spec });
  return changes({ metadata }, pod) ? patch(pods, pod, { metadata }) : undefined;
}

/** Kthena lets a template overwrite this label. Its router pairs pods by it, so old pods must agree with new ones. */
function relabelling(pod: Pod, group: string): Action | undefined {
  const isWrong = (labelOf(pod, LABELS.group) ?? group) !== group;
  return isWrong ? patch(pods, pod, { metadata: { labels: { [LABELS.group]: group } } }) : undefined;
}

/** Workers find their entry pod through its Service, and before it is ready. */
function serviceUpkeep(fleet: Fleet, group: Group, instance: Instance): Action | undefined {
  const { service } = instance;
  const draft = serviceDraft(fleet, group, instance);
  const isRight =
    service?.spec?.publishNotReadyAddresses && sameJson(service.spec.selector, draft.spec?.selector);
  if (isRight || (service && isTerminating(service))) return undefined;
  return keep(services, draft, { owns: ['spec.selector', 'spec.publishNotReadyAddresses'] });
}

/** Group by group, so that when a quota or the cluster runs out, as many groups as can be are whole. */
export function* creations(
  fleet: Fleet,
  placements: Placements,
  { leftovers }: Children,
  scheduler: GangScheduler,
): Generator<Action> {
  for (const [group, placement] of placements) {
    for (const instance of standing(group)) {
      const { version } = instance;
      if (!version) continue;
      const isFree = (kind: Kind, index: number) =>
        !leftovers.has(`${kind.kind}/${podName(fleet.serving, group, instance, index)}`);
      for (let index = 0; index <= version.workerReplicas; index++) {
        const [pod, task] = [instance.pods.get(index), taskName(scheduler, instance, index)];
        if (!pod && isFree(pods, index)) {
          yield keep(
            pods,
            podDraft(fleet, { group, instance, version, index }, (draft) => placement.template(task, draft)),
          );
        } else if (pod) {
          const isGanged = placement.keep.length > 0 && pod.spec.schedulerName === scheduler.schedulerName;
          const repair =
            relabelling(pod, groupName(fleet.serving, group)) ??
            (isGanged && enrolment(pod, task, placement));
          if (repair) yield repair;
        }
      }
      const upkeep = version.workerTemplate && isFree(services, 0) && serviceUpkeep(fleet, group, instance);
      if (upkeep) yield upkeep;
    }
  }
}
