// Makes the pods, Services and PodGroups match the groups.
import { pods, services } from '../../../api/core-kinds.ts';
import { isOfKind, type Kind } from '../../../api/kind.ts';
import { isTerminating, type KubeObject, labelOf, type Pod, type PodTemplate } from '../../../api/objects.ts';
import type { Placement } from '../../../common/gang/placement.ts';
import { changes, sameJson } from '../../../lib/json.ts';
import { type Action, keep, patch, remove } from '../../../plan/actions.ts';
import { podDraft, serviceDraft } from '../build.ts';
import { activeInstances, isDeleting, podsOf } from '../groups.ts';
import { groupName, groupOf, LABELS, podName } from '../names.ts';
import type { Validated } from '../observe.ts';
import { type Placements, taskName } from './gangs.ts';

/** Deletes what is marked for deletion, and whatever else no group accounts for. */
export function removals({ serving, groups, children, scheduler }: Validated): Action[] {
  const ordinals = new Set(groups.filter((group) => !isDeleting(group)).map(({ ordinal }) => ordinal));
  const serviceNames = new Set(
    groups.flatMap((group) => activeInstances(group).map((instance) => podName(serving, group, instance, 0))),
  );
  const isWanted = (object: KubeObject) =>
    ordinals.has(groupOf(serving, object) ?? -1) && scheduler.kinds.some((kind) => isOfKind(kind, object));
  return [
    ...children.gangObjects
      .filter(({ object }) => !isWanted(object))
      .map(({ kind, object }) => remove(kind, object)),
    ...groups
      .flatMap((group) => (isDeleting(group) ? group.instances : group.instances.filter(isDeleting)))
      .flatMap(podsOf)
      .map((pod) => remove(pods, pod)),
    ...children.services
      .filter(({ metadata }) => !serviceNames.has(metadata.name))
      .map((service) => remove(services, service)),
  ].filter(({ target }) => !isTerminating(target));
}

/** A pod that Kthena made may be in no PodGroup, or in one that the scheduler made for it. The gang's size includes it. */
function joinGang(pod: Pod, task: string, placement: Placement): Action | undefined {
  const { metadata } = placement.template<PodTemplate>(task, { spec: pod.spec });
  return changes({ metadata }, pod) ? patch(pods, pod, { metadata }) : undefined;
}

/** Kthena lets a template overwrite this label. Its router pairs pods by it, so old pods must agree with new ones. */
function relabel(pod: Pod, group: string): Action | undefined {
  const isWrong = (labelOf(pod, LABELS.group) ?? group) !== group;
  return isWrong ? patch(pods, pod, { metadata: { labels: { [LABELS.group]: group } } }) : undefined;
}

/** Group by group, so that when a quota or the cluster runs out, as many groups as possible are whole. */
export function* creations(observed: Validated, placements: Placements): Generator<Action> {
  const { serving, children, scheduler } = observed;
  for (const [group, placement] of placements) {
    for (const instance of activeInstances(group)) {
      const { version, service } = instance;
      if (!version) continue;
      const isFree = (kind: Kind, index: number) =>
        !children.leftovers.has(`${kind.kind}/${podName(serving, group, instance, index)}`);
      for (let index = 0; index <= version.workerReplicas; index++) {
        const [pod, task] = [instance.pods.get(index), taskName(scheduler, instance, index)];
        if (pod) {
          const isGanged = placement.keep.length > 0 && pod.spec.schedulerName === scheduler.schedulerName;
          const repair =
            relabel(pod, groupName(serving, group)) ?? (isGanged && joinGang(pod, task, placement));
          if (repair) yield repair;
        } else if (isFree(pods, index)) {
          const inGang = (draft: PodTemplate) => placement.template(task, draft);
          yield keep(pods, podDraft(observed, { group, instance, version, index }, inGang));
        }
      }
      if (!version.workerTemplate || !isFree(services, 0) || (service && isTerminating(service))) continue;
      const draft = serviceDraft(observed, group, instance);
      if (!service?.spec?.publishNotReadyAddresses || !sameJson(service.spec.selector, draft.spec?.selector))
        yield keep(services, draft, { owns: ['spec.selector', 'spec.publishNotReadyAddresses'] });
    }
  }
}
