import { schemalessCrd, useCrds } from './crds.ts';
import { upstreamCrd } from './upstream.ts';

const GROUP = 'gateway.networking.k8s.io';

/** For a kind that a gateway must be able to watch, and that Muster never touches. */
const placeholder = (kind, plural, scope?) =>
  schemalessCrd(GROUP, { kind, plural }, { scope, versions: ['v1', 'v1beta1'] });

/** Installs the real CRDs of Gateway and HTTPRoute for the current test. */
export function useGatewayApi({ forGateway = false } = {}) {
  const others = [
    placeholder('GatewayClass', 'gatewayclasses', 'Cluster'),
    placeholder('GRPCRoute', 'grpcroutes'),
    placeholder('TLSRoute', 'tlsroutes'),
    placeholder('ReferenceGrant', 'referencegrants'),
    placeholder('BackendTLSPolicy', 'backendtlspolicies'),
  ];
  return useCrds(
    upstreamCrd(`${GROUP}_gateways`),
    upstreamCrd(`${GROUP}_httproutes`),
    ...(forGateway ? others : []),
  );
}
