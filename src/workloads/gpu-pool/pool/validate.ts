import { isLabelKey } from '../../../api/names.ts';
import type { Draft, Pod, Problem } from '../../../api/objects.ts';
import { fieldPath, parseSpec } from '../../../api/schema.ts';
import { patchProblems } from '../../../common/pods/strategic-merge.ts';
import { problemsOf, Validator } from '../../../common/validation.ts';
import { parseSchedule } from '../../../lib/cron.ts';
import { parseDuration } from '../../../lib/time.ts';
import { CLIENT_PATCHES, COMPONENT_NAMES, type ComponentName } from '../config-hash.ts';
import { memberLabel } from '../names.ts';
import { discoveryTemplate, hypervisorTemplate } from '../node/build.ts';
import { discoveryOf } from '../node/observe.ts';
import { podTemplateSchema } from '../pod-template.ts';
import { rolloutStates } from '../rollout-state.ts';
import { workerTemplate } from '../workload/build.ts';
import { type ComponentConfig, type GpuPool, type PoolSpec, poolSpec } from './api.ts';
import { checkSelector } from './node-selector.ts';
import type { Observed } from './observe.ts';

export const POLICY_PATH = 'spec.nodeManagerConfig.nodePoolRollingUpdatePolicy';
/** An object's annotations may take 256 KiB in all. There are three rollouts, and kubectl keeps a copy of the spec. */
export const MAX_CONFIG_BYTES = 20_000;

interface Desired {
  /** With any of these no target is replaced, but the valid parts of the spec are still acted on. */
  problems: Problem[];
  /** Nodes may join and leave. */
  canPlaceNodes: boolean;
  /** The configs that are given and valid. */
  configs: Partial<ComponentConfig>;
  policy: ReturnType<typeof parsePolicy>;
}

export type Validated = Observed & Desired;

/** `build` makes the pod, once the template has the right structure. Each of its containers needs an image. */
function checkTemplate(at: Validator, config: { podTemplate?: unknown }, build: () => Draft<Pod>): void {
  const issues = podTemplateSchema.nullish().safeParse(config.podTemplate).error?.issues ?? [];
  for (const { path, message } of issues) at.add(fieldPath(['podTemplate', ...path]), message);
  if (issues.length > 0) return;
  for (const { name, image } of build().spec.containers) {
    const field = name === 'vector' ? 'vectorImage' : 'image';
    if (!image) at.add(field, `container ${name} has no image; give it one here or in podTemplate`);
  }
}

const CHECKS: { [C in keyof ComponentConfig]: (at: Validator, config: ComponentConfig[C]) => void } = {
  hypervisor(at, config) {
    checkTemplate(at, config, () => hypervisorTemplate(config));
    if (config.portNumber === 0) at.add('portNumber', 'must be from 1 to 65535');
  },
  worker: (at, config) => checkTemplate(at, config, () => workerTemplate(config)),
  client(at, config) {
    for (const field of CLIENT_PATCHES) at.problems.push(...patchProblems(config[field], at.at(field).path));
    if (!config.remoteModeImage && !config.embeddedModeImage)
      at.add('remoteModeImage', 'is required, unless embeddedModeImage is given');
  },
  nodeDiscovery: (at, config) => checkTemplate(at, config, () => discoveryTemplate(config)),
};

export function configProblems<C extends keyof ComponentConfig>(name: C, config: ComponentConfig[C]) {
  return problemsOf((at) => CHECKS[name](at, config), `spec.componentConfig.${name}`);
}

/** With any of these, no node joins or leaves. */
export function membershipProblems({ metadata, spec }: GpuPool): Problem[] {
  return problemsOf((at) => {
    if (!spec?.componentConfig) at.add('spec.componentConfig', 'is required; give at least `hypervisor`');
    if (!isLabelKey(memberLabel(metadata.name)))
      at.add('metadata.name', "is part of a label's key, so it may have 58 characters");
    checkSelector(at.at('spec.nodeManagerConfig.nodeSelector'), spec?.nodeManagerConfig?.nodeSelector);
  });
}

function componentProblems(pool: GpuPool, name: ComponentName): Problem[] {
  const field = `spec.componentConfig.${name}`;
  const config = pool.spec?.componentConfig?.[name];
  if (!config) {
    const wasRemoved = pool.spec?.componentConfig && rolloutStates[name].read(pool);
    return wasRemoved ? [{ field, message: 'is required once the pool has had one; put it back' }] : [];
  }
  if (Buffer.byteLength(JSON.stringify(config)) <= MAX_CONFIG_BYTES) return configProblems(name, config);
  return [{ field, message: `may take ${MAX_CONFIG_BYTES} bytes of JSON; move long text into a ConfigMap` }];
}

function parseWindow(line: string): ReturnType<typeof parseSchedule> {
  const [, zone, expression = line] = /^\s*(?:CRON_)?TZ=(\S+)\s+(.*)$/s.exec(line) ?? [];
  if (expression.trim().startsWith('@every')) return { error: 'must name times, such as "* 1-4 * * 6"' };
  return parseSchedule(expression, zone);
}

function parsePolicy(at: Validator, spec: PoolSpec) {
  const given = spec.nodeManagerConfig?.nodePoolRollingUpdatePolicy;
  const duration = (field: 'batchInterval' | 'maxDuration', fallback: string, least: number) => {
    const milliseconds = parseDuration(given?.[field] || fallback) ?? -1;
    if (milliseconds < least)
      at.add(field, `must be a duration${least > 0 ? ' above zero' : ''}, such as "90s" or "1h30m"`);
    return milliseconds;
  };
  if (given?.batchPercentage === 0)
    at.add('batchPercentage', 'must be from 1 to 100; to pause a rollout, turn off its autoUpdate switch');
  const windows = (given?.maintenanceWindow?.includes ?? []).flatMap((line, index) => {
    const { schedule, error } = parseWindow(line);
    if (error !== undefined) at.add(`maintenanceWindow.includes[${index}]`, error);
    return schedule ?? [];
  });
  return {
    ...given,
    batchPercentage: given?.batchPercentage ?? 100,
    batchInterval: duration('batchInterval', '1s', 0),
    maxDuration: duration('maxDuration', '10m', 1),
    /** Empty means at any time. */
    windows,
  };
}

/** Gives only problems if the spec does not fit the schema. */
export function validate(pool: GpuPool): Desired | Problem[] {
  const parsed = parseSpec(poolSpec, pool.spec ?? {});
  if (parsed.problems) return parsed.problems;
  const problems = membershipProblems(pool);
  const canPlaceNodes = problems.length === 0;
  const configs = { ...pool.spec?.componentConfig };
  for (const name of COMPONENT_NAMES) {
    const found = componentProblems(pool, name);
    if (found.length > 0) delete configs[name];
    problems.push(...found);
  }
  const discovery = discoveryOf(pool);
  if (discovery) problems.push(...configProblems('nodeDiscovery', discovery));
  const policy = parsePolicy(new Validator(POLICY_PATH, problems), parsed.spec);
  return { problems, canPlaceNodes, configs, policy };
}
