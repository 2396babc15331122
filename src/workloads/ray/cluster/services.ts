import { type Service, services } from '../../../api/core-kinds.ts';
import { annotationOf, type Draft, oldestFirst } from '../../../api/objects.ts';
import { type Action, keep } from '../../../plan/actions.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import { CLUSTER_LABEL, NODE_TYPE_LABEL, originLabels, SERVE_LABEL } from '../labels.ts';
import { creationEvents } from './events.ts';
import { headService, servePorts } from './head-service.ts';
import type { Blueprint } from './resource.ts';
import type { Observed } from './situation.ts';
import { SERVE_SERVICE_ANNOTATION } from './validate.ts';

export const WORKER_SERVICE_LABEL = 'ray.io/headless-worker-svc';

const EVENTS = creationEvents('Service');

/** Allocated by Kubernetes, or fixed at creation. */
const FIXED_FIELDS = new Set([
  'clusterIP',
  'clusterIPs',
  'ipFamilies',
  'healthCheckNodePort',
  'loadBalancerClass',
]);

const isHeadless = ({ spec }: Draft<Service>) => spec?.clusterIP === 'None';

/** Only what the draft sets, so that a restriction which somebody added by hand is never lifted. */
function mutablePaths({ spec }: Draft<Service>): string[] {
  const fields = Object.keys(spec ?? {}).filter((field) => !FIXED_FIELDS.has(field));
  return ['metadata', ...fields.map((field) => `spec.${field}`)];
}

/** A live Service keeps its name, which workers know, and its address. `cause` tells of an edit that needs a new one. */
export function keepHeadService(cluster: Blueprint, observed: Observed): { action: Action; cause?: Cause } {
  const { service: live, census, settings } = observed;
  const headClusterIp = live ? !isHeadless(live) : settings.headClusterIp;
  const draft = headService(cluster, { ...settings, headClusterIp }, census.heads[0]);
  if (!live) return { action: keep(services, draft, { owns: mutablePaths(draft), ...EVENTS }) };

  const { name, namespace } = live.metadata;
  const type = draft.spec?.type;
  const needsAddress = isHeadless(live) && type !== 'ClusterIP';
  const chosenName = cluster.spec.headGroupSpec.headService?.metadata?.name || name;
  const chosenIp = cluster.spec.headGroupSpec.headService?.spec?.clusterIP || live.spec?.clusterIP;
  const obstacle =
    (needsAddress && `is headless, and cannot become a ${type} in place`) ||
    (chosenName !== name && `cannot be renamed to ${chosenName} in place`) ||
    (chosenIp !== live.spec?.clusterIP && `cannot change its clusterIP to ${chosenIp} in place`);
  const owns = needsAddress ? ['metadata', 'spec.selector'] : mutablePaths(draft);
  // Somebody else's Service with the head's labels is used as it is.
  const action = keep(
    services,
    { ...draft, metadata: { ...draft.metadata, name } },
    { owns, shared: true, ...EVENTS },
  );
  if (!obstacle) return { action };
  const cause = stuck('HeadServiceOutdated', `Service ${name} ${obstacle}; delete it to have it made anew`, {
    about: { kind: 'Service', name, namespace },
  });
  return { action, cause };
}

export function keepServeService(cluster: Blueprint): Action[] {
  if (annotationOf(cluster, SERVE_SERVICE_ANNOTATION) !== 'true') return [];
  const { metadata, spec } = cluster;
  const labels = {
    ...originLabels({ kind: 'RayCluster', metadata }),
    [SERVE_LABEL]: `${metadata.name}-serve`,
  };
  const draft: Draft<Service> = {
    metadata: { name: `${metadata.name}-serve-svc`, labels },
    spec: {
      type: (spec.headGroupSpec.serviceType || 'ClusterIP') as NonNullable<Service['spec']>['type'],
      selector: { [CLUSTER_LABEL]: metadata.name },
      ports: servePorts(spec.headGroupSpec),
    },
  };
  return [keep(services, draft, { owns: ['spec.type', 'spec.selector', 'spec.ports'], ...EVENTS })];
}

/** Older operators called it otherwise, so it is found by label. */
export function workerServiceOf(cluster: string, seen: Seen): Service | undefined {
  return seen.list(services, { label: WORKER_SERVICE_LABEL, value: cluster }).toSorted(oldestFirst)[0];
}

/** Lets the hosts of a replica find each other by name. */
export function keepWorkerService({ metadata: { name }, spec }: Blueprint, { seen }: Observed): Action[] {
  if (!spec.workerGroupSpecs?.some(({ numOfHosts }) => numOfHosts > 1)) return [];
  const live = workerServiceOf(name, seen);
  const draft: Draft<Service> = {
    metadata: { name: live?.metadata.name ?? `${name}-headless`, labels: { [WORKER_SERVICE_LABEL]: name } },
    spec: {
      type: 'ClusterIP',
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      selector: { [CLUSTER_LABEL]: name, [NODE_TYPE_LABEL]: 'worker' },
    },
  };
  return [keep(services, draft, { owns: ['spec.selector'], shared: live !== undefined, ...EVENTS })];
}
