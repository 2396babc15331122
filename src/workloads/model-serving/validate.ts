// The CRD refuses most of this too, but Kthena's own CRD may be the one installed, and it leaves all to a webhook.
import { isServiceName, MAX_LABEL_LENGTH } from '../../api/names.ts';
import { labelOf } from '../../api/objects.ts';
import { parseSpec } from '../../api/schema.ts';
import { defaultScheduler, type GangScheduler } from '../../common/gang/scheduler.ts';
import { resolveCount } from '../../common/replicas.ts';
import {
  jsonSize,
  MAX_PODS_PER_WORKLOAD,
  problemsOf,
  type Validation,
  Validator,
} from '../../common/validation.ts';
import { isObject } from '../../lib/json.ts';
import { invalid } from '../../plan/cause.ts';
import { type Event, warningEvent } from '../../plan/controller.ts';
import { type Role, type Spec, specSchema } from './api.ts';
import { tweaksConfig } from './build.ts';
import { MAX_GROUPS, rollsByRole } from './groups.ts';
import { LABELS } from './names.ts';
import type { Observed } from './observe.ts';
import type { Revision } from './revisions.ts';

const MAX_PLUGINS = 32;
const MAX_POD_BYTES = 3 * 2 ** 20;

export interface Desired {
  spec: Spec;
  /** The spec's own revision. */
  update: Revision;
  scheduler: GangScheduler;
}

type Template = Role['workerTemplate'];
type Amounts = Pick<Spec['template']['roles'][number], 'maxUnavailable' | 'partition'>;

function checkBudget(v: Validator, { maxUnavailable = 1, partition = 0 }: Amounts = {}): void {
  if (!resolveCount(maxUnavailable, 100, 'down'))
    v.add('maxUnavailable', 'must be at least 1, or a percentage from 1% to 100%');
  if (resolveCount(partition, 100, 'up') === undefined)
    v.add('partition', 'must be at least 0, or a percentage from 0% to 100%');
}

function checkTemplate(v: Validator, template: Template): void {
  const containers = template?.spec?.containers;
  if (!Array.isArray(containers) || containers.length === 0)
    return v.add('spec.containers', 'must list at least one container');
  for (const [index, { image = '' }] of containers.entries())
    if (/\s/.test(image)) v.add(`spec.containers[${index}].image`, 'must not contain white space');
}

function checkRoles(v: Validator, { roles, gangPolicy }: Spec['template']): void {
  for (const [index, role] of roles.entries()) {
    const at = v.at('roles', index);
    if (roles.findIndex(({ name }) => name === role.name) < index)
      at.add('name', `another role is named "${role.name}"; rename one`);
    checkTemplate(at.at('entryTemplate'), role.entryTemplate);
    if (role.workerReplicas > 0) checkTemplate(at.at('workerTemplate'), role.workerTemplate);
    checkBudget(at, role);
  }
  for (const [name, least] of Object.entries(gangPolicy?.minRoleReplicas ?? {})) {
    const [field, role] = [`gangPolicy.minRoleReplicas.${name}`, roles.find((each) => each.name === name)];
    if (!role) v.add(field, `there is no role "${name}"; add it to spec.template.roles`);
    else if (least > role.replicas)
      v.add(field, `exceeds the role's ${role.replicas} replicas; raise those to ${least}`);
  }
}

function checkName(v: Validator, name: string, { replicas, template }: Spec): void {
  const longest = template.roles
    .map((role) => [name, replicas, role.name, role.replicas, role.workerReplicas].join('-'))
    .find((podName) => !isServiceName(podName));
  const rule = `start with a letter, have no dots and be at most ${MAX_LABEL_LENGTH} characters`;
  if (longest) v.add('metadata.name', `gives names like ${longest}, which must ${rule}; choose another`);
}

function checkStrategy(v: Validator, spec: Spec): void {
  const at = v.at('rolloutStrategy.rollingUpdateConfiguration');
  const budget = spec.rolloutStrategy?.rollingUpdateConfiguration;
  if (!rollsByRole(spec)) return checkBudget(at, budget);
  for (const [index, { maxUnavailable, replicas }] of spec.template.roles.entries()) {
    const message = `exceeds the role's ${replicas} replicas; lower it, or use a percentage`;
    if (typeof maxUnavailable === 'number' && replicas > 0 && maxUnavailable > replicas)
      v.add(`template.roles[${index}].maxUnavailable`, message);
  }
  if (budget) at.add('', 'is for ServingGroupRollingUpdate; remove it, and set maxUnavailable on the roles');
  const conflict = 'ServingGroupRecreate cannot be used with RoleRollingUpdate; choose RoleRecreate or None';
  if (spec.recoveryPolicy === 'ServingGroupRecreate') v.add('recoveryPolicy', conflict);
}

export function podCount(groups: number, roles: readonly Role[]): number {
  return groups * roles.reduce((sum, role) => sum + role.replicas * (1 + role.workerReplicas), 0);
}

/** Of the counts that multiply, the largest. */
function largestCount({ replicas, template }: Spec): { field: string; count: number } {
  let largest = { field: 'replicas', count: replicas };
  for (const [index, role] of template.roles.entries()) {
    for (const key of ['replicas', 'workerReplicas'] as const)
      if (role[key] > largest.count) largest = { field: `template.roles[${index}].${key}`, count: role[key] };
  }
  return largest;
}

/** A plugin's env goes into every container. */
function podSize({ plugins }: Spec, template: Template): number {
  const { containers, initContainers } = template?.spec ?? {};
  return jsonSize(template) + jsonSize(plugins) * ((containers?.length ?? 0) + (initContainers?.length ?? 0));
}

function checkSize(v: Validator, spec: Spec): void {
  const { replicas, template, plugins = [] } = spec;
  const { field, count } = largestCount(spec);
  // A huge count is refused even if another is 0, since it would be stored in a revision.
  const pods = Math.max(podCount(replicas, template.roles), count);
  const message = `makes ${pods} pods, above the limit of ${MAX_PODS_PER_WORKLOAD}; use fewer groups, instances or workers`;
  if (pods > MAX_PODS_PER_WORKLOAD) return v.add(field, message);
  const found = v.problems.length;
  for (const [index, { config }] of plugins.entries()) v.maxDepth(`plugins[${index}].config`, config);
  if (v.problems.length > found) return;

  let [largest, total] = [0, 0];
  for (const role of template.roles) {
    const [entry, worker] = [podSize(spec, role.entryTemplate), podSize(spec, role.workerTemplate)];
    largest = Math.max(largest, entry, worker);
    total += Math.max(role.replicas, 1) * (entry + role.workerReplicas * worker);
  }
  if (replicas > MAX_GROUPS)
    v.add('replicas', `must be at most ${MAX_GROUPS}; use fewer groups, with more instances in each`);
  v.maxItems('plugins', plugins, MAX_PLUGINS);
  const tooLarge = 'make a pod larger than the 3 MiB that Kubernetes takes; move large values to a ConfigMap';
  if (largest > MAX_POD_BYTES) v.add('plugins', tooLarge);
  v.maxPodBytes(field, replicas * total);
}

function checkPlugins(v: Validator, { plugins = [] }: Spec): void {
  for (const [index, { name, config }] of plugins.entries())
    if (name === 'demo-pod-tweaks') v.fits(`plugins[${index}].config`, config ?? {}, tweaksConfig);
}

export function validate({ serving, revisions: { update }, schedulers }: Observed): Validation<Desired> {
  const { spec, problems: malformed } = parseSpec(specSchema, serving.spec);
  if (!spec) return { cause: invalid('InvalidSpec', malformed) };
  const problems = problemsOf((v) => {
    checkName(v, serving.metadata.name, spec);
    checkSize(v.at('spec'), spec);
    checkStrategy(v.at('spec'), spec);
    checkRoles(v.at('spec.template'), spec.template);
    checkPlugins(v.at('spec'), spec);
  });
  if (!update || problems.length > 0) return { cause: invalid('InvalidSpec', problems) };
  const scheduler = schedulers.find((each) => each.schedulerName === spec.schedulerName) ?? defaultScheduler;
  return { desired: { spec, update, scheduler } };
}

/** A warning for each field of a valid spec that has no effect. */
export function ignoredFields({ spec, scheduler }: Desired): Event[] {
  const { roles, networkTopology, gangPolicy } = spec.template;
  const v = new Validator('spec');
  for (const [index, { maxUnavailable = 1, partition }] of (rollsByRole(spec) ? [] : roles).entries()) {
    // Newer Kthena CRDs fill in 1 on every role.
    for (const [field, isSet] of Object.entries({ maxUnavailable: maxUnavailable !== 1, partition }))
      if (isSet) v.add(`template.roles[${index}].${field}`, 'only RoleRollingUpdate reads it');
  }
  for (const [index, role] of roles.entries()) {
    for (const template of ['entryTemplate', 'workerTemplate'] as const) {
      for (const key of Object.values(LABELS).filter((each) => labelOf(role[template] ?? {}, each)))
        v.add(`template.roles[${index}].${template}.metadata.labels.${key}`, 'Muster sets this label itself');
    }
  }
  for (const [index, { name, config, scope }] of (spec.plugins ?? []).entries()) {
    const settings = name === 'demo-pod-tweaks' ? Object.keys(tweaksConfig.shape) : [];
    for (const key of Object.keys(isObject(config) ? config : {}))
      if (!settings.includes(key)) v.add(`plugins[${index}].config.${key}`, `${name} has no such setting`);
    for (const role of scope?.roles ?? [])
      if (!roles.some((each) => each.name === role))
        v.add(`plugins[${index}].scope.roles`, `there is no role "${role}"`);
  }
  if (networkTopology && !scheduler.features.includes('topology'))
    v.add('template.networkTopology', 'this scheduler does not know network tiers');
  if (gangPolicy?.minRoleReplicas && !scheduler.schedulerName)
    v.add('template.gangPolicy', 'spec.schedulerName names no gang scheduler');
  return v.problems.map(({ field, message }) => warningEvent('FieldIgnored', `${field}: ${message}`));
}
