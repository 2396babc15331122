// The names and labels by which Kthena's router and autoscaler find what they need.
import type { KubeObject, Labels } from '../../api/objects.ts';
import { listSome } from '../../plan/cause.ts';

const PREFIX = 'modelserving.volcano.sh';

export const LABELS = {
  name: `${PREFIX}/name`,
  group: `${PREFIX}/group-name`,
  role: `${PREFIX}/role`,
  instance: `${PREFIX}/role-id`,
  revision: `${PREFIX}/revision`,
  roleHash: `${PREFIX}/role-template-hash`,
  entry: `${PREFIX}/entry`,
} as const;

interface Numbered {
  ordinal: number;
}
interface InRole extends Numbered {
  role: string;
}

export const groupName = (serving: KubeObject, { ordinal }: Numbered): string =>
  `${serving.metadata.name}-${ordinal}`;

export const instanceName = ({ role, ordinal }: InRole): string => `${role}-${ordinal}`;

/** Index 0 is the entry pod, whose name is also that of the instance's Service. */
export const podName = (serving: KubeObject, group: Numbered, instance: InRole, index: number): string =>
  `${groupName(serving, group)}-${instanceName(instance)}-${index}`;

export function groupLabels(serving: KubeObject, group: Numbered): Labels {
  return { [LABELS.name]: serving.metadata.name, [LABELS.group]: groupName(serving, group) };
}

export function instanceLabels(serving: KubeObject, group: Numbered, instance: InRole): Labels {
  return {
    ...groupLabels(serving, group),
    [LABELS.role]: instance.role,
    [LABELS.instance]: instanceName(instance),
  };
}

const afterName = (serving: KubeObject, { metadata: { name } }: KubeObject) =>
  name.startsWith(`${serving.metadata.name}-`) ? name.slice(serving.metadata.name.length + 1) : '';

/** The group that a scheduler's object stands for. Under KAI its name ends in a hash. */
export function groupOf(serving: KubeObject, child: KubeObject): number | undefined {
  const [, digits] = /^(\d{1,9})(?:-[\da-f]{10})?$/.exec(afterName(serving, child)) ?? [];
  return digits === undefined ? undefined : Number(digits);
}

/** Where a pod or a Service belongs. Read from its name, which unlike its labels cannot be edited. */
export function placeOf(
  serving: KubeObject,
  child: KubeObject,
): { group: number; instance: InRole; index: number } | undefined {
  const [, group, role, ordinal, index] =
    /^(\d{1,9})-(.+)-(\d{1,9})-(\d{1,9})$/.exec(afterName(serving, child)) ?? [];
  if (role === undefined) return undefined;
  return { group: Number(group), instance: { role, ordinal: Number(ordinal) }, index: Number(index) };
}

/** One pod of each group: the entry pod of the first role's instance 0. */
export function scaleSelector(serving: KubeObject, role: string): string {
  return [
    `${LABELS.entry}=true`,
    `${LABELS.name}=${serving.metadata.name}`,
    `${LABELS.role}=${role}`,
    `${LABELS.instance}=${instanceName({ role, ordinal: 0 })}`,
  ].join(',');
}

export function nameGroups(serving: KubeObject, groups: readonly Numbered[]): string {
  return listSome(groups.map((group) => groupName(serving, group)));
}
