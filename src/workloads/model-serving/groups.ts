// Groups and instances have no API objects. Each pass builds these from the stored state and the pods, changes them
// as it decides, and stores them again before it touches a pod.
import type { Service } from '../../api/core-kinds.ts';
import { labelOf, type Pod } from '../../api/objects.ts';
import { isAvailable } from '../../common/pods/state.ts';
import { resolveCount, type RolloutBudget } from '../../common/replicas.ts';
import type { Spec } from './api.ts';
import { LABELS } from './names.ts';
import type { Validated } from './observe.ts';
import { type Revision, roleIn, type RoleVersion } from './revisions.ts';

/** Each is planned in every pass, at several times the cost of a pod. */
export const MAX_GROUPS = 10_000;

/** An instance is `whole` once all its pods have existed: from then on, a missing one has been lost. */
export const INSTANCE_STATES = ['forming', 'whole', 'rebuilding', 'leaving'] as const;
export const GROUP_STATES = ['active', 'rebuilding', 'leaving'] as const;

export interface Instance {
  role: string;
  ordinal: number;
  state: (typeof INSTANCE_STATES)[number];
  /** What its pods are made from; while it is rebuilt, what they will be made from. */
  revision: string;
  /** Undefined if no copy of that revision is left. */
  version: RoleVersion | undefined;
  /** By index, where 0 is the entry pod. */
  pods: Map<number, Pod>;
  service?: Service;
}

export interface Group {
  ordinal: number;
  state: (typeof GROUP_STATES)[number];
  revision: string;
  instances: Instance[];
  hasGangObject: boolean;
}

export const byOrdinal = (a: { ordinal: number }, b: { ordinal: number }): number => a.ordinal - b.ordinal;

/** Its pods are being deleted, whether or not others will follow. */
export const isDeleting = ({ state }: Group | Instance): boolean =>
  state === 'rebuilding' || state === 'leaving';
export const isStaying = ({ state }: Group | Instance): boolean => state !== 'leaving';

export function podsOf(unit: Group | Instance): Pod[] {
  return 'pods' in unit ? [...unit.pods.values()] : unit.instances.flatMap(podsOf);
}

export function instancesOf(group: Group, role: string): Instance[] {
  return group.instances.filter((instance) => instance.role === role).sort(byOrdinal);
}

/** The instances whose pods should exist now. */
export function activeInstances(group: Group): Instance[] {
  return isDeleting(group) ? [] : group.instances.filter((instance) => !isDeleting(instance));
}

/** Without its revision, an instance is taken to be as large as its pods show. */
export function sizeOf({ version, pods }: Instance): number {
  return 1 + (version?.workerReplicas ?? [...pods.keys()].reduce((a, b) => Math.max(a, b), 0));
}

function everyPod(instance: Instance, test: (pod: Pod) => boolean): boolean {
  for (let index = sizeOf(instance) - 1; index >= 0; index--) {
    const pod = instance.pods.get(index);
    if (!pod || !test(pod)) return false;
  }
  return true;
}

export const hasAllPods = (instance: Instance): boolean => everyPod(instance, () => true);

export function isInstanceReady(instance: Instance): boolean {
  return !isDeleting(instance) && everyPod(instance, isAvailable);
}

export function isInstanceOutdated({ role, version }: Instance, update: Revision): boolean {
  return !version || version.hash !== roleIn(update, role)?.hash;
}

export function isGroupReady(group: Group): boolean {
  return !isDeleting(group) && group.instances.filter(isStaying).every(isInstanceReady);
}

/** The older revision that a group is still at, if any. */
export function outdatedRevision(group: Group, { revisions, update }: Validated): string | undefined {
  if (!revisions.isUpdate(group.revision)) return group.revision;
  return group.instances.find((instance) => isStaying(instance) && isInstanceOutdated(instance, update))
    ?.revision;
}

export function isOutdated(group: Group, observed: Validated): boolean {
  return outdatedRevision(group, observed) !== undefined;
}

/** Every revision that something is at, or that a pod is labelled with. */
export function revisionsOf(groups: readonly Group[], pods: readonly Pod[]): Set<string> {
  return new Set([
    ...groups.flatMap((group) => [group, ...group.instances]).map(({ revision }) => revision),
    ...pods.flatMap((pod) => labelOf(pod, LABELS.revision) ?? []),
  ]);
}

export function newInstance(role: string, ordinal: number, revision = '', version?: RoleVersion): Instance {
  return { role, ordinal, state: 'forming', revision, version, pods: new Map() };
}

export function newGroup(ordinal: number, revision = '', instances: Instance[] = []): Group {
  return { ordinal, state: 'active', revision, instances, hasGangObject: false };
}

export function newInstances({ name }: Revision, version: RoleVersion): Instance[] {
  return Array.from({ length: version.replicas }, (_, ordinal) =>
    newInstance(version.name, ordinal, name, version),
  );
}

export const rollsByRole = (spec: Spec): boolean => spec.rolloutStrategy?.type === 'RoleRollingUpdate';

/** How many groups, or instances of a role, there should be, and how a rollout may treat them. */
export interface Budget extends RolloutBudget {
  /** So many, counted from the lowest ordinal, are protected. */
  partition: number;
}

type Amount = number | string | undefined;

/** A percentage can round to 0 after any scaling, and a budget of 0 would stall a rollout for ever. */
function budgetOf(wanted: number, maxUnavailable: Amount, partition: Amount): Budget {
  return {
    wanted,
    maxUnavailable: Math.max(resolveCount(maxUnavailable ?? wanted, wanted, 'down') ?? 1, 1),
    partition: resolveCount(partition ?? 0, wanted, 'up') ?? 0,
  };
}

export function groupBudget({ replicas, rolloutStrategy }: Spec): Budget {
  const { maxUnavailable = 1, partition } = rolloutStrategy?.rollingUpdateConfiguration ?? {};
  return budgetOf(replicas, maxUnavailable, partition);
}

export function roleBudget(spec: Spec, name: string): Budget {
  const role = spec.template.roles.find((candidate) => candidate.name === name);
  return budgetOf(role?.replicas ?? 0, role?.maxUnavailable, rollsByRole(spec) ? role?.partition : 0);
}
