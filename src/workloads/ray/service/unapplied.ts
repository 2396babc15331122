// What the manifest says that has no effect at present. None of it stops the service.
import type { Reason } from '../../../api/conditions.ts';
import { compareText, containersOf, type Labels, namedPort } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { listSome } from '../../../plan/cause.ts';
import { type RayCluster, rayClusterSpec } from '../cluster/api/index.ts';
import { SERVE_PORT, wantedReplicas } from '../cluster/spec.ts';
import { INCREMENTAL } from './api.ts';
import { whyAutoRollbackIsIgnored } from './auto-rollback.ts';
import { inheritedMetadata } from './build/cluster.ts';
import { servePortsOf } from './build/services.ts';
import { strategyOf, type Validated } from './observe.ts';
import { matchOf, REVISION, revisionFor } from './revisions.ts';
import { httpPort, readServeConfig, unknownFields } from './serve-config.ts';
import { isHeld } from './takeover.ts';
import { TIMEOUT_ANNOTATION } from './validate.ts';

function differingKeys(field: string, wanted: Labels, live: Labels = {}): string[] {
  return Object.keys(wanted)
    .filter((key) => key !== TIMEOUT_ANNOTATION && wanted[key] !== live[key])
    .map((key) => `metadata.${field}.${key}`);
}

/** Edited since the cluster was made, without being a reason for a new one. */
function deferredFields(cluster: RayCluster, { service, spec }: Validated): string[] {
  const has = REVISION.read(cluster)?.deferred ?? {};
  const wanted = revisionFor(service.spec.rayClusterConfig).deferred;
  const live = parseSpec(rayClusterSpec, cluster.spec).spec?.workerGroupSpecs ?? [];
  const alreadyMet = (spec.rayClusterConfig.workerGroupSpecs ?? []).flatMap((group, index) => {
    const isEqual = live[index] && wantedReplicas(live[index]) === wantedReplicas(group);
    return isEqual ? `workerGroupSpecs[${index}].replicas` : [];
  });
  const { labels, annotations } = inheritedMetadata(service);
  return [
    ...Object.keys({ ...has, ...wanted })
      .filter((field) => has[field] !== wanted[field] && !alreadyMet.includes(field))
      .map((field) => `spec.rayClusterConfig.${field}`),
    ...differingKeys('labels', labels, cluster.metadata.labels),
    ...differingKeys('annotations', annotations, cluster.metadata.annotations),
  ].toSorted(compareText);
}

function* waitingForCluster(cluster: RayCluster, observed: Validated): Iterable<string> {
  const subject = `RayCluster ${cluster.metadata.name}`;
  const fit = matchOf(cluster, revisionFor(observed.service.spec.rayClusterConfig));
  if (fit === 'held') {
    yield `${subject} differed from spec.rayClusterConfig when it was taken over; the next edit of that rolls out a new one`;
    if (!observed.pendingName && isHeld(cluster, observed))
      yield 'it keeps its applications until the next edit of the spec';
  } else if (!fit && strategyOf(observed) === 'None') {
    yield `${subject} differs from spec.rayClusterConfig, and the upgrade strategy is None; delete it to have it made anew`;
  } else if (fit === 'same') {
    const fields = deferredFields(cluster, observed);
    if (fields.length > 0)
      yield `edits of ${fields.join(', ')} wait for the next cluster; edit ${subject} to apply them now`;
  }
}

function* ignoredInConfig({ spec }: Validated, cluster: RayCluster | undefined): Iterable<string> {
  const { config } = readServeConfig(spec);
  if (!config) return;
  const unknown = unknownFields(config);
  if (unknown.length > 0)
    yield `spec.serveConfigV2 has ${listSome(unknown)}, which Ray 2.61 ignores; check the spelling`;
  const ray = containersOf(cluster?.spec.headGroupSpec?.template)[0];
  const [listening, declared] = [httpPort(config), namedPort(ray, 'serve') ?? SERVE_PORT];
  if (ray && listening !== declared)
    yield `Serve's http_options.port is ${listening}, but requests and health checks go to ${declared}; give the head's port named serve the same number`;
}

function* ignoredFields(observed: Validated): Iterable<string> {
  const { serveService, rayClusterConfig, upgradeStrategy } = observed.spec;
  const ofAnnotation = whyAutoRollbackIsIgnored(observed.service);
  if (ofAnnotation) yield ofAnnotation;
  if (rayClusterConfig.headGroupSpec.headService?.metadata?.name)
    yield `spec.rayClusterConfig.headGroupSpec.headService.metadata.name is left out of new clusters, since two would share it in an upgrade; reach the head at ${observed.service.metadata.name}-head-svc`;
  for (const field of ['serviceUnhealthySecondThreshold', 'deploymentUnhealthySecondThreshold'] as const) {
    if (observed.spec[field] !== undefined)
      yield `spec.${field} has no effect, since bad health never replaces a cluster`;
  }
  if (strategyOf(observed) === INCREMENTAL) {
    if (serveService) yield 'spec.serveService has no effect, since requests come through the Gateway';
    return;
  }
  if (upgradeStrategy?.clusterUpgradeOptions)
    yield `spec.upgradeStrategy.clusterUpgradeOptions has no effect unless the type is ${INCREMENTAL}`;
  const used = servePortsOf(rayClusterConfig.headGroupSpec, serveService);
  for (const [index, port] of (serveService?.spec?.ports ?? []).entries()) {
    if (!used.includes(port))
      yield `spec.serveService.spec.ports[${index}] is left out; name it ${used.map(({ name }) => name).join(' or ')} to use it`;
  }
}

export function unappliedOf(observed: Validated): Reason | undefined {
  const cluster = observed.pendingName ? observed.pending : observed.active;
  const waiting = cluster ? [...waitingForCluster(cluster, observed)] : [];
  const message = [...waiting, ...ignoredFields(observed), ...ignoredInConfig(observed, cluster)].join('; ');
  return message ? { reason: waiting.length > 0 ? 'NeedsNewCluster' : 'FieldsIgnored', message } : undefined;
}
