import { type Action, keep } from '../../../model/actions.ts';
import type { Cause } from '../../../model/cause.ts';
import { secrets } from '../../../model/core-kinds.ts';
import { CLUSTER_LABEL } from '../labels.ts';
import { keepAuthDefault } from './auth-default.ts';
import { TOKEN_KEY, tokenSecretName } from './auth.ts';
import { autoscalerAccess } from './autoscaler.ts';
import { rayContainer } from './groups.ts';
import { keepIngress } from './ingress.ts';
import type { Blueprint } from './resource.ts';
import { keepHeadService, keepServeService, keepWorkerService } from './services.ts';
import type { Observed } from './situation.ts';

/** A cluster's children other than pods, by what has to wait for them. */
export interface Surroundings {
  /** Any new pod. */
  required: Action[];
  /** A new head. */
  forHead: Action[];
  /** Nothing. */
  optional: Action[];
  cause?: Cause;
}

function keepToken(cluster: Blueprint): Action[] {
  const name = cluster.spec.authOptions?.secretName ? undefined : tokenSecretName(cluster);
  if (name === undefined) return [];
  const draft = { metadata: { name, labels: { [CLUSTER_LABEL]: cluster.metadata.name } }, type: 'Opaque' };
  return [keep(secrets, draft, { shared: true, recipe: { make: 'token', key: TOKEN_KEY } })];
}

function keepDefaults(cluster: Blueprint): Action[] {
  const { headGroupSpec, workerGroupSpecs = [], autoscalerOptions = {} } = cluster.spec;
  const nodes = [headGroupSpec, ...workerGroupSpecs].map(({ template }) => rayContainer(template));
  return keepAuthDefault([...nodes, autoscalerOptions], cluster);
}

/** Secrets are not watched, so the token costs a request and is not looked for while the cluster is `atRest`. */
export function surroundings(
  cluster: Blueprint,
  observed: Observed,
  { atRest }: { atRest: boolean },
): Surroundings {
  const { census, service } = observed;
  const { action, cause } = keepHeadService(cluster, observed);
  return {
    required: [
      ...(service ? [] : [action]),
      ...keepWorkerService(cluster, observed),
      ...(atRest ? [] : [...keepToken(cluster), ...keepDefaults(cluster)]),
    ],
    forHead: cluster.spec.enableInTreeAutoscaling ? autoscalerAccess(cluster, census.heads.length > 0) : [],
    optional: [...(service ? [action] : []), ...keepServeService(cluster), ...keepIngress(cluster, observed)],
    cause,
  };
}
