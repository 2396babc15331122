// Each group is one gang, sized by its own instances rather than by the newest spec.
import type { Gang, GangRole, SubGangs } from '../../gang/gang.ts';
import { placeGang, type Placement } from '../../gang/placement.ts';
import { defaultScheduler, type GangScheduler } from '../../gang/scheduler.ts';
import type { Seen } from '../../model/seen.ts';
import { type Fleet, type Group, type Instance, instancesOf, isStaying, podsOf } from './groups.ts';
import { groupLabels, groupName, instanceName, LABELS } from './labels.ts';
import type { RoleVersion } from './revisions.ts';

export function schedulerNamed(name: string, known: readonly GangScheduler[]): GangScheduler {
  return known.find(({ schedulerName }) => schedulerName === name) ?? defaultScheduler;
}

const shapeName = (role: string, index: number) => `${role}-${index === 0 ? 'entry' : 'worker'}`;

/** Volcano calls an instance a task. Other schedulers tell pods apart by their shape. */
export function taskName(scheduler: GangScheduler, instance: Instance, index: number): string {
  return scheduler.name === 'volcano' ? instanceName(instance) : shapeName(instance.role, index);
}

interface Need {
  version: RoleVersion;
  /** Instances that must be placed at once. */
  count: number;
}

/** A gang that asks for more pods than its scheduler will ever see is never placed, so in doubt this asks for less. */
function needOf(group: Group, role: string, { spec, revisions }: Fleet): Need | undefined {
  const instances = instancesOf(group, role).filter(isStaying);
  const isElsewhere = (instance: Instance) =>
    instance.state !== 'rebuilding' &&
    podsOf(instance).some((pod) => pod.spec.schedulerName !== spec.schedulerName);
  const members = instances.filter((instance) => !isElsewhere(instance));
  const versions = instances.flatMap(({ version }) => version ?? []);
  const version =
    versions.sort((a, b) => a.workerReplicas - b.workerReplicas)[0] ?? revisions.roleOf(group.revision, role);
  const least = new Map(Object.entries(spec.template.gangPolicy?.minRoleReplicas ?? {})).get(role);
  return version && { version, count: Math.min(least ?? Infinity, members.length) };
}

function shapesOf({ version, count }: Need): GangRole[] {
  const { name, entryTemplate, workerTemplate, workerReplicas } = version;
  return [
    { name: shapeName(name, 0), count, spec: entryTemplate.spec },
    {
      name: shapeName(name, 1),
      count: count * workerReplicas,
      spec: workerReplicas > 0 ? workerTemplate?.spec : undefined,
    },
  ].flatMap(({ spec, ...shape }) => (spec ? [{ ...shape, spec }] : []));
}

function subGangsOf({ version, count }: Need, { serving, spec }: Fleet): SubGangs {
  return {
    name: version.name,
    labels: { [LABELS.name]: serving.metadata.name, [LABELS.role]: version.name },
    splitBy: [LABELS.instance],
    size: 1 + version.workerReplicas,
    count,
    topology: spec.template.networkTopology?.rolePolicy,
  };
}

function gangOf(group: Group, fleet: Fleet): Gang {
  const { serving, spec, revisions } = fleet;
  const name = groupName(serving, group);
  const listed = revisions.get(group.revision)?.roles.map((role) => role.name) ?? [];
  const roles = new Set([...listed, ...group.instances.filter(isStaying).map(({ role }) => role)]);
  const needs = [...roles].flatMap((role) => needOf(group, role, fleet) ?? []);
  return {
    owner: serving,
    name,
    roles: needs.flatMap(shapesOf),
    subGangs: needs.map((need) => subGangsOf(need, fleet)),
    topology: spec.template.networkTopology?.groupPolicy,
    labels: groupLabels(serving, group),
    annotations: spec.schedulerName === 'volcano' ? { 'scheduling.k8s.io/group-name': name } : undefined,
  };
}

export function placeGroup(scheduler: GangScheduler, group: Group, fleet: Fleet, seen: Seen): Placement {
  const placement = placeGang(scheduler, gangOf(group, fleet), seen);
  // Without its revision a group cannot be sized, so its PodGroup stays as it is.
  const isSized = group.instances.every((instance) => instance.version || !isStaying(instance));
  return isSized ? placement : { ...placement, keep: [] };
}
