import { isLabelKey } from '../../../../api/names.ts';
import { containersOf } from '../../../../api/objects.ts';
import type { Validator } from '../../../../common/validation.ts';
import type { RaySettings } from '../../settings.ts';
import type { ParsedCluster, WorkerGroup } from '../api/index.ts';
import {
  labelKeys,
  NODE_LABELS_CONTAINER,
  NODE_LABELS_PATH,
  NODE_LABELS_VOLUME,
} from '../build/node-labels.ts';
import { keepsOwnCommand } from '../build/templates.ts';
import { isRayBefore } from '../spec.ts';
import { checkGate, checkGroupLacks } from './added.ts';

const GENERATED = 'KUBERAY_GEN_RAY_START_CMD';

function checkKeys(v: Validator, group: WorkerGroup, { allowedNodeLabels }: RaySettings): void {
  const used = new Set(Object.keys(group.labels ?? {}));
  for (const [index, { onNode, inRay }] of labelKeys(group).entries()) {
    const at = v.at('labelRefs', index);
    const path = 'valueFrom.nodeRef.fieldPath';
    if (!isLabelKey(onNode)) at.add(path, "must be of the form metadata.labels['<key>']");
    else if (!allowedNodeLabels.includes(onNode))
      at.add(path, `${onNode} may not be read; add it to the operator's --allowed-node-labels`);
    else if (!isLabelKey(inRay)) at.add('name', "must be a label's key");
    else if (used.has(inRay)) at.add('name', `${inRay} is already a label of this group; use another name`);
    used.add(inRay);
  }
}

function startsRayItself(group: WorkerGroup, cluster: ParsedCluster): boolean {
  const { command = [], args = [] } = containersOf(group.template)[0] ?? {};
  const own = [...command, ...args].join(' ');
  const isKept = own.includes('ray start') || keepsOwnCommand(cluster) || keepsOwnCommand(group.template);
  return isKept && !own.includes(GENERATED);
}

/** `v` is at the cluster's spec. */
export function checkLabelRefs(v: Validator, cluster: ParsedCluster, settings: RaySettings): void {
  for (const [index, group] of (cluster.spec.workerGroupSpecs ?? []).entries()) {
    if (!group.labelRefs?.length) continue;
    const at = v.at('workerGroupSpecs', index);
    checkGate(at, 'labelRefs', 'NodeLabelDelivery', settings);
    checkKeys(at, group, settings);
    if (isRayBefore(cluster.spec, 45)) at.add('labelRefs', `needs ${v.path}.rayVersion to be 2.45 or later`);
    if (startsRayItself(group, cluster))
      at.add('labelRefs', `needs the generated start command; have the container run $${GENERATED}`);
    if (group.rayStartParams?.['labels-file'] !== undefined)
      at.add('rayStartParams.labels-file', 'is set by labelRefs; remove it');
    checkGroupLacks(at, group, {
      by: 'labelRefs',
      volume: NODE_LABELS_VOLUME,
      mountPath: NODE_LABELS_PATH,
      container: NODE_LABELS_CONTAINER,
    });
  }
}
