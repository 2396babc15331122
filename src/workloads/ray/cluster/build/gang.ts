import { controllerOf, type KubeObject, labelOf } from '../../../../api/objects.ts';
import { type Gang, type GangRole, inheritedAnnotations } from '../../../../common/gang/gang.ts';
import { hasGangObject, placeGang, type Placement } from '../../../../common/gang/placement.ts';
import { HEAD_GROUP } from '../../names.ts';
import type { RaySettings } from '../../settings.ts';
import type { ParsedCluster } from '../api/index.ts';
import type { Validated } from '../observe.ts';
import { wantedPods } from '../spec.ts';
import { headTemplate, workerTemplate } from './templates.ts';

/** The RayJob that keeps this cluster's gang, so that the submitter has room in it too. */
function owningJobOf(cluster: KubeObject): string | undefined {
  const owner = controllerOf(cluster);
  return owner?.kind === 'RayJob' ? owner.name : undefined;
}

/** The gang of a RayCluster or a RayJob. Neither has fields for one, so its settings are in their labels. */
export function rayGang(
  owner: KubeObject,
  roles: readonly GangRole[],
  name = owningJobOf(owner) ?? owner.metadata.name,
): Gang {
  const optIn = labelOf(owner, 'ray.io/gang-scheduling-enabled');
  return {
    owner,
    name,
    aliases: { volcano: `ray-${name}-pg` },
    roles,
    optedIn: optIn !== undefined && optIn.toLowerCase() !== 'false',
    annotations: inheritedAnnotations(owner),
  };
}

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
export function clusterRoles(cluster: ParsedCluster, settings: RaySettings): GangRole[] {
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

/** A RayJob owns its cluster's PodGroup, unless the cluster has one of its own from KubeRay 1.1. */
export function clusterPlacement({ resource, cluster, seen, settings, scheduler }: Validated): Placement {
  const job = hasGangObject(scheduler, resource, seen) ? undefined : owningJobOf(resource);
  const gang = rayGang(resource, clusterRoles(cluster, settings), job ?? resource.metadata.name);
  const placement = placeGang(scheduler, gang, seen);
  return job === undefined ? placement : { ...placement, keep: [] };
}
