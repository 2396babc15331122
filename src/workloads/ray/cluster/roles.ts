import type { GangRole } from '../../../common/gang/gang.ts';
import { placeGang, type Placement } from '../../../common/gang/placement.ts';
import { gangKeeperOf, rayGang } from '../gang.ts';
import { HEAD_GROUP } from '../labels.ts';
import type { RaySettings } from '../settings.ts';
import { wantedPods } from './groups.ts';
import type { Blueprint } from './resource.ts';
import type { Observed } from './situation.ts';
import { headTemplate, workerTemplate } from './templates.ts';

/** The spec is built only if a scheduler asks for it, which Kubernetes' own never does. */
function role(name: string, count: number, build: () => GangRole['spec']): GangRole {
  let spec: GangRole['spec'] | undefined;
  return {
    name,
    count,
    get spec() {
      return (spec ??= build());
    },
  };
}

/** A valid cluster as a gang. With autoscaling it needs only its minimum in order to start. */
export function clusterRoles(cluster: Blueprint, settings: RaySettings): GangRole[] {
  const { enableInTreeAutoscaling, workerGroupSpecs = [] } = cluster.spec;
  return [
    role(HEAD_GROUP, 1, () => headTemplate(cluster, settings).spec),
    ...workerGroupSpecs.map((group) =>
      role(
        group.groupName,
        wantedPods(enableInTreeAutoscaling ? { ...group, replicas: group.minReplicas } : group),
        () => workerTemplate(cluster, group, settings).spec,
      ),
    ),
  ];
}

/** A RayJob keeps its cluster's group, unless the cluster has one of its own from KubeRay 1.1. */
export function clusterPlacement(
  { resource, seen, settings, scheduler }: Observed,
  cluster: Blueprint,
): Placement {
  const owner = resource.metadata.uid;
  const hasOwn = scheduler.kinds.some((kind) => seen.serves(kind) && seen.list(kind, { owner }).length > 0);
  const keeper = hasOwn ? undefined : gangKeeperOf(resource);
  const gang = rayGang(resource, clusterRoles(cluster, settings), keeper ?? resource.metadata.name);
  const placement = placeGang(scheduler, gang, seen);
  return keeper === undefined ? placement : { ...placement, keep: [] };
}
