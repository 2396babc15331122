// The Services whose names stay while the cluster behind them changes.
import type { IServicePort, IServiceSpec } from 'kubernetes-models/v1';
import { type Service, services } from '../../../../api/core-kinds.ts';
import {
  annotationOf,
  type Draft,
  isTerminating,
  type Labels,
  ownerReferenceTo,
} from '../../../../api/objects.ts';
import { parseSpec } from '../../../../api/schema.ts';
import { type Action, keep, patch, remove } from '../../../../plan/actions.ts';
import { type HeadGroup, type RayCluster, rayClusterSpec } from '../../cluster/api/index.ts';
import { headService, servePorts } from '../../cluster/build/services.ts';
import { findHeadPod, isHead } from '../../cluster/observe.ts';
import {
  clip,
  clipLabel,
  CLUSTER_LABEL,
  creationEvents,
  deletionEvents,
  headServiceLabels,
  headServiceNameOf,
  originLabels,
  SERVE_LABEL,
  serveServiceNameOf,
  updateEvents,
} from '../../names.ts';
import type { RayServiceSpec } from '../api.ts';
import { type Observed, selectedBy, serveServicesOf, type Validated } from '../observe.ts';

/** The optional keys of the spec that came from the manifest, so that one dropped from it is removed. */
const SPEC_KEYS_ANNOTATION = 'muster.dev/spec-keys';
const ALWAYS_OURS = ['selector', 'ports', 'type'];
const SET_ONCE = ['clusterIP', 'clusterIPs', 'ipFamilies', 'healthCheckNodePort'];
const HEADLESS = 'None';

const selectorOf = ({ metadata }: RayCluster): Labels => ({
  [CLUSTER_LABEL]: metadata.name,
  [SERVE_LABEL]: 'true',
});

function serveLabels(name: string): Labels {
  return {
    ...originLabels({ kind: 'RayService', metadata: { name } }),
    [SERVE_LABEL]: clipLabel(`${name}-serve`),
  };
}

/** The head's serve ports, each replaced by one of the same name in `base`. Only a head without any takes all of those. */
export function servePortsOf(head: HeadGroup, base?: RayServiceSpec['serveService']): IServicePort[] {
  const declared = servePorts({ ...head, headService: undefined });
  const given = base?.spec?.ports ?? [];
  if (declared.length === 0) return given;
  return declared.map((port) => given.find(({ name }) => name === port.name) ?? port);
}

/** A cluster's Services follow its own spec, so an edit of a port waits for the cluster that has it. */
function specOf(cluster: RayCluster, observed: Validated) {
  return parseSpec(rayClusterSpec, cluster.spec).spec ?? observed.spec.rayClusterConfig;
}

const typeOf = ({ serviceType }: HeadGroup) => (serviceType || 'ClusterIP') as IServiceSpec['type'];

function keepService({ metadata, spec = {} }: Draft<Service>, live: Service | undefined): Action[] {
  if (live && isTerminating(live)) return [];
  const given = Object.keys(spec).filter((key) => !ALWAYS_OURS.includes(key) && !SET_ONCE.includes(key));
  const earlier = (live && annotationOf(live, SPEC_KEYS_ANNOTATION)?.split(',')) ?? [];
  const annotations = {
    ...metadata.annotations,
    ...(given.length > 0 && { [SPEC_KEYS_ANNOTATION]: given.toSorted().join() }),
  };
  const owns = [...new Set([...ALWAYS_OURS, ...given, ...earlier])].map((key) => `spec.${key}`);
  const options = { owns: ['metadata', ...owns], ...creationEvents('Service') };
  return [keep(services, { metadata: { ...metadata, annotations }, spec }, options)];
}

export function headServiceOf(observed: Observed): Service | undefined {
  return observed.services.find(isHead);
}

export function keepHeadService(cluster: RayCluster, observed: Validated): Action[] {
  const { service, settings, seen } = observed;
  const parsed = { metadata: cluster.metadata, spec: specOf(cluster, observed) };
  const { spec = {}, metadata: ofCluster } = headService(parsed, settings, findHeadPod(cluster, seen));
  const live = headServiceOf(observed);
  // Kubernetes cannot give a headless Service an address.
  const needsAddress = live?.spec?.clusterIP === HEADLESS && spec.type !== 'ClusterIP';
  if (needsAddress && selectedBy(live) !== cluster.metadata.name)
    return [remove(services, live, deletionEvents('Service'))];
  // One that has an address, as KubeRay 1.1's do, keeps it and goes on leaving out a head that is not ready.
  const { publishNotReadyAddresses, ...withAddress } = spec;
  const keepsAddress = live && live.spec?.clusterIP !== HEADLESS && spec.clusterIP === HEADLESS;
  const name = live?.metadata.name ?? headServiceNameOf(service.metadata.name);
  const metadata = { name, labels: headServiceLabels(service), annotations: ofCluster.annotations };
  return keepService({ metadata, spec: keepsAddress ? withAddress : spec }, live);
}

function serveServiceName(observed: Validated): string {
  const given = observed.spec.serveService?.metadata?.name;
  const usual = serveServiceNameOf(observed.service.metadata.name);
  // KubeRay up to 1.3 shortened long names.
  const short = clip(given || usual);
  return observed.services.some(({ metadata }) => metadata.name === short) ? short : given || usual;
}

export function serveServiceOf(observed: Validated): Service | undefined {
  const name = serveServiceName(observed);
  return observed.services.find(({ metadata }) => metadata.name === name);
}

export function keepServeService(cluster: RayCluster, observed: Validated): Action[] {
  const base = observed.spec.serveService;
  const head = specOf(cluster, observed).headGroupSpec;
  const metadata = {
    name: serveServiceName(observed),
    finalizers: base?.metadata?.finalizers,
    labels: { ...base?.metadata?.labels, ...serveLabels(observed.service.metadata.name) },
    annotations: base?.metadata?.annotations,
  };
  const type = base?.spec?.type || typeOf(head);
  const spec = { ...base?.spec, type, selector: selectorOf(cluster), ports: servePortsOf(head, base) };
  return keepService({ metadata, spec }, serveServiceOf(observed));
}

/** A serve Service that the spec no longer asks for may still have clients, so it is pointed at each new cluster. */
export function repointFormerServices(cluster: RayCluster, observed: Observed, present?: Service): Action[] {
  return serveServicesOf(observed)
    .filter(
      (service) =>
        service !== present && !isTerminating(service) && selectedBy(service) !== cluster.metadata.name,
    )
    .map((service) =>
      patch(services, service, { spec: { selector: selectorOf(cluster) } }, updateEvents('Service')),
    );
}

/** The Service that a route's backend names. It belongs to the cluster, and so goes with it. */
export function clusterServeService(cluster: RayCluster, observed: Validated) {
  const name = serveServiceNameOf(cluster.metadata.name);
  const ports = servePortsOf(specOf(cluster, observed).headGroupSpec);
  const ownerReferences = [ownerReferenceTo(cluster)];
  const metadata = { name, labels: serveLabels(cluster.metadata.name), ownerReferences };
  const spec = { type: 'ClusterIP' as const, selector: selectorOf(cluster), ports };
  const { port } = ports.find((each) => each.name === 'serve') ?? ports[0] ?? {};
  return { actions: keepService({ metadata, spec }, observed.seen.get(services, name)), name, port };
}
