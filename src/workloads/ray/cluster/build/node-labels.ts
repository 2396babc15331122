// `labelRefs`. A pod's Node is known only once it is scheduled, so the labels reach it in an annotation, as a file.
import type { PodTemplate } from '../../../../api/objects.ts';
import { defaultInitContainer, mount } from '../../../../common/pods/edit.ts';
import type { RaySettings } from '../../settings.ts';
import type { WorkerGroup } from '../api/index.ts';
import { NODE_LABELS_ANNOTATION } from '../names.ts';
import { rayContainer } from '../spec.ts';
import type { StartParams } from './start-command.ts';
import { waitingContainer } from './waiting.ts';

export const NODE_LABELS_CONTAINER = 'wait-for-node-labels';
export const NODE_LABELS_VOLUME = 'ray-node-labels';
export const NODE_LABELS_PATH = '/etc/ray/node-labels';
const FILE = 'labels.json';

/** For each reference, the label's key on the Node and in Ray. The first is empty for a path of another form. */
export function labelKeys({ labelRefs = [] }: WorkerGroup): { onNode: string; inRay: string }[] {
  return labelRefs.map(({ name, valueFrom }) => {
    const onNode = /^metadata\.labels\['([^']*)']$/.exec(valueFrom.nodeRef.fieldPath)?.[1] ?? '';
    return { onNode, inRay: name || onNode };
  });
}

export function nodeLabelParams({ labelRefs }: WorkerGroup): StartParams {
  return labelRefs?.length ? { 'labels-file': `${NODE_LABELS_PATH}/${FILE}` } : {};
}

export function addNodeLabels(template: PodTemplate, group: WorkerGroup, settings: RaySettings): void {
  if (!group.labelRefs?.length) return;
  const ray = rayContainer(template);
  const wait = waitingContainer(ray, settings, {
    name: NODE_LABELS_CONTAINER,
    until: `[ -s ${NODE_LABELS_PATH}/${FILE} ]`,
    message: "Waiting for the Node's labels.",
  });
  const fieldRef = { fieldPath: `metadata.annotations['${NODE_LABELS_ANNOTATION}']` };
  const volume = { name: NODE_LABELS_VOLUME, downwardAPI: { items: [{ path: FILE, fieldRef }] } };
  for (const container of [wait, ray])
    mount(template.spec, container, volume, { mountPath: NODE_LABELS_PATH, readOnly: true });
  defaultInitContainer(template.spec, wait);
}
