// The pods and the Service of an instance.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Service } from '../../api/core-kinds.ts';
import {
  allContainers,
  type Container,
  type Draft,
  type EnvVar,
  type KubeObject,
  type Pod,
  type PodTemplate,
} from '../../api/objects.ts';
import { stringMap } from '../../api/schema.ts';
import { appendEnv, envOf, overrideEnv } from '../../common/pods/edit.ts';
import type { Spec } from './api.ts';
import type { Group, Instance } from './groups.ts';
import { instanceLabels, LABELS, podName } from './names.ts';
import type { Validated } from './observe.ts';
import type { RoleVersion } from './revisions.ts';

type Plugin = NonNullable<Spec['plugins']>[number];

/** Which pod a plugin is looking at. */
export interface PodPlace {
  serving: KubeObject;
  group: number;
  role: string;
  index: number;
}

export const tweaksConfig = z.object({
  runtimeClassName: z.string().optional(),
  annotations: stringMap().optional(),
  env: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).optional(),
});

function tweak(pod: PodTemplate, config: unknown): void {
  const { runtimeClassName, annotations, env = [] } = tweaksConfig.parse(config ?? {});
  if (runtimeClassName) pod.spec.runtimeClassName = runtimeClassName;
  if (annotations)
    pod.metadata = { ...pod.metadata, annotations: { ...pod.metadata?.annotations, ...annotations } };
  for (const container of allContainers(pod.spec)) appendEnv(container, ...(env satisfies EnvVar[]));
}

function labelAsLeaderWorkerSet(pod: PodTemplate, { serving, group, index }: PodPlace): void {
  const owner = serving.metadata.ownerReferences?.find(({ kind }) => kind === 'LeaderWorkerSet');
  if (!owner) return;
  const labels = {
    ...pod.metadata?.labels,
    'leaderworkerset.sigs.k8s.io/name': owner.name,
    'leaderworkerset.sigs.k8s.io/group-index': String(group),
    'leaderworkerset.sigs.k8s.io/worker-index': String(index),
    'leaderworkerset.sigs.k8s.io/group-key': createHash('sha1')
      .update(`${owner.name}-${group}`)
      .digest('hex'),
  };
  pod.metadata = { ...pod.metadata, labels };
}

function isInScope({ scope }: Plugin, { role, index }: PodPlace): boolean {
  if (scope?.roles?.length && !scope.roles.includes(role)) return false;
  return scope?.target !== (index === 0 ? 'Worker' : 'Entry');
}

/** Changes `pod`. */
export function runPlugins({ plugins = [] }: Spec, pod: PodTemplate, place: PodPlace): void {
  for (const plugin of plugins.filter((candidate) => isInScope(candidate, place))) {
    if (plugin.name === 'demo-pod-tweaks') tweak(pod, plugin.config);
    else labelAsLeaderWorkerSet(pod, place);
  }
}

/** They come last, as in Kthena. But the kubelet expands `$(NAME)` only from the variables before it. */
function moveBeforeUse(container: Container, ours: readonly EnvVar[]): void {
  const own = container.env?.slice(0, -ours.length) ?? [];
  if (own.some(({ value }) => ours.some(({ name }) => value?.includes(`$(${name})`))))
    container.env = [...ours, ...own];
}

interface PodIdentity {
  group: Group;
  instance: Instance;
  version: RoleVersion;
  /** 0 for the entry pod. */
  index: number;
}

export function podDraft(
  { serving, spec, revisions }: Validated,
  { group, instance, version, index }: PodIdentity,
  joinGang: (template: PodTemplate) => PodTemplate,
): Draft<Pod> {
  const template = structuredClone(index === 0 ? version.entryTemplate : version.workerTemplate);
  const { [LABELS.entry]: _overridden, ...ownLabels } = template?.metadata?.labels ?? {};
  const pod = joinGang({
    metadata: {
      name: podName(serving, group, instance, index),
      annotations: template?.metadata?.annotations,
      labels: {
        ...ownLabels,
        ...instanceLabels(serving, group, instance),
        [LABELS.revision]: instance.revision,
        [LABELS.roleHash]: revisions.labelOfRole(version),
        ...(index === 0 && { [LABELS.entry]: 'true' }),
      },
    },
    spec: { containers: [], ...template?.spec, schedulerName: spec.schedulerName || undefined },
  });
  const env = envOf({
    GROUP_SIZE: 1 + version.workerReplicas,
    ENTRY_ADDRESS: `${podName(serving, group, instance, 0)}.${serving.metadata.namespace}`,
    WORKER_INDEX: index,
  });
  for (const container of allContainers(pod.spec)) {
    overrideEnv(container, ...env);
    moveBeforeUse(container, env);
  }
  runPlugins(spec, pod, { serving, group: group.ordinal, role: instance.role, index });
  return { metadata: {}, ...pod };
}

/** Workers must find their entry pod before it is ready, since it waits for them. */
export function serviceDraft({ serving }: Validated, group: Group, instance: Instance): Draft<Service> {
  const labels = instanceLabels(serving, group, instance);
  const { [LABELS.name]: _name, ...selector } = labels;
  return {
    metadata: { name: podName(serving, group, instance, 0), labels },
    spec: {
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      selector: { ...selector, [LABELS.entry]: 'true' },
    },
  };
}
