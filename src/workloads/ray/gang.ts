import { controllerOf, type KubeObject, labelOf } from '../../api/objects.ts';
import { type Gang, type GangRole, inheritedAnnotations } from '../../common/gang/gang.ts';

/** The RayJob that keeps this cluster's gang, so that the submitter has room in it too. */
export function gangKeeperOf(cluster: KubeObject): string | undefined {
  const owner = controllerOf(cluster);
  return owner?.kind === 'RayJob' ? owner.name : undefined;
}

/** The gang of a RayCluster or a RayJob. Neither has fields for one, so its settings are in their labels. */
export function rayGang(
  owner: KubeObject,
  roles: readonly GangRole[],
  name = gangKeeperOf(owner) ?? owner.metadata.name,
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
