// Checks of fault tolerance, autoscaling and auth. In each, `v` is at the cluster's spec.
import { annotationOf, containersOf } from '../../../../api/objects.ts';
import type { Validator } from '../../../../common/validation.ts';
import type { HeadGroup, ParsedCluster, RayClusterSpec, WorkerGroup } from '../api/index.ts';
import { usesAuth } from '../build/auth.ts';
import { AUTOSCALER_COMMAND_ENV, AUTOSCALER_CONTAINER, AUTOSCALER_V2_ENV } from '../build/autoscaler.ts';
import { isFaultTolerant } from '../build/fault-tolerance.ts';
import { FAULT_TOLERANCE_ANNOTATION, STORAGE_NAMESPACE_ANNOTATION } from '../names.ts';
import { isRayAtLeast } from '../spec.ts';

const HEAD_CONTAINERS = 'headGroupSpec.template.spec.containers';

/** A variable of the head's Ray container. Of several with one name, the last counts. */
function headEnv(spec: RayClusterSpec, name: string): { field: string; value?: string } | undefined {
  const env = containersOf(spec.headGroupSpec.template)[0]?.env ?? [];
  const index = env.findLastIndex((variable) => variable.name === name);
  return index < 0 ? undefined : { field: `${HEAD_CONTAINERS}[0].env[${index}]`, value: env[index]?.value };
}

export function checkFaultTolerance(v: Validator, atAnnotations: Validator, cluster: ParsedCluster): void {
  const { spec } = cluster;
  const options = spec.gcsFaultToleranceOptions;
  const atOptions = v.at('gcsFaultToleranceOptions');
  const onlyAsOption = (option: string, env: string, param?: string) => {
    const message = `may not be set here; use ${atOptions.path}.${option}`;
    const found = headEnv(spec, env);
    if (found) v.add(found.field, `${env} ${message}`);
    if (param && spec.headGroupSpec.rayStartParams?.[param])
      v.add(`headGroupSpec.rayStartParams.${param}`, message);
  };

  onlyAsOption('redisUsername', 'REDIS_USERNAME', 'redis-username');
  if (!options) {
    const address = headEnv(spec, 'RAY_REDIS_ADDRESS');
    const message = `RAY_REDIS_ADDRESS is set without fault tolerance; use ${atOptions.path}.redisAddress`;
    if (address && !isFaultTolerant(cluster)) v.add(address.field, message);
    return;
  }
  for (const annotation of [FAULT_TOLERANCE_ANNOTATION, STORAGE_NAMESPACE_ANNOTATION]) {
    if (annotationOf(cluster, annotation))
      atAnnotations.add(annotation, `conflicts with ${atOptions.path}; remove the annotation`);
  }
  onlyAsOption('redisPassword', 'REDIS_PASSWORD', 'redis-password');
  onlyAsOption('redisAddress', 'RAY_REDIS_ADDRESS');
  if (options.backend === 'rocksdb') return;
  if (!options.redisAddress) atOptions.add('redisAddress', 'is required: give the host and port of Redis');
  if (options.storage) atOptions.add('storage', 'is only for the rocksdb backend; remove it');
}

function checkRestartPolicy(v: Validator, { template }: HeadGroup | WorkerGroup): void {
  if (containersOf(template).length > 0 && (template.spec.restartPolicy || 'Never') !== 'Never')
    v.add('template.spec.restartPolicy', 'must be Never, or unset, with autoscaler v2');
}

export function checkAutoscaler(v: Validator, spec: RayClusterSpec): void {
  const { headGroupSpec: head, workerGroupSpecs: groups = [] } = spec;
  const { version, idleTimeoutSeconds, env = [] } = spec.autoscalerOptions ?? {};
  const atOptions = v.at('autoscalerOptions');
  const v2Env = headEnv(spec, AUTOSCALER_V2_ENV);
  const isV2ByEnv = v2Env?.value === '1' || v2Env?.value === 'true';

  if (spec.enableInTreeAutoscaling) {
    if (v2Env && version)
      v.add(v2Env.field, `${AUTOSCALER_V2_ENV} conflicts with ${atOptions.path}.version; remove it`);
    if (version === 'v2') {
      checkRestartPolicy(v.at('headGroupSpec'), head);
      groups.forEach((group, index) => checkRestartPolicy(v.at('workerGroupSpecs', index), group));
    }
    const clash = containersOf(head.template).findIndex(({ name }) => name === AUTOSCALER_CONTAINER);
    const message = `"${AUTOSCALER_CONTAINER}" is the name of the injected sidecar; rename it, or use ${atOptions.path}`;
    if (clash >= 0) v.at(HEAD_CONTAINERS, clash).add('name', message);
  } else if (isV2ByEnv) {
    v.add(v2Env.field, `${AUTOSCALER_V2_ENV} needs ${v.path}.enableInTreeAutoscaling to be true`);
  }
  atOptions.atLeast('idleTimeoutSeconds', idleTimeoutSeconds, 0);
  const reserved = env.findIndex(({ name }) => name === AUTOSCALER_COMMAND_ENV);
  if (reserved >= 0) atOptions.add(`env[${reserved}]`, `${AUTOSCALER_COMMAND_ENV} is generated; remove it`);

  const isV2 = version === 'v2' || isV2ByEnv;
  const needsV2 = `needs autoscaler v2; set ${atOptions.path}.version to v2`;
  for (const [index, { idleTimeoutSeconds: timeout, priority }] of groups.entries()) {
    const atGroup = v.at('workerGroupSpecs', index);
    atGroup.atLeast('idleTimeoutSeconds', timeout, 0);
    if (timeout !== undefined && timeout >= 0 && !isV2) atGroup.add('idleTimeoutSeconds', needsV2);
    if (priority === 0) continue;
    if (!isRayAtLeast(spec, 56)) atGroup.add('priority', `needs ${v.path}.rayVersion to be 2.56 or later`);
    else if (!isV2) atGroup.add('priority', needsV2);
  }
}

export function checkAuth(v: Validator, spec: RayClusterSpec): void {
  if (usesAuth(spec) && !isRayAtLeast(spec, 52))
    v.add('rayVersion', `must be 2.52 or later, since ${v.path}.authOptions asks for a token`);
  if (!spec.authOptions?.enableK8sTokenAuth) return;
  const field = 'authOptions.enableK8sTokenAuth';
  if (!usesAuth(spec)) v.add(field, 'needs mode to be token');
  if (!isRayAtLeast(spec, 55)) v.add(field, `needs ${v.path}.rayVersion to be 2.55 or later`);
  if (spec.authOptions.secretName) v.add(field, 'cannot be used with secretName; remove one of them');
}
