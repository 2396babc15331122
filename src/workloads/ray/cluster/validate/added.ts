// What a feature adds to a pod must not be there already.
import { type Container, containersOf, type EnvVar } from '../../../../api/objects.ts';
import type { Validator } from '../../../../common/validation.ts';
import type { FeatureGates, RaySettings } from '../../settings.ts';
import type { HeadGroup, RayClusterSpec, WorkerGroup } from '../api/index.ts';

/** The names that a feature takes. `by` is its field. */
export interface Added {
  by: string;
  env?: readonly Pick<EnvVar, 'name'>[];
  volume?: string;
  mountPath?: string;
  container?: string;
}

export function checkGate(
  v: Validator,
  field: string,
  gate: keyof FeatureGates,
  { gates }: RaySettings,
): void {
  if (!gates[gate]) v.add(field, `needs the feature gate ${gate}, which the operator has turned off`);
}

export function everyGroup(v: Validator, spec: RayClusterSpec): [Validator, HeadGroup | WorkerGroup][] {
  return [
    [v.at('headGroupSpec'), spec.headGroupSpec],
    ...(spec.workerGroupSpecs ?? []).map((group, index): [Validator, WorkerGroup] => [
      v.at('workerGroupSpecs', index),
      group,
    ]),
  ];
}

const taken = (what: string, { by }: Added) => `${what} is taken by ${by}; use another`;

/** `v` is at the container. */
export function checkContainerLacks(
  v: Validator,
  { env = [], volumeMounts = [] }: Pick<Container, 'env' | 'volumeMounts'>,
  added: Added,
): void {
  for (const [index, { name }] of env.entries())
    if (added.env?.some((own) => own.name === name))
      v.add(`env[${index}]`, `${name} is set by ${added.by}; remove it`);
  for (const [index, { name, mountPath }] of volumeMounts.entries()) {
    if (name === added.volume) v.add(`volumeMounts[${index}].name`, taken(`the volume ${name}`, added));
    else if (mountPath.replace(/\/$/, '') === added.mountPath)
      v.add(`volumeMounts[${index}].mountPath`, taken(`the path ${mountPath}`, added));
  }
}

export function checkGroupLacks(v: Validator, { template }: HeadGroup | WorkerGroup, added: Added): void {
  const atPod = v.at('template.spec');
  const containers = containersOf(template);
  const { initContainers = [], volumes = [] } = template.spec ?? {};
  if (containers[0]) checkContainerLacks(atPod.at('containers', 0), containers[0], added);
  const lists = { containers, initContainers, volumes };
  for (const [list, items] of Object.entries(lists)) {
    const reserved = list === 'volumes' ? added.volume : added.container;
    const index = reserved === undefined ? -1 : items.findIndex(({ name }) => name === reserved);
    if (index >= 0) atPod.at(list, index).add('name', taken(`the name ${reserved}`, added));
  }
}
