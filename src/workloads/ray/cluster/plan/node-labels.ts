// Gives each scheduled worker of a group with `labelRefs` the labels that it waits for.
import { nodes, pods } from '../../../../api/core-kinds.ts';
import { annotationOf, labelOf, type Pod } from '../../../../api/objects.ts';
import { ifAllowed } from '../../../../lib/user-error.ts';
import { type Action, annotate } from '../../../../plan/actions.ts';
import { aboutOf, type Cause, stuck } from '../../../../plan/cause.ts';
import { labelKeys, NODE_LABELS_CONTAINER } from '../build/node-labels.ts';
import { NODE_LABELS_ANNOTATION } from '../names.ts';
import type { Validated } from '../observe.ts';
import type { Extra } from './dependents.ts';

const NOT_DELIVERED = 'FailedToDeliverNodeLabels';

function isWaiting(pod: Pod): boolean {
  const waits = pod.spec.initContainers?.some(({ name }) => name === NODE_LABELS_CONTAINER) ?? false;
  return waits && annotationOf(pod, NODE_LABELS_ANNOTATION) === undefined;
}

/** A pod whose group has since lost its `labelRefs` gets an empty set, and so starts. */
export function planNodeLabels({ cluster, children, seen }: Validated): Extra {
  const optional: Action[] = [];
  let cause: Cause | undefined;
  for (const group of cluster.spec.workerGroupSpecs ?? []) {
    const keys = labelKeys(group);
    for (const pod of children.workers.get(group.groupName) ?? []) {
      const { nodeName } = pod.spec;
      if (!nodeName || !isWaiting(pod)) continue;
      const node = keys.length > 0 ? ifAllowed(() => seen.lookUp(nodes, nodeName)) : undefined;
      const valueOf = (key: string) => node && labelOf(node, key);
      const missing = keys.find(({ onNode }) => valueOf(onNode) === undefined)?.onNode;
      if (missing === undefined) {
        const labels = Object.fromEntries(keys.map(({ onNode, inRay }) => [inRay, valueOf(onNode)]));
        optional.push(annotate(pods, pod, { [NODE_LABELS_ANNOTATION]: JSON.stringify(labels) }));
        continue;
      }
      const [why, next] = node
        ? ['has no such label', 'Label the Node, or require the label with node affinity and delete the pod.']
        : ['cannot be read', 'Check that the Node exists, and that the operator may get nodes.'];
      const message = `pod ${pod.metadata.name} waits for the label ${missing}, and its Node ${nodeName} ${why}`;
      cause ??= stuck(NOT_DELIVERED, message, { about: aboutOf(pod), next });
    }
  }
  return { optional, cause };
}
