import { controllerOf, type KubeObject, labelOf, type PodTemplate } from '../../../../api/objects.ts';
import { type Gang, type GangRole, inheritedAnnotations } from '../../../../common/gang/gang.ts';
import { hasGangObject, placeGang, type Placement } from '../../../../common/gang/placement.ts';
import { HEAD_GROUP } from '../../names.ts';
import type { RaySettings } from '../../settings.ts';
import type { ParsedCluster } from '../api/index.ts';
import type { Validated } from '../observe.ts';
import { wantedPods } from '../spec.ts';
import { isProvisioned } from '../status.ts';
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
  job = owner.kind === 'RayJob' ? owner.metadata.name : undefined,
): Gang {
  const optIn = labelOf(owner, 'ray.io/gang-scheduling-enabled');
  const name = job ?? owner.metadata.name;
  const maker = controllerOf(owner)?.kind;
  return {
    owner,
    name,
    aliases: { volcano: `ray-${name}-pg`, 'kai-scheduler': `${job ? 'RayJob' : 'RayCluster'}/${name}` },
    roles,
    optedIn: optIn !== undefined && optIn.toLowerCase() !== 'false',
    isRepeat: maker === 'RayService' || maker === 'RayCronJob' || (owner.metadata.generation ?? 1) > 1,
    survivesLoss: true,
    annotations: inheritedAnnotations(owner),
  };
}

/** The template is built only if a scheduler asks for it, which Kubernetes' own never does. */
function role(name: string, count: number, build: () => PodTemplate): GangRole {
  let template: PodTemplate | undefined;
  return {
    name,
    count,
    get spec() {
      return (template ??= build()).spec;
    },
    get metadata() {
      return (template ??= build()).metadata;
    },
  };
}

/** A valid cluster as a gang. With autoscaling it needs only its minimum in order to start. */
export function clusterRoles(cluster: ParsedCluster, settings: RaySettings): GangRole[] {
  const { enableInTreeAutoscaling, workerGroupSpecs = [] } = cluster.spec;
  return [
    role(HEAD_GROUP, 1, () => headTemplate(cluster, settings)),
    ...workerGroupSpecs.map((group) =>
      role(
        group.groupName,
        wantedPods(enableInTreeAutoscaling ? { ...group, replicas: group.minReplicas } : group),
        () => workerTemplate(cluster, group, settings),
      ),
    ),
  ];
}

/** A RayJob owns its cluster's PodGroup, unless the cluster has one of its own from KubeRay 1.1. */
export function clusterPlacement(observed: Validated): Placement {
  const { resource, cluster, children, seen, settings, scheduler } = observed;
  const job = hasGangObject(scheduler, resource, seen) ? undefined : owningJobOf(resource);
  const gang = rayGang(resource, clusterRoles(cluster, settings), job);
  const isRepeat = gang.isRepeat || isProvisioned(resource.status);
  const placement = placeGang(scheduler, { ...gang, isRepeat, members: () => children.owned }, seen);
  return job === undefined ? placement : { ...placement, keep: [] };
}
