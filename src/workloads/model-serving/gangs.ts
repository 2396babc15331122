// Each group is one gang, sized by its own instances rather than by the newest spec.
import { annotationOf, type PodSpec } from '../../api/objects.ts';
import type { Gang, GangRole, SubGangs } from '../../common/gang/gang.ts';
import { placeGang, type Placement } from '../../common/gang/placement.ts';
import { defaultScheduler, type GangScheduler } from '../../common/gang/scheduler.ts';
import { valueAt } from '../../lib/json.ts';
import { type Action, annotate } from '../../plan/actions.ts';
import type { Seen } from '../../plan/seen.ts';
import type { Children } from './children.ts';
import { type Fleet, type Group, type Instance, instancesOf, isStaying, podsOf } from './groups.ts';
import { groupLabels, groupName, instanceName, LABELS } from './labels.ts';
import { runPlugins } from './plugins.ts';
import type { RoleVersion } from './revisions.ts';

const DEFAULT_QUEUE = 'default';
/** On a PodGroup, since `kubectl replace` can drop the queue's annotation and the roster at once. */
const ASKED_QUEUE = 'muster.dev/asked-queue';

export function schedulerNamed(name: string, known: readonly GangScheduler[]): GangScheduler {
  return known.find(({ schedulerName }) => schedulerName === name) ?? defaultScheduler;
}

/**
 * With no queue named, Volcano chooses one, and its choice stands. But groups must leave a queue whose annotation has
 * been removed: `asked` is what the roster remembers, and `override` is where they go.
 */
export function followQueue(
  { serving, spec }: Fleet,
  remembered: string | undefined,
  podGroups: Children['gangObjects'],
): { asked?: string; override?: string; actions: Action[] } {
  if (spec.schedulerName !== 'volcano') return { actions: [] };
  const named = annotationOf(serving, 'scheduling.volcano.sh/queue-name') || undefined;
  const before = remembered ?? podGroups.map(({ object }) => annotationOf(object, ASKED_QUEUE)).find(Boolean);
  const isOccupied = podGroups.some(({ object }) => valueAt(object, ['spec', 'queue']) === before);
  const mustLeave = !named && before !== undefined && before !== DEFAULT_QUEUE && isOccupied;
  const asked = mustLeave ? before : named;
  const actions = podGroups
    .filter(({ object }) => annotationOf(object, ASKED_QUEUE) !== asked)
    .map(({ kind, object }) => annotate(kind, object, { [ASKED_QUEUE]: asked ?? null }));
  return { asked, override: mustLeave ? DEFAULT_QUEUE : undefined, actions };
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

const specsByPass = new WeakMap<Fleet, Map<RoleVersion, (PodSpec | undefined)[]>>();

/** The entry's and the workers' specs, the same in every group. A plugin may choose a runtime class, whose overhead counts. */
function specsOf(version: RoleVersion, fleet: Fleet): (PodSpec | undefined)[] {
  const { serving, spec } = fleet;
  const known = specsByPass.get(fleet) ?? new Map<RoleVersion, (PodSpec | undefined)[]>();
  specsByPass.set(fleet, known);
  const specs =
    known.get(version) ??
    [version.entryTemplate, version.workerReplicas > 0 ? version.workerTemplate : undefined].map(
      (template, index) => {
        if (!template?.spec || !spec.plugins?.length) return template?.spec;
        const pod = { spec: structuredClone(template.spec) };
        runPlugins(spec, pod, { serving, group: 0, role: version.name, index });
        return pod.spec;
      },
    );
  known.set(version, specs);
  return specs;
}

function shapesOf({ version, count }: Need, fleet: Fleet): GangRole[] {
  return specsOf(version, fleet).flatMap((spec, index) =>
    spec
      ? [
          {
            name: shapeName(version.name, index),
            count: index === 0 ? count : count * version.workerReplicas,
            spec,
          },
        ]
      : [],
  );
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
    roles: needs.flatMap((need) => shapesOf(need, fleet)),
    subGangs: needs.map((need) => subGangsOf(need, fleet)),
    topology: spec.template.networkTopology?.groupPolicy,
    labels: groupLabels(serving, group),
    annotations: spec.schedulerName === 'volcano' ? { 'scheduling.k8s.io/group-name': name } : undefined,
  };
}

export function placeGroup(
  scheduler: GangScheduler,
  group: Group,
  fleet: Fleet,
  queue: string | undefined,
  seen: Seen,
): Placement {
  const placement = placeGang(scheduler, { ...gangOf(group, fleet), queue }, seen);
  // Without its revision a group cannot be sized, so its PodGroup stays as it is.
  const isSized = group.instances.every((instance) => instance.version || !isStaying(instance));
  return isSized ? placement : { ...placement, keep: [] };
}
