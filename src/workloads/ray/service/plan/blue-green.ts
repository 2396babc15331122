// The NewCluster strategy: moves all requests together, by changing what the Services select.
import { removeGateway } from '../build/gateway.ts';
import {
  headServiceOf,
  keepHeadService,
  keepServeService,
  repointFormerServices,
  serveServiceOf,
} from '../build/services.ts';
import { type Pair, selectedBy, type Validated } from '../observe.ts';
import { type ClusterPlan, isServing } from './cluster.ts';
import type { TrafficPlan } from './running.ts';

/**
 * Both Services select the pending cluster. The switch is then final: even after a restart or an edit,
 * only the status is left to update.
 */
export function hasSwitched(observed: Validated): boolean {
  const name = observed.pending?.metadata.name;
  return (
    name !== undefined &&
    [headServiceOf(observed), serveServiceOf(observed)].every((each) => selectedBy(each) === name)
  );
}

export function planBlueGreen(
  observed: Validated,
  { active, pending }: Pair<ClusterPlan>,
  mayPromote: boolean,
): TrafficPlan {
  if (mayPromote && isServing(pending)) {
    const head = keepHeadService(pending.cluster, observed);
    // A head Service that must be made anew is back before requests move.
    const serve = head[0]?.type === 'keep' ? keepServeService(pending.cluster, observed) : [];
    return { chains: [[...head, ...serve]] };
  }
  if (!active) return { chains: [] };

  const present = serveServiceOf(observed);
  const actions = [
    ...keepHeadService(active.cluster, observed),
    ...keepServeService(active.cluster, observed),
    ...repointFormerServices(active.cluster, observed, present),
    // Left by an earlier, incremental strategy.
    ...(present && isServing(active) ? removeGateway(observed) : []),
  ];
  return { chains: actions.map((action) => [action]) };
}
