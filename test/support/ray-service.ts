// Small RayService manifests, and one service in a `Simulation` with a stand-in for Serve on each head.
import { pods, services } from '../../src/api/core-kinds.ts';
import { Simulation } from '../../src/simulate/simulation.ts';
import { rayClusterDefinition, rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { rayClusterController } from '../../src/workloads/ray/cluster/controller.ts';
import {
  gateways,
  httpRoutes,
  rayServiceDefinition,
  rayServices,
} from '../../src/workloads/ray/service/api.ts';
import { rayServiceController } from '../../src/workloads/ray/service/controller.ts';
import { DEFAULT_RAY_SETTINGS } from '../../src/workloads/ray/settings.ts';
import { conditionOf, rayTemplate, workerGroup } from './ray-cluster.ts';
import { settling } from './settling.ts';
import { StandInServe } from './stand-in-serve.ts';

export const serveConfig = (path = 'model:v1') =>
  `applications:\n  - name: model\n    import_path: ${path}\n`;

export const rayService = ({ metadata = {}, cluster = {}, ...spec } = {}) => ({
  apiVersion: 'ray.io/v1',
  kind: 'RayService',
  metadata: { name: 'demo', namespace: 'default', ...metadata },
  spec: {
    serveConfigV2: serveConfig(),
    rayClusterConfig: {
      headGroupSpec: { template: rayTemplate() },
      workerGroupSpecs: [workerGroup('small', 1)],
      ...cluster,
    },
    ...spec,
  },
});

export const incrementalService = (options = {}, more = {}) =>
  rayService({
    cluster: { enableInTreeAutoscaling: true },
    upgradeStrategy: {
      type: 'NewClusterWithIncrementalUpgrade',
      clusterUpgradeOptions: {
        gatewayClassName: 'test',
        maxSurgePercent: 50,
        stepSizePercent: 25,
        intervalSeconds: 10,
        ...options,
      },
    },
    ...more,
  });

/** An edit that needs a new cluster. */
export const useImage = (image, path?) => (spec) => {
  spec.rayClusterConfig.headGroupSpec.template.spec.containers[0].image = image;
  if (path) spec.serveConfigV2 = serveConfig(path);
};

/** The status that a gateway controller writes once it has acted on a Gateway or an HTTPRoute. */
export function acceptedStatus({ kind, metadata, spec }) {
  const conditions = ['Accepted', kind === 'Gateway' ? 'Programmed' : 'ResolvedRefs'].map((type) => ({
    type,
    status: 'True',
    reason: type,
    message: '',
    lastTransitionTime: metadata.creationTimestamp,
    observedGeneration: metadata.generation,
  }));
  if (kind === 'Gateway') return { conditions };
  return { parents: [{ parentRef: spec.parentRefs[0], controllerName: 'example.com/stand-in', conditions }] };
}

/** Applies the manifest and settles. `before` runs first, and is given the world. */
export function simulateService(manifest, { settings = {}, before = (_world) => {}, ...assume } = {}) {
  const all = { ...DEFAULT_RAY_SETTINGS, zeroDowntime: true, ...settings };
  const heads = new Map();
  const serveOn = ({ metadata: { uid } }) => {
    if (!heads.has(uid)) heads.set(uid, Object.assign(new StandInServe(), world.newHeads));
    return heads.get(uid);
  };
  const gatewayControllers = [gateways, httpRoutes].map((kind) => ({
    name: 'stand-in',
    kind,
    uses: [],
    manages: () => world.gatewayWorks,
    plan: () => ({}),
    report: acceptedStatus,
  }));
  const sim = new Simulation({
    controllers: [rayServiceController(all), rayClusterController(all, undefined), ...gatewayControllers],
    definitions: [rayServiceDefinition, rayClusterDefinition],
    serves: ({ kind }) => kind !== 'Route',
    reply: (request) => serveOn(request.endpoint.pod).reply(request),
    ...assume,
  });
  const { name, namespace } = manifest.metadata;
  const world = {
    ...settling(sim),
    sim,
    gatewayWorks: true,
    /** Fields of the stand-ins of heads yet to be asked. */
    newHeads: {},
    get service() {
      return world.get(rayServices, name);
    },
    get status() {
      return world.service.status;
    },
    get cause() {
      return sim.causeOf(world.service);
    },
    /** Names, as all of a world's clusters are. */
    get active() {
      return world.status.activeServiceStatus?.rayClusterName;
    },
    get pending() {
      return world.status.pendingServiceStatus?.rayClusterName;
    },
    get clusters() {
      return sim.store.list(rayClusters).map(({ metadata }) => metadata.name);
    },
    /** Where the serve Service leads. */
    get selected() {
      return world.get(services, `${name}-serve-svc`)?.spec.selector['ray.io/cluster'];
    },
    /** The route's weights, by cluster. */
    get weights() {
      const backends = world.get(httpRoutes, `${name}-httproute`)?.spec.rules[0].backendRefs ?? [];
      return Object.fromEntries(
        backends.map((backend) => [backend.name.replace('-serve-svc', ''), backend.weight]),
      );
    },
    get: (kind, child) => sim.store.get(kind, child, namespace),
    cluster: (cluster) => world.get(rayClusters, cluster),
    pods: (cluster) =>
      sim.store.list(pods).filter(({ metadata }) => metadata.labels['ray.io/cluster'] === cluster),
    head: (cluster) =>
      world.pods(cluster).find(({ metadata }) => metadata.labels['ray.io/node-type'] === 'head'),
    serve: (cluster) => world.head(cluster) && serveOn(world.head(cluster)),
    condition: (type) => conditionOf(world.service, type),
    events: (reason) =>
      sim.events.filter((event) => event.reason === reason && event.about === `RayService/${name}`),

    /** `change` is given a copy of the spec and of the metadata. */
    edit(change, { settle = true } = {}) {
      const edited = structuredClone(world.service);
      change(edited.spec, edited.metadata);
      sim.apply(edited);
      if (settle) sim.settle();
    },
    /** Changes a cluster's stand-in, and settles. */
    tell(cluster, fields) {
      Object.assign(world.serve(cluster), fields);
      sim.settle();
    },
  };
  before(world);
  sim.apply(manifest);
  sim.settle();
  return world;
}
