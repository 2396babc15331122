import { isDnsLabel, isDnsSubdomain, isServiceName } from '../../../api/names.ts';
import { annotationOf } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { problemsOf, type Validation, Validator } from '../../../common/validation.ts';
import { parseDuration, SECOND } from '../../../lib/time.ts';
import { invalid } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import { checkListLengths, clusterProblems, MAX_PORTS, nameProblems } from '../cluster/validate/index.ts';
import { headServiceNameOf } from '../names.ts';
import {
  FULL,
  gateways,
  httpRoutes,
  INCREMENTAL,
  type RayService,
  type RayServiceSpec,
  rayServiceSpec,
  STRATEGIES,
  type UpgradeOptions,
} from './api.ts';
import { inheritedMetadata } from './build/cluster.ts';
import { servePortsOf } from './build/services.ts';
import type { Observed, ServiceSettings } from './observe.ts';
import { asAnnotation, MAX_REMEMBERED_BYTES, readServeConfig } from './serve-config.ts';

export const TIMEOUT_ANNOTATION = 'ray.io/initializing-timeout';

/** Leaves room for a cluster's suffix, and for `-serve-svc` after that. */
const MAX_NAME_LENGTH = 47;
const CLUSTER = 'spec.rayClusterConfig';

export interface Desired {
  spec: RayServiceSpec;
  settings: ServiceSettings;
}

/** In milliseconds. Undefined if there is none, or none that makes sense. */
export function initializingTimeout(service: RayService): number | undefined {
  const text = annotationOf(service, TIMEOUT_ANNOTATION) ?? '';
  const timeout = /^\+?\d{1,10}$/.test(text) ? Number(text) * SECOND : parseDuration(text);
  return timeout && timeout > 0 ? timeout : undefined;
}

function checkUpgradeOptions(v: Validator, options: UpgradeOptions | undefined): void {
  if (!options) return v.add('', `is required for the type ${INCREMENTAL}`);
  const { maxSurgePercent: surge, stepSizePercent: step } = options;
  const surgeIsValid = surge >= 1 && surge <= FULL;
  if (!surgeIsValid) v.add('maxSurgePercent', 'must be from 1 to 100');
  if (step < 1 || step > (surgeIsValid ? surge : FULL))
    v.add('stepSizePercent', 'must be from 1 to maxSurgePercent');
  v.atLeast('intervalSeconds', options.intervalSeconds, 1);
  const { gatewayClassName, gatewayRef } = options;
  if (!gatewayRef) {
    if (!gatewayClassName)
      v.add('gatewayClassName', 'must name a GatewayClass, unless gatewayRef names a Gateway');
    return;
  }
  if (gatewayClassName) v.add('gatewayRef', 'cannot be combined with gatewayClassName; remove one');
  const { name, namespace, sectionName } = gatewayRef;
  if (!isDnsSubdomain(name)) v.add('gatewayRef.name', 'must name a Gateway');
  if (namespace && !isDnsLabel(namespace)) v.add('gatewayRef.namespace', 'must name a namespace');
  if (sectionName && !isDnsSubdomain(sectionName)) v.add('gatewayRef.sectionName', 'must name a listener');
}

function checkIncremental(v: Validator, { spec, settings }: Desired, seen: Seen): void {
  const needs = (what: string) => v.add('upgradeStrategy.type', `needs ${what}, or use NewCluster`);
  if (!settings.gates.RayServiceIncrementalUpgrade)
    needs('the feature gate RayServiceIncrementalUpgrade; turn it on');
  else if (!seen.serves(gateways) || !seen.serves(httpRoutes))
    needs('the Gateway API, which this cluster lacks; install its CRDs');
  if (!spec.rayClusterConfig.enableInTreeAutoscaling)
    v.add('rayClusterConfig.enableInTreeAutoscaling', 'must be true for an incremental upgrade');
  const { config } = readServeConfig(spec);
  const tooLong = `must be at most ${MAX_REMEMBERED_BYTES / 1024} KiB as JSON for an incremental upgrade`;
  if (config && !asAnnotation(config)) v.add('serveConfigV2', tooLong);
  checkUpgradeOptions(
    v.at('upgradeStrategy.clusterUpgradeOptions'),
    spec.upgradeStrategy?.clusterUpgradeOptions,
  );
}

function checkSpec(v: Validator, { service, seen }: Observed, { spec, settings }: Desired): void {
  const { rayClusterConfig: cluster, upgradeStrategy: { type } = {} } = spec;
  checkListLengths(v.at('rayClusterConfig'), cluster);
  v.maxItems('serveService.spec.ports', spec.serveService?.spec?.ports, MAX_PORTS);
  if (v.problems.length > 0) return;
  const metadata = { ...inheritedMetadata(service), name: service.metadata.name };
  v.problems.push(...clusterProblems({ metadata, spec: cluster }, settings, CLUSTER));
  const at = v.at('rayClusterConfig');
  if (cluster.authOptions?.enableK8sTokenAuth)
    at.add('authOptions.enableK8sTokenAuth', 'is not for a RayService; remove it to use a shared token');

  const base = type === INCREMENTAL ? undefined : spec.serveService;
  if (servePortsOf(cluster.headGroupSpec, base).length === 0)
    at.add('headGroupSpec.template.spec.containers[0].ports', 'needs a port named serve, such as 8000');
  const name = base?.metadata?.name;
  const nameRule = "must be a DNS label that starts with a letter, and not the head Service's name";
  if (name && (!isServiceName(name) || name === headServiceNameOf(service.metadata.name)))
    v.add('serveService.metadata.name', nameRule);
  if (type && !STRATEGIES.includes(type))
    v.add('upgradeStrategy.type', `must be one of ${STRATEGIES.join(', ')}`);
  if (type === INCREMENTAL) checkIncremental(v, { spec, settings }, seen);
}

/** A `serveConfigV2` that does not parse is valid here, since the applications that run can go on. */
export function validate(observed: Observed, settings: ServiceSettings): Validation<Desired> {
  const { service } = observed;
  const v = new Validator('metadata', nameProblems(service.metadata.name, MAX_NAME_LENGTH));
  if (annotationOf(service, TIMEOUT_ANNOTATION) && !initializingTimeout(service))
    v.add(`annotations.${TIMEOUT_ANNOTATION}`, 'must be seconds above 0, or a duration such as 30m');
  if (v.problems.length > 0) return { cause: invalid('InvalidRayServiceMetadata', v.problems) };
  const { spec, problems: malformed } = parseSpec(rayServiceSpec, service.spec);
  const problems = malformed ?? problemsOf((each) => checkSpec(each, observed, { spec, settings }), 'spec');
  if (!spec || problems.length > 0) return { cause: invalid('InvalidRayServiceSpec', problems) };
  return { desired: { spec, settings } };
}
