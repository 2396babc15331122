import type { GangRole } from '../../../gang/gang.ts';
import { wantedPods } from '../cluster/groups.ts';
import type { Blueprint } from '../cluster/resource.ts';
import { headTemplate, workerTemplate } from '../cluster/templates.ts';
import { HEAD_GROUP } from '../labels.ts';
import type { RaySettings } from '../settings.ts';

export function gangRoles(cluster: Blueprint, settings: RaySettings): GangRole[] {
  const { workerGroupSpecs = [], enableInTreeAutoscaling } = cluster.spec;
  const workers = workerGroupSpecs.map((group) => ({
    name: group.groupName,
    count: wantedPods(enableInTreeAutoscaling ? { ...group, replicas: 0 } : group),
    spec: workerTemplate(cluster, group, settings).spec,
  }));
  return [{ name: HEAD_GROUP, count: 1, spec: headTemplate(cluster, settings).spec }, ...workers];
}
