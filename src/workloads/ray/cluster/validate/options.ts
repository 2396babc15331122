import { annotationOf, type Problem } from '../../../../api/objects.ts';
import type { ParsedCluster, RayClusterSpec, WorkerGroup } from '../api/index.ts';
import { usesAuth } from '../build/auth.ts';
import { AUTOSCALER_COMMAND_ENV, AUTOSCALER_CONTAINER, AUTOSCALER_V2_ENV } from '../build/autoscaler.ts';
import {
  FAULT_TOLERANCE_ANNOTATION,
  isFaultTolerant,
  STORAGE_NAMESPACE_ANNOTATION,
} from '../build/fault-tolerance.ts';
import { containersOf, isRayAtLeast } from '../spec.ts';

function headEnv(
  spec: RayClusterSpec,
  prefix: string,
  name: string,
): { field: string; value?: string } | undefined {
  const env = containersOf(spec.headGroupSpec.template)[0]?.env ?? [];
  const index = env.findLastIndex((variable) => variable.name === name);
  const field = `${prefix}.headGroupSpec.template.spec.containers[0].env[${index}]`;
  return index < 0 ? undefined : { field, value: env[index]?.value };
}

export function* faultToleranceProblems(cluster: ParsedCluster, prefix: string): Iterable<Problem> {
  const { spec } = cluster;
  const options = spec.gcsFaultToleranceOptions;
  const at = `${prefix}.gcsFaultToleranceOptions`;
  function* misplaced(env: string, param: string | undefined, option: string): Iterable<Problem> {
    const found = headEnv(spec, prefix, env);
    if (found) yield problem(found.field, `${env} may not be set here; use ${at}.${option}`);
    if (param && spec.headGroupSpec.rayStartParams?.[param]) {
      yield problem(
        `${prefix}.headGroupSpec.rayStartParams.${param}`,
        `may not be set here; use ${at}.${option}`,
      );
    }
  }

  yield* misplaced('REDIS_USERNAME', 'redis-username', 'redisUsername');
  if (!options) {
    const address = headEnv(spec, prefix, 'RAY_REDIS_ADDRESS');
    if (address && !isFaultTolerant(cluster)) {
      yield problem(
        address.field,
        `RAY_REDIS_ADDRESS is set without fault tolerance; use ${at}.redisAddress`,
      );
    }
    return;
  }
  for (const annotation of [FAULT_TOLERANCE_ANNOTATION, STORAGE_NAMESPACE_ANNOTATION]) {
    if (annotationOf(cluster, annotation)) {
      yield problem(`metadata.annotations.${annotation}`, `conflicts with ${at}; remove the annotation`);
    }
  }
  yield* misplaced('REDIS_PASSWORD', 'redis-password', 'redisPassword');
  yield* misplaced('RAY_REDIS_ADDRESS', undefined, 'redisAddress');
  if (options.backend === 'rocksdb') return;
  if (!options.redisAddress)
    yield problem(`${at}.redisAddress`, 'is required: give the host and port of Redis');
  if (options.storage) yield problem(`${at}.storage`, 'is only for the rocksdb backend; remove it');
}

function* autoscalerV2Problems(spec: RayClusterSpec, prefix: string): Iterable<Problem> {
  const groups = [[spec.headGroupSpec, `${prefix}.headGroupSpec`] as const, ...workerGroupsAt(spec, prefix)];
  for (const [{ template }, at] of groups) {
    if (containersOf(template).length > 0 && (template.spec.restartPolicy || 'Never') !== 'Never') {
      yield problem(`${at}.template.spec.restartPolicy`, 'must be Never, or unset, with autoscaler v2');
    }
  }
}

export function* autoscalerProblems(spec: RayClusterSpec, prefix: string): Iterable<Problem> {
  const { version, idleTimeoutSeconds = 0, env = [] } = spec.autoscalerOptions ?? {};
  const at = `${prefix}.autoscalerOptions`;
  const switchEnv = headEnv(spec, prefix, AUTOSCALER_V2_ENV);
  const v2ByEnv = switchEnv?.value === '1' || switchEnv?.value === 'true';

  if (spec.enableInTreeAutoscaling) {
    if (switchEnv && version)
      yield problem(switchEnv.field, `${AUTOSCALER_V2_ENV} conflicts with ${at}.version; remove it`);
    if (version === 'v2') yield* autoscalerV2Problems(spec, prefix);
    const clash = containersOf(spec.headGroupSpec.template).findIndex(
      ({ name }) => name === AUTOSCALER_CONTAINER,
    );
    if (clash >= 0) {
      const field = `${prefix}.headGroupSpec.template.spec.containers[${clash}].name`;
      yield problem(
        field,
        `"${AUTOSCALER_CONTAINER}" is the name of the injected sidecar; rename it, or use ${at}`,
      );
    }
  } else if (v2ByEnv) {
    yield problem(switchEnv.field, `${AUTOSCALER_V2_ENV} needs ${prefix}.enableInTreeAutoscaling to be true`);
  }
  if (idleTimeoutSeconds < 0) yield problem(`${at}.idleTimeoutSeconds`, 'must be 0 or more');
  const reserved = env.findIndex(({ name }) => name === AUTOSCALER_COMMAND_ENV);
  if (reserved >= 0)
    yield problem(`${at}.env[${reserved}]`, `${AUTOSCALER_COMMAND_ENV} is generated; remove it`);

  const needsV2 = version === 'v2' || v2ByEnv ? undefined : `needs autoscaler v2; set ${at}.version to v2`;
  for (const [group, groupAt] of workerGroupsAt(spec, prefix)) {
    if (group.idleTimeoutSeconds !== undefined) {
      const objection = group.idleTimeoutSeconds < 0 ? 'must be 0 or more' : needsV2;
      if (objection) yield problem(`${groupAt}.idleTimeoutSeconds`, objection);
    }
    if (group.priority !== 0) {
      const objection = isRayAtLeast(spec, 56) ? needsV2 : `needs ${prefix}.rayVersion to be 2.56 or later`;
      if (objection) yield problem(`${groupAt}.priority`, objection);
    }
  }
}

export function* authProblems(spec: RayClusterSpec, prefix: string): Iterable<Problem> {
  if (usesAuth(spec) && !isRayAtLeast(spec, 52)) {
    yield problem(
      `${prefix}.rayVersion`,
      `must be 2.52 or later, since ${prefix}.authOptions asks for a token`,
    );
  }
  if (!spec.authOptions?.enableK8sTokenAuth) return;
  const field = `${prefix}.authOptions.enableK8sTokenAuth`;
  if (!usesAuth(spec)) yield problem(field, 'needs mode to be token');
  if (!isRayAtLeast(spec, 55)) yield problem(field, `needs ${prefix}.rayVersion to be 2.55 or later`);
  if (spec.authOptions.secretName) yield problem(field, 'cannot be used with secretName; remove one of them');
}

export const problem = (field: string, message: string): Problem => ({ field, message });

/** Each worker group with its field path. */
export function workerGroupsAt(spec: RayClusterSpec, prefix: string): [WorkerGroup, string][] {
  return (spec.workerGroupSpecs ?? []).map((group, index) => [group, `${prefix}.workerGroupSpecs[${index}]`]);
}
