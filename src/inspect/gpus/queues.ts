// The queue that a workload is in, and what it asks for there before it has pods.
import { isTrue } from '../../api/conditions.ts';
import { isOfKind } from '../../api/kind.ts';
import { annotationOf, type KubeObject, labelOf, type PodTemplate } from '../../api/objects.ts';
import { gpusIn, requestedGpus, roundedGpus } from '../../common/gpus/count.ts';
import { valueAt } from '../../lib/json.ts';
import { parseAmounts, type ResourceList } from '../../lib/quantity.ts';
import { kueueWorkloads, QUEUE_LABEL } from '../kueue.ts';

const QUEUE_KEYS = [
  QUEUE_LABEL,
  'volcano.sh/queue-name',
  'scheduling.volcano.sh/queue-name',
  'kai.scheduler/queue',
  'yunikorn.apache.org/queue',
];

function queueNamedBy(object: KubeObject): string | undefined {
  const named = [
    ...QUEUE_KEYS.map((key) => labelOf(object, key) ?? annotationOf(object, key)),
    valueAt(object, ['spec', 'runPolicy', 'schedulingPolicy', 'queue']),
    object.kind === 'PodGroup' && valueAt(object, ['spec', 'queue']),
    valueAt(object, ['spec', 'schedulerName']) === 'yunikorn' && labelOf(object, 'queue'),
  ];
  return named.find((name): name is string => typeof name === 'string' && name !== '');
}

/** Of a workload and what it owns, outermost first. */
export function queueOf(family: readonly KubeObject[]): string | undefined {
  const naming = family.find(queueNamedBy);
  return naming && queueNamedBy(naming);
}

function unadmittedGpus(object: KubeObject): number {
  if (object.kind === 'PodGroup' && valueAt(object, ['status', 'phase']) === 'Pending')
    return gpusIn(parseAmounts(valueAt(object, ['spec', 'minResources']) as ResourceList | undefined));
  if (!isOfKind(kueueWorkloads, object) || object.spec?.active === false) return 0;
  if (['Admitted', 'Finished'].some((type) => isTrue(object.status?.conditions, type))) return 0;
  const podSets = (valueAt(object, ['spec', 'podSets']) ?? []) as { count?: number; template: PodTemplate }[];
  return podSets.reduce((sum, { count = 1, template }) => sum + count * requestedGpus(template.spec), 0);
}

/** What Kueue or a gang scheduler has yet to admit. Until it does, the pods may not exist. */
export function queuedGpus(family: readonly KubeObject[], held: number): number {
  const asked = family.reduce((sum, object) => sum + unadmittedGpus(object), 0);
  return roundedGpus(Math.max(asked - held, 0));
}
