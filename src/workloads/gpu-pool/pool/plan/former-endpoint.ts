// Running clients have TensorFusion's Service in their env. Muster adds its own replicas to that Service, in an
// EndpointSlice of its own, so that the Service is as it was if TensorFusion returns.
import { endpointSlices, services } from '../../../../api/core-kinds.ts';
import { specHash } from '../../../../api/hash.ts';
import { isServiceName } from '../../../../api/names.ts';
import { sortedBy } from '../../../../common/replicas.ts';
import { type Action, keep, remove } from '../../../../plan/actions.ts';
import type { Access } from '../../../../plan/controller.ts';
import { rolloutStates } from '../../rollout-state.ts';
import type { Observed } from '../observe.ts';

const SERVICE_NAME = 'kubernetes.io/service-name';
/** On the chart's Service, from which Kubernetes copies it to the Service's EndpointSlices. */
const OWN_SERVICE = 'muster.dev/connection-endpoint';

export const FORMER_ENDPOINT_ACCESS: readonly Access[] = [
  { kind: services, verbs: ['create'] },
  { kind: endpointSlices, watch: { label: OWN_SERVICE } },
  { kind: endpointSlices, watch: 'ours', verbs: ['create', 'patch', 'delete'] },
];

/** The Service in a URL such as `http://name.namespace.svc:8080`. A short name would mean the client's namespace. */
export function serviceIn(url: unknown): { name: string; namespace: string; port: number } | undefined {
  const pattern = /^http:\/\/([-a-z0-9]+)\.([-a-z0-9]+)(?:\.svc(?:\.[-a-z0-9.]+)?)?(?::(\d{1,5}))?\/?$/;
  const [, name = '', namespace = '', port = '80'] = (typeof url === 'string' && pattern.exec(url)) || [];
  return isServiceName(name) ? { name, namespace, port: Number(port) } : undefined;
}

export function planFormerEndpoints({ pool, settings, seen }: Observed): Action[] {
  // As for `muster diff`, which need not have the operator's flags.
  if (!settings.connectionUrl) return [];
  const own = settings.schedulerName ? undefined : serviceIn(settings.connectionUrl);
  const replicas = own
    ? seen
        .list(endpointSlices, { label: SERVICE_NAME, value: own.name })
        .filter(({ metadata }) => metadata.namespace === own.namespace)
    : [];
  // The state has the config of every client that still runs.
  const former = (rolloutStates.client.read(pool)?.configs ?? [])
    .flatMap(({ config }) => serviceIn(config.operatorEndpoint) ?? [])
    .filter(
      ({ name, namespace }) =>
        own && namespace === settings.namespace && (name !== own.name || namespace !== own.namespace),
    );

  const actions: Action[] = [];
  const kept = new Set<string>();
  for (const { name, namespace, port } of new Map(former.map((each) => [each.name, each])).values()) {
    const service = seen.lookUp(services, name, namespace);
    // It goes with TensorFusion's chart.
    if (!service)
      actions.push(
        keep(services, { metadata: { name, namespace }, spec: { ports: [{ port }] } }, { shared: true }),
      );
    const portName = service?.spec?.ports?.find((each) => each.port === port)?.name ?? '';
    for (const { metadata: source, addressType, endpoints, ports } of replicas) {
      const labels = { [SERVICE_NAME]: name, 'endpointslice.kubernetes.io/managed-by': 'muster.dev' };
      const metadata = {
        name: `${name}-muster-${specHash([pool.metadata.name, source.name])}`,
        namespace,
        labels,
      };
      // Kubernetes writes null for none.
      const addresses = (Array.isArray(endpoints) ? endpoints : []).map(({ addresses, conditions }) => ({
        addresses,
        conditions,
      }));
      const slice = {
        metadata,
        addressType,
        endpoints: sortedBy(addresses, (each) => each.addresses),
        ports: (ports ?? []).slice(0, 1).map((each) => ({ name: portName, port: each.port })),
      };
      kept.add(metadata.name);
      actions.push(keep(endpointSlices, slice, { owns: ['endpoints', 'ports'] }));
    }
  }
  const unused = seen
    .list(endpointSlices, { owner: pool.metadata.uid })
    .filter(({ metadata }) => !kept.has(metadata.name));
  return [...actions, ...unused.map((slice) => remove(endpointSlices, slice))];
}
