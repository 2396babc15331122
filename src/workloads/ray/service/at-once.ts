// Moves all requests together, by changing what the Services select.
import { remove } from '../../../plan/actions.ts';
import { deletionEvents } from '../names.ts';
import { gateways, httpRoutes } from './gateway-kinds.ts';
import type { Member } from './member.ts';
import { selectedBy, type ValidScene } from './scene.ts';
import {
  headServiceOf,
  keepHeadService,
  keepServeService,
  repointFormerServices,
  serveServiceOf,
} from './services.ts';
import { isServing, type Pair, type Traffic } from './traffic.ts';

/**
 * Both Services select the pending cluster. That is the point of no return: whatever has happened since, such as
 * a restart or an edit, only the status is left to follow.
 */
export function hasSwitched(scene: ValidScene): boolean {
  const name = scene.pending?.metadata.name;
  return (
    name !== undefined &&
    [headServiceOf(scene), serveServiceOf(scene)].every((each) => selectedBy(each) === name)
  );
}

export function moveAtOnce(
  scene: ValidScene,
  { active, pending }: Pair<Member>,
  mayPromote: boolean,
): Traffic {
  if (mayPromote && isServing(pending)) {
    const head = keepHeadService(pending.cluster, scene);
    // A head Service that must be made anew is back before requests move.
    const serve = head[0]?.type === 'keep' ? keepServeService(pending.cluster, scene) : [];
    return { chains: [[...head, ...serve]] };
  }
  if (!active) return { chains: [] };

  const { gateway, route } = scene;
  const present = serveServiceOf(scene);
  // What an earlier, incremental strategy left.
  const leftovers =
    present && isServing(active)
      ? [
          route && remove(httpRoutes, route, deletionEvents('HTTPRoute')),
          gateway && remove(gateways, gateway, deletionEvents('Gateway')),
        ]
      : [];
  const actions = [
    ...keepHeadService(active.cluster, scene),
    ...keepServeService(active.cluster, scene),
    ...repointFormerServices(active.cluster, scene, present),
    ...leftovers.filter((action) => action !== undefined),
  ];
  return { chains: actions.map((action) => [action]) };
}
