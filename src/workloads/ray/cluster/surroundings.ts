import type { Action } from '../../../plan/actions.ts';
import type { Cause } from '../../../plan/cause.ts';
import { keepAuthDefault } from './auth-default.ts';
import { autoscalerAccess } from './autoscaler.ts';
import type { Design } from './design.ts';
import { rayContainer } from './groups.ts';
import { keepIngress } from './ingress.ts';
import type { Blueprint } from './resource.ts';
import { keepHeadService, keepServeService, keepWorkerService } from './services.ts';
import type { Observed } from './situation.ts';
import { planToken } from './token.ts';

/** A cluster's children other than pods, by what has to wait for them. */
export interface Surroundings {
  /** Any new pod. */
  required: Action[];
  /** A new head. */
  forHead: Action[];
  /** Nothing. */
  optional: Action[];
  /** Why no new pod can start, which says more than the pod does. */
  obstacle?: Cause;
  cause?: Cause;
}

function keepDefaults(cluster: Blueprint): Action[] {
  const { headGroupSpec, workerGroupSpecs = [], autoscalerOptions = {} } = cluster.spec;
  const nodes = [headGroupSpec, ...workerGroupSpecs].map(({ template }) => rayContainer(template));
  return keepAuthDefault([...nodes, autoscalerOptions], cluster);
}

/** What only a new pod needs is not kept while the cluster is `atRest`. */
export function surroundings(
  design: Design,
  observed: Observed,
  { atRest }: { atRest: boolean },
): Surroundings {
  const { cluster } = design;
  const { census, service } = observed;
  const token = planToken(design, observed, atRest);
  const { action, cause } = keepHeadService(cluster, observed);
  return {
    required: [
      ...(service ? [] : [action]),
      ...keepWorkerService(cluster, observed),
      ...token.actions,
      ...(atRest ? [] : keepDefaults(cluster)),
    ],
    forHead: cluster.spec.enableInTreeAutoscaling
      ? autoscalerAccess(cluster, census.heads.length > 0, observed.seen)
      : [],
    optional: [...(service ? [action] : []), ...keepServeService(cluster), ...keepIngress(cluster, observed)],
    obstacle: token.cause,
    cause,
  };
}
