// Builders for ModelServings, and a count of ready groups that shares no code with the controller's.
import { isAvailable } from '../../src/common/pods/state.ts';

export const label = (name) => `modelserving.volcano.sh/${name}`;
export const labelOf = (object, name) => object.metadata.labels[label(name)];
export const namesOf = (objects): string[] => objects.map(({ metadata }) => metadata.name).sort();
export const uidsOf = (objects) =>
  Object.fromEntries(objects.map(({ metadata }) => [metadata.name, metadata.uid]));
export const imageOf = (pod) => pod.spec.containers[0].image;
export const envOf = (pod, name) => pod.spec.containers[0].env.find((each) => each.name === name).value;

/** `container` is merged into both pods' one container, and `podSpec` into their specs. */
export function role(name, { image = 'v1', workers = 1, container = {}, podSpec = {}, ...rest } = {}) {
  const template = () => ({ spec: { containers: [{ name: 'main', image, ...container }], ...podSpec } });
  return {
    name,
    entryTemplate: template(),
    workerReplicas: workers,
    ...(workers > 0 && { workerTemplate: template() }),
    ...rest,
  };
}

export function modelServing({
  name = 'llm',
  roles = [role('decode')],
  template = {},
  metadata = {},
  ...spec
} = {}) {
  return {
    apiVersion: 'workload.serving.volcano.sh/v1alpha1',
    kind: 'ModelServing',
    metadata: { name, namespace: 'default', ...metadata },
    spec: { ...spec, template: { roles, ...template } },
  };
}

export const byGroup = (rollingUpdateConfiguration) => ({
  rolloutStrategy: { type: 'ServingGroupRollingUpdate', rollingUpdateConfiguration },
});
export const BY_ROLE = { rolloutStrategy: { type: 'RoleRollingUpdate' } };

export function groupedBy(objects, keyOf) {
  const groups = new Map();
  for (const object of objects) groups.set(keyOf(object), [...(groups.get(keyOf(object)) ?? []), object]);
  return groups;
}

/** The names of the groups that have `size` pods, all of them ready. */
export function readyGroups(pods, size): string[] {
  const groups = groupedBy(pods, (pod) => labelOf(pod, 'group-name'));
  return [...groups]
    .filter(([, members]) => members.length === size && members.every(isAvailable))
    .map(([name]) => name);
}
