// Each group is one gang, sized by its own instances rather than by the newest spec.
import {
  annotationOf,
  isOwnedBy,
  isTerminating,
  type KubeObject,
  type PodSpec,
} from '../../../api/objects.ts';
import type { Gang, GangRole } from '../../../common/gang/gang.ts';
import { placeGang, type Placement } from '../../../common/gang/placement.ts';
import type { GangScheduler } from '../../../common/gang/scheduler.ts';
import { valueAt } from '../../../lib/json.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import { runPlugins } from '../build.ts';
import { type Group, type Instance, instancesOf, isDeleting, isStaying, podsOf } from '../groups.ts';
import { groupLabels, groupName, instanceName, LABELS } from '../names.ts';
import type { Validated } from '../observe.ts';
import type { RoleVersion } from '../revisions.ts';

const DEFAULT_QUEUE = 'default';
/** On a PodGroup, since `kubectl replace` can drop the queue's annotation and the stored state at once. */
const ASKED_QUEUE = 'muster.dev/asked-queue';

/** The groups that are not being deleted, each with its gang. */
export type Placements = ReadonlyMap<Group, Placement>;

/**
 * With no queue named, Volcano chooses one, and its choice stands. But groups must leave a queue whose annotation has
 * been removed: `asked` is the queue to store, and `override` is where they go.
 */
export function planQueue({ serving, spec, stored, children: { gangObjects: podGroups } }: Validated) {
  if (spec.schedulerName !== 'volcano') return { actions: [] };
  const named = annotationOf(serving, 'scheduling.volcano.sh/queue-name') || undefined;
  const before =
    stored.queue ?? podGroups.map(({ object }) => annotationOf(object, ASKED_QUEUE)).find(Boolean);
  const isOccupied = podGroups.some(({ object }) => valueAt(object, ['spec', 'queue']) === before);
  const mustLeave = !named && before !== undefined && before !== DEFAULT_QUEUE && isOccupied;
  const asked = mustLeave ? before : named;
  const actions = podGroups
    .filter(({ object }) => annotationOf(object, ASKED_QUEUE) !== asked)
    .map(({ kind, object }) => annotate(kind, object, { [ASKED_QUEUE]: asked ?? null }));
  return { asked, override: mustLeave ? DEFAULT_QUEUE : undefined, actions };
}

const templateName = (role: string, index: number) => `${role}-${index === 0 ? 'entry' : 'worker'}`;

/** Volcano calls an instance a task. Other schedulers group pods by their template. */
export function taskName(scheduler: GangScheduler, instance: Instance, index: number): string {
  return scheduler.name === 'volcano' ? instanceName(instance) : templateName(instance.role, index);
}

/** How many instances of a role must be placed at once. Too many would never be placed, so in doubt it is fewer. */
function minimumOf(group: Group, role: string, { spec, revisions }: Validated) {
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

/** The entry's and the workers' specs, the same in every group. A plugin may choose a runtime class, whose overhead counts. */
function specsOf(version: RoleVersion, { serving, spec }: Validated) {
  const { name, entryTemplate, workerReplicas, workerTemplate } = version;
  return [entryTemplate, workerReplicas > 0 ? workerTemplate : undefined].map((template, index) => {
    if (!template?.spec || !spec.plugins?.length) return template?.spec;
    const pod = { spec: structuredClone(template.spec) };
    runPlugins(spec, pod, { serving, group: 0, role: name, index });
    return pod.spec;
  });
}

function gangOf(group: Group, observed: Validated, specs: Map<RoleVersion, (PodSpec | undefined)[]>): Gang {
  const { serving, spec, revisions } = observed;
  const { groupPolicy, rolePolicy } = spec.template.networkTopology ?? {};
  const [name, labels] = [groupName(serving, group), groupLabels(serving, group)];
  const listed = revisions.get(group.revision)?.roles.map((role) => role.name) ?? [];
  const names = new Set([...listed, ...group.instances.filter(isStaying).map(({ role }) => role)]);
  const minimums = [...names].flatMap((role) => minimumOf(group, role, observed) ?? []);
  const roles = minimums.flatMap(({ version, count }) => {
    if (!specs.has(version)) specs.set(version, specsOf(version, observed));
    return (specs.get(version) ?? []).flatMap((podSpec, index): GangRole[] => {
      const pods = index === 0 ? count : count * version.workerReplicas;
      const own = (index === 0 ? version.entryTemplate : version.workerTemplate)?.metadata;
      const ofRole = { [LABELS.role]: version.name, ...(index === 0 && { [LABELS.entry]: 'true' }) };
      const metadata = { annotations: own?.annotations, labels: { ...own?.labels, ...labels, ...ofRole } };
      return podSpec
        ? [{ name: templateName(version.name, index), count: pods, spec: podSpec, metadata }]
        : [];
    });
  });
  return {
    owner: serving,
    name,
    roles,
    members: () => podsOf(group),
    isRepeat: true,
    survivesLoss: true,
    subGangs: minimums.map(({ version, count }) => ({
      name: version.name,
      labels: { [LABELS.name]: serving.metadata.name, [LABELS.role]: version.name },
      splitBy: [LABELS.instance],
      size: 1 + version.workerReplicas,
      count,
      topology: rolePolicy,
    })),
    topology: groupPolicy,
    labels,
    annotations: spec.schedulerName === 'volcano' ? { 'scheduling.k8s.io/group-name': name } : undefined,
  };
}

export function placeGroups(observed: Validated, queue: string | undefined): Placements {
  const [placements, specs] = [new Map<Group, Placement>(), new Map<RoleVersion, (PodSpec | undefined)[]>()];
  for (const group of observed.groups.filter((each) => !isDeleting(each))) {
    const gang = { ...gangOf(group, observed, specs), queue };
    const placement = placeGang(observed.scheduler, gang, observed.seen);
    // Without its revision a group cannot be sized, so its PodGroup stays as it is.
    const isSized = group.instances.every((instance) => instance.version || !isStaying(instance));
    placements.set(group, isSized ? placement : { ...placement, keep: [] });
  }
  return placements;
}

/** Leaves alone a PodGroup that is `foreign` or terminating, so that neither holds up any pod. */
export function keepGangs({ serving, seen }: Validated, placements: Placements) {
  const actions: Action[] = [];
  const foreign: KubeObject[] = [];
  for (const action of [...placements.values()].flatMap((placement) => placement.keep)) {
    const live = action.type === 'keep' ? seen.get(action.kind, action.draft.metadata.name ?? '') : undefined;
    if (live && !isOwnedBy(live, serving.metadata)) foreign.push(live);
    else if (!live || !isTerminating(live)) actions.push(action);
  }
  return { actions, foreign };
}
