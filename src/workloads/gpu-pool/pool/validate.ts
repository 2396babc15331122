import { isLabelKey } from '../../../api/names.ts';
import { annotationOf, type Draft, type Pod, type Problem } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { patchProblems } from '../../../common/pods/strategic-merge.ts';
import { invalidIfAny, problemsOf, type Validation, Validator } from '../../../common/validation.ts';
import { parseSchedule } from '../../../lib/cron.ts';
import { parseDuration } from '../../../lib/time.ts';
import { invalid } from '../../../plan/cause.ts';
import { CLIENT_PATCHES, COMPONENT_NAMES, type ComponentName } from '../config-hash.ts';
import { memberLabel } from '../names.ts';
import { discoveryTemplate, hypervisorTemplate } from '../node/build.ts';
import { discoveryOf } from '../node/observe.ts';
import { podTemplateSchema } from '../pod-template.ts';
import { rolloutStates } from '../rollout-state.ts';
import { PLACEMENT } from '../shares/observe.ts';
import { PLACEMENT_MODES } from '../shares/placement.ts';
import { workerTemplate } from '../workload/build.ts';
import { type ComponentConfig, type GpuPool, type PoolSpec, poolSpec } from './api.ts';
import { checkSelector } from './node-selector.ts';

export const POLICY_PATH = 'spec.nodeManagerConfig.nodePoolRollingUpdatePolicy';
/** An object's annotations may take 256 KiB in all. There are three rollouts, and kubectl keeps a copy of the spec. */
export const MAX_CONFIG_BYTES = 20_000;

/** While the spec has problems no target is replaced, but its valid parts are still acted on. */
export interface Desired {
  /** Nodes may join and leave. */
  canPlaceNodes: boolean;
  /** The configs that are given and valid. */
  configs: Partial<ComponentConfig>;
  policy: ReturnType<typeof parsePolicy>;
}

/** `build` makes the pod, once the template has the right structure. Each of its containers needs an image. */
function checkTemplate(v: Validator, config: { podTemplate?: unknown }, build: () => Draft<Pod>): void {
  if (!v.fits('podTemplate', config.podTemplate, podTemplateSchema.nullish())) return;
  for (const { name, image } of build().spec.containers) {
    const field = name === 'vector' ? 'vectorImage' : 'image';
    if (!image) v.add(field, `container ${name} has no image; give it one here or in podTemplate`);
  }
}

const CHECKS: { [C in keyof ComponentConfig]: (v: Validator, config: ComponentConfig[C]) => void } = {
  hypervisor(v, config) {
    checkTemplate(v, config, () => hypervisorTemplate(config));
    if (config.portNumber === 0) v.add('portNumber', 'must be from 1 to 65535');
  },
  worker: (v, config) => checkTemplate(v, config, () => workerTemplate(config)),
  client(v, config) {
    for (const field of CLIENT_PATCHES) v.problems.push(...patchProblems(config[field], v.at(field).path));
    if (!config.remoteModeImage && !config.embeddedModeImage)
      v.add('remoteModeImage', 'is required, unless embeddedModeImage is given');
  },
  nodeDiscovery: (v, config) => checkTemplate(v, config, () => discoveryTemplate(config)),
};

export function configProblems<C extends keyof ComponentConfig>(name: C, config: ComponentConfig[C]) {
  return problemsOf((v) => CHECKS[name](v, config), `spec.componentConfig.${name}`);
}

/** With any of these, no node joins or leaves. */
export function membershipProblems({ metadata, spec }: GpuPool): Problem[] {
  return problemsOf((v) => {
    if (!spec?.componentConfig) v.add('spec.componentConfig', 'is required; give at least `hypervisor`');
    if (!isLabelKey(memberLabel(metadata.name)))
      v.add('metadata.name', "is part of a label's key, so it may have 58 characters");
    checkSelector(v.at('spec.nodeManagerConfig.nodeSelector'), spec?.nodeManagerConfig?.nodeSelector);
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

function parsePolicy(v: Validator, spec: PoolSpec) {
  const given = spec.nodeManagerConfig?.nodePoolRollingUpdatePolicy;
  const duration = (field: 'batchInterval' | 'maxDuration', fallback: string, least: number) => {
    const milliseconds = parseDuration(given?.[field] || fallback) ?? -1;
    if (milliseconds < least)
      v.add(field, `must be a duration${least > 0 ? ' above zero' : ''}, such as "90s" or "1h30m"`);
    return milliseconds;
  };
  if (given?.batchPercentage === 0)
    v.add('batchPercentage', 'must be from 1 to 100; to pause a rollout, turn off its autoUpdate switch');
  const windows = (given?.maintenanceWindow?.includes ?? []).flatMap((line, index) => {
    const { schedule, error } = parseWindow(line);
    if (error !== undefined) v.add(`maintenanceWindow.includes[${index}]`, error);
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

/** Gives no `desired` if the spec does not fit the schema. */
export function validate(pool: GpuPool): Validation<Desired> {
  const parsed = parseSpec(poolSpec, pool.spec ?? {});
  if (parsed.problems) return { cause: invalid('InvalidSpec', parsed.problems) };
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
  const mode = annotationOf(pool, PLACEMENT);
  if (mode !== undefined && !PLACEMENT_MODES.some((each) => each === mode))
    problems.push({
      field: `metadata.annotations[${PLACEMENT}]`,
      message: `must be ${PLACEMENT_MODES.join(' or ')}`,
    });
  const policy = parsePolicy(new Validator(POLICY_PATH, problems), parsed.spec);
  return { desired: { canPlaceNodes, configs, policy }, cause: invalidIfAny('InvalidSpec', problems) };
}
