import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { EnvVar, KubeObject, PodTemplate, Problem } from '../../api/objects.ts';
import { fieldPath, stringMap } from '../../api/schema.ts';
import { appendEnv } from '../../common/pods/edit.ts';
import { isObject } from '../../lib/json.ts';
import type { Spec } from './schema.ts';

type Plugin = NonNullable<Spec['plugins']>[number];

/** Which pod a plugin is looking at. */
export interface PodPlace {
  serving: KubeObject;
  group: number;
  role: string;
  index: number;
}

const tweaksConfig = z.object({
  runtimeClassName: z.string().optional(),
  annotations: stringMap().optional(),
  env: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).optional(),
});

function tweak(pod: PodTemplate, config: unknown): void {
  const { runtimeClassName, annotations, env = [] } = tweaksConfig.parse(config ?? {});
  if (runtimeClassName) pod.spec.runtimeClassName = runtimeClassName;
  if (annotations)
    pod.metadata = { ...pod.metadata, annotations: { ...pod.metadata?.annotations, ...annotations } };
  for (const container of [...pod.spec.containers, ...(pod.spec.initContainers ?? [])])
    appendEnv(container, ...(env satisfies EnvVar[]));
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

export function pluginProblems({ plugins = [] }: Spec): Problem[] {
  return plugins.flatMap(({ name, config }, index) => {
    const issues = name === 'demo-pod-tweaks' ? tweaksConfig.safeParse(config ?? {}).error?.issues : [];
    return (issues ?? []).map(({ path, message }) => ({
      field: fieldPath(['spec', 'plugins', index, 'config', ...path]),
      message,
    }));
  });
}

/** Settings that do no harm, and nothing else either. */
export function idlePluginFields({ plugins = [], template }: Spec): Problem[] {
  return plugins.flatMap(({ name, config, scope }, index) => {
    const settings = name === 'demo-pod-tweaks' ? Object.keys(tweaksConfig.shape) : [];
    const keys = Object.keys(isObject(config) ? config : {}).filter((key) => !settings.includes(key));
    const roles = (scope?.roles ?? []).filter((role) => !template.roles.some(({ name }) => name === role));
    const at = `spec.plugins[${index}]`;
    return [
      ...keys.map((key) => ({ field: `${at}.config.${key}`, message: `${name} has no such setting` })),
      ...roles.map((role) => ({ field: `${at}.scope.roles`, message: `there is no role "${role}"` })),
    ];
  });
}
