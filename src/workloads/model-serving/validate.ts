// The CRD refuses most of this too, but Kthena's own CRD may be the one installed, and it leaves all to a webhook.
import { isServiceName, MAX_LABEL_LENGTH } from '../../api/names.ts';
import { labelOf, type Problem } from '../../api/objects.ts';
import { resolveCount } from '../../common/replicas.ts';
import {
  bulkProblems,
  depthProblems,
  jsonSize,
  lengthProblems,
  MAX_PODS_PER_WORKLOAD,
} from '../../common/validation.ts';
import { MAX_GROUPS } from './groups.ts';
import { LABELS } from './labels.ts';
import { rollsByRole } from './pace.ts';
import { idlePluginFields, pluginProblems } from './plugins.ts';
import type { Role, Spec } from './schema.ts';

const MAX_PLUGINS = 32;
const MAX_POD_BYTES = 3 * 2 ** 20;

const rolePath = (index: number) => `spec.template.roles[${index}]`;
const when = (isWrong: unknown, field: string, message: string): Problem[] =>
  isWrong ? [{ field, message }] : [];

function paceProblems(at: string, pace: { maxUnavailable?: number | string; partition?: number | string }) {
  const [maxUnavailable, partition] = [pace.maxUnavailable ?? 1, pace.partition ?? 0];
  return [
    ...when(
      !resolveCount(maxUnavailable, 100, 'down'),
      `${at}.maxUnavailable`,
      'must be at least 1, or a percentage from 1% to 100%',
    ),
    ...when(
      resolveCount(partition, 100, 'up') === undefined,
      `${at}.partition`,
      'must be at least 0, or a percentage from 0% to 100%',
    ),
  ];
}

function templateProblems(at: string, template: Role['workerTemplate']): Problem[] {
  const containers = template?.spec?.containers;
  if (!Array.isArray(containers) || containers.length === 0)
    return [{ field: `${at}.spec.containers`, message: 'must list at least one container' }];
  return containers.flatMap(({ image = '' }, index) =>
    when(/\s/.test(image), `${at}.spec.containers[${index}].image`, 'must not contain white space'),
  );
}

function roleProblems({ template: { roles } }: Spec): Problem[] {
  return roles.flatMap((role, index) => {
    const at = rolePath(index);
    const isRepeated = roles.findIndex(({ name }) => name === role.name) < index;
    return [
      ...when(isRepeated, `${at}.name`, `another role is named "${role.name}"; rename one`),
      ...templateProblems(`${at}.entryTemplate`, role.entryTemplate),
      ...(role.workerReplicas > 0 ? templateProblems(`${at}.workerTemplate`, role.workerTemplate) : []),
      ...paceProblems(at, role),
    ];
  });
}

function nameProblems(name: string, { replicas, template }: Spec): Problem[] {
  const longest = template.roles
    .map((role) => [name, replicas, role.name, role.replicas, role.workerReplicas].join('-'))
    .find((podName) => !isServiceName(podName));
  const rule = `start with a letter, have no dots and be at most ${MAX_LABEL_LENGTH} characters`;
  return when(longest, 'metadata.name', `gives names like ${longest}, which must ${rule}; choose another`);
}

function gangProblems({ template: { gangPolicy, roles } }: Spec): Problem[] {
  return Object.entries(gangPolicy?.minRoleReplicas ?? {}).flatMap(([name, least]) => {
    const field = `spec.template.gangPolicy.minRoleReplicas.${name}`;
    const role = roles.find((candidate) => candidate.name === name);
    if (!role) return [{ field, message: `there is no role "${name}"; add it to spec.template.roles` }];
    return when(
      least > role.replicas,
      field,
      `exceeds the role's ${role.replicas} replicas; raise those to ${least}`,
    );
  });
}

function strategyProblems(spec: Spec): Problem[] {
  const at = 'spec.rolloutStrategy.rollingUpdateConfiguration';
  const pace = spec.rolloutStrategy?.rollingUpdateConfiguration;
  if (!rollsByRole(spec)) return paceProblems(at, pace ?? {});
  return [
    ...spec.template.roles.flatMap(({ maxUnavailable, replicas }, index) =>
      when(
        typeof maxUnavailable === 'number' && replicas > 0 && maxUnavailable > replicas,
        `${rolePath(index)}.maxUnavailable`,
        `exceeds the role's ${replicas} replicas; lower it, or use a percentage`,
      ),
    ),
    ...when(pace, at, 'is for ServingGroupRollingUpdate; remove it, and set maxUnavailable on the roles'),
    ...when(
      spec.recoveryPolicy === 'ServingGroupRecreate',
      'spec.recoveryPolicy',
      'ServingGroupRecreate cannot be used with RoleRollingUpdate; choose RoleRecreate or None',
    ),
  ];
}

export function podCount(groups: number, roles: readonly Role[]): number {
  return groups * roles.reduce((sum, role) => sum + role.replicas * (1 + role.workerReplicas), 0);
}

/** Of the counts that multiply, the largest. */
function largestCount({ replicas, template }: Spec): { field: string; count: number } {
  const counts = template.roles.flatMap((role, index) =>
    (['replicas', 'workerReplicas'] as const).map((key) => ({
      field: `${rolePath(index)}.${key}`,
      count: role[key],
    })),
  );
  return counts.reduce((most, each) => (each.count > most.count ? each : most), {
    field: 'spec.replicas',
    count: replicas,
  });
}

/** A plugin's env goes into every container. */
function podSize({ plugins }: Spec, template: Role['workerTemplate']): number {
  const { containers, initContainers } = template?.spec ?? {};
  return jsonSize(template) + jsonSize(plugins) * ((containers?.length ?? 0) + (initContainers?.length ?? 0));
}

function sizeProblems(spec: Spec): Problem[] {
  const { replicas, template, plugins } = spec;
  const { field, count } = largestCount(spec);
  // A count beside a 0 is still stored in a revision.
  const pods = Math.max(podCount(replicas, template.roles), count);
  const message = `makes ${pods} pods, above the limit of ${MAX_PODS_PER_WORKLOAD}; use fewer groups, instances or workers`;
  if (pods > MAX_PODS_PER_WORKLOAD) return [{ field, message }];
  const tooDeep = (plugins ?? []).flatMap(({ config }, index) =>
    depthProblems(`spec.plugins[${index}].config`, config),
  );
  if (tooDeep.length > 0) return tooDeep;
  const sizes = template.roles.map((role) => {
    const [entry, worker] = [podSize(spec, role.entryTemplate), podSize(spec, role.workerTemplate)];
    return {
      largest: Math.max(entry, worker),
      all: Math.max(role.replicas, 1) * (entry + role.workerReplicas * worker),
    };
  });
  return [
    ...when(
      replicas > MAX_GROUPS,
      'spec.replicas',
      `must be at most ${MAX_GROUPS}; use fewer groups, with more instances in each`,
    ),
    ...lengthProblems('spec.plugins', plugins, MAX_PLUGINS),
    ...when(
      sizes.some(({ largest }) => largest > MAX_POD_BYTES),
      'spec.plugins',
      'make a pod larger than the 3 MiB that Kubernetes takes; move large values to a ConfigMap',
    ),
    ...bulkProblems(field, replicas * sizes.reduce((sum, { all }) => sum + all, 0)),
  ];
}

export function validate(name: string, spec: Spec): Problem[] {
  return [
    ...nameProblems(name, spec),
    ...sizeProblems(spec),
    ...strategyProblems(spec),
    ...roleProblems(spec),
    ...gangProblems(spec),
    ...pluginProblems(spec),
  ];
}

function overruledLabels(role: Role, index: number): Problem[] {
  return (['entryTemplate', 'workerTemplate'] as const).flatMap((template) =>
    Object.values(LABELS).flatMap((key) =>
      when(
        labelOf(role[template] ?? {}, key),
        `${rolePath(index)}.${template}.metadata.labels.${key}`,
        'Muster sets this label itself',
      ),
    ),
  );
}

/** Fields of a valid spec that have no effect. */
export function idleFields(spec: Spec): Problem[] {
  const message = 'only RoleRollingUpdate reads it';
  const paces = (rollsByRole(spec) ? [] : spec.template.roles).flatMap((role, index) => [
    // Newer Kthena CRDs fill in 1 on every role.
    ...when((role.maxUnavailable ?? 1) !== 1, `${rolePath(index)}.maxUnavailable`, message),
    ...when(role.partition, `${rolePath(index)}.partition`, message),
  ]);
  return [...paces, ...spec.template.roles.flatMap(overruledLabels), ...idlePluginFields(spec)];
}
