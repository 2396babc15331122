import { useCrds } from './crds.ts';
import { upstreamCrd } from './upstream.ts';

const GROUP = 'gateway.networking.k8s.io';

/** For a kind that a gateway must be able to watch, and that Muster never touches. It has no schema. */
function placeholder(kind, plural, scope = 'Namespaced') {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const version = (name) => ({
    name,
    served: true,
    storage: name === 'v1',
    schema,
    subresources: { status: {} },
  });
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${GROUP}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
    },
    spec: { group: GROUP, scope, names: { kind, plural }, versions: ['v1', 'v1beta1'].map(version) },
  };
}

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
