import { isServiceName } from '../../../api/names.ts';
import { annotationOf, type Problem } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { lengthProblems } from '../../../common/validation.ts';
import { parseDuration, SECOND } from '../../../lib/time.ts';
import { type Cause, invalid } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import {
  clusterProblems,
  listProblems,
  MAX_PORTS,
  nameProblems,
  notYetSupported,
  unsupportedFields,
} from '../cluster/validate/index.ts';
import { problem } from '../cluster/validate/options.ts';
import type { RaySettings } from '../settings.ts';
import {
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
import { FULL } from './plan/incremental.ts';
import { MAX_REMEMBERED_BYTES, readServeConfig, rememberable } from './serve-config.ts';

export const TIMEOUT_ANNOTATION = 'ray.io/initializing-timeout';

/** Leaves room for a cluster's suffix, and for `-serve-svc` after that. */
const MAX_NAME_LENGTH = 47;
const CLUSTER = 'spec.rayClusterConfig';
const TYPE = 'spec.upgradeStrategy.type';
const OPTIONS = 'spec.upgradeStrategy.clusterUpgradeOptions';

/** In milliseconds. Undefined if there is none, or none that makes sense. */
export function initializingTimeout(service: RayService): number | undefined {
  const text = annotationOf(service, TIMEOUT_ANNOTATION) ?? '';
  const timeout = /^\+?\d{1,10}$/.test(text) ? Number(text) * SECOND : parseDuration(text);
  return timeout && timeout > 0 ? timeout : undefined;
}

function* metadataProblems(service: RayService): Iterable<Problem> {
  yield* nameProblems(service.metadata.name, MAX_NAME_LENGTH);
  if (annotationOf(service, TIMEOUT_ANNOTATION) && !initializingTimeout(service)) {
    yield problem(
      `metadata.annotations.${TIMEOUT_ANNOTATION}`,
      'must be seconds above 0, or a duration such as 30m',
    );
  }
}

function* incrementalProblems(spec: RayServiceSpec, settings: RaySettings, seen: Seen): Iterable<Problem> {
  if (!settings.gates.RayServiceIncrementalUpgrade) {
    yield problem(TYPE, 'needs the feature gate RayServiceIncrementalUpgrade; turn it on, or use NewCluster');
  } else if (!seen.serves(gateways) || !seen.serves(httpRoutes)) {
    yield problem(
      TYPE,
      'needs the Gateway API, which this cluster lacks; install its CRDs, or use NewCluster',
    );
  }
  if (!spec.rayClusterConfig.enableInTreeAutoscaling)
    yield problem(`${CLUSTER}.enableInTreeAutoscaling`, 'must be true for an incremental upgrade');
  const { config } = readServeConfig(spec);
  if (config && !rememberable(config))
    yield problem(
      'spec.serveConfigV2',
      `must be at most ${MAX_REMEMBERED_BYTES / 1024} KiB as JSON for an incremental upgrade`,
    );

  const options = spec.upgradeStrategy?.clusterUpgradeOptions;
  if (options) yield* optionProblems(options);
  else yield problem(OPTIONS, `is required for the type ${INCREMENTAL}`);
}

function* optionProblems(options: UpgradeOptions): Iterable<Problem> {
  const { maxSurgePercent: surge, stepSizePercent: step } = options;
  const surgeIsValid = surge >= 1 && surge <= FULL;
  if (!surgeIsValid) yield problem(`${OPTIONS}.maxSurgePercent`, 'must be from 1 to 100');
  if (step < 1 || step > (surgeIsValid ? surge : FULL))
    yield problem(`${OPTIONS}.stepSizePercent`, 'must be from 1 to maxSurgePercent');
  if (options.intervalSeconds < 1) yield problem(`${OPTIONS}.intervalSeconds`, 'must be 1 or more');
  if (!options.gatewayClassName) yield problem(`${OPTIONS}.gatewayClassName`, 'must name a GatewayClass');
}

function* specProblems(
  service: RayService,
  spec: RayServiceSpec,
  settings: RaySettings,
  seen: Seen,
): Iterable<Problem> {
  const { rayClusterConfig: cluster, upgradeStrategy: { type } = {} } = spec;
  const overlong = [
    ...listProblems(cluster, CLUSTER),
    ...lengthProblems('spec.serveService.spec.ports', spec.serveService?.spec?.ports, MAX_PORTS),
  ];
  if (overlong.length > 0) return yield* overlong;
  const metadata = { ...inheritedMetadata(service), name: service.metadata.name };
  yield* clusterProblems({ metadata, spec: cluster }, settings, CLUSTER);
  if (cluster.authOptions?.enableK8sTokenAuth)
    yield problem(
      `${CLUSTER}.authOptions.enableK8sTokenAuth`,
      'is not for a RayService; remove it to use a shared token',
    );

  const base = type === INCREMENTAL ? undefined : spec.serveService;
  if (servePortsOf(cluster.headGroupSpec, base).length === 0)
    yield problem(
      `${CLUSTER}.headGroupSpec.template.spec.containers[0].ports`,
      'needs a port named serve, such as 8000',
    );
  const name = base?.metadata?.name;
  if (name && (!isServiceName(name) || name === `${service.metadata.name}-head-svc`))
    yield problem(
      'spec.serveService.metadata.name',
      "must be a DNS label that starts with a letter, and not the head Service's name",
    );

  if (type && !STRATEGIES.includes(type)) yield problem(TYPE, `must be one of ${STRATEGIES.join(', ')}`);
  if (type === INCREMENTAL) yield* incrementalProblems(spec, settings, seen);
}

type Checked = { spec: RayServiceSpec; cause?: undefined } | { spec?: undefined; cause: Cause };

/** A `serveConfigV2` that does not parse is no obstacle here, since the applications that run can go on. */
export function check(service: RayService, settings: RaySettings, seen: Seen): Checked {
  const ofMetadata = [...metadataProblems(service)];
  if (ofMetadata.length > 0) return { cause: invalid('InvalidRayServiceMetadata', ofMetadata) };
  const { spec, problems } = parseSpec(rayServiceSpec, service.spec);
  const ofSpec = problems ?? [...specProblems(service, spec, settings, seen)];
  if (!spec || ofSpec.length > 0) return { cause: invalid('InvalidRayServiceSpec', ofSpec) };
  const unsupported = unsupportedFields(spec.rayClusterConfig, CLUSTER);
  return unsupported.length > 0 ? { cause: notYetSupported(unsupported) } : { spec };
}
