// Groups and instances have no API objects. Each pass builds these from the roster and the pods, changes them
// as it decides, and writes them back to the roster before it touches a pod.
import type { Service } from '../../api/core-kinds.ts';
import { labelOf, type Pod } from '../../api/objects.ts';
import { isAvailable } from '../../common/pods/state.ts';
import { LABELS } from './labels.ts';
import { type Revision, type Revisions, roleIn, type RoleVersion } from './revisions.ts';
import type { ModelServing, Spec } from './schema.ts';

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

/** All the groups of a ModelServing whose spec is valid. */
export interface Fleet {
  serving: ModelServing;
  spec: Spec;
  revisions: Revisions;
  update: Revision;
  /** By ordinal. */
  groups: Group[];
}

export const byOrdinal = (a: { ordinal: number }, b: { ordinal: number }): number => a.ordinal - b.ordinal;

/** Its pods are being deleted, whether or not others will follow. */
export const isDoomed = ({ state }: Group | Instance): boolean =>
  state === 'rebuilding' || state === 'leaving';
export const isStaying = ({ state }: Group | Instance): boolean => state !== 'leaving';

export function podsOf(unit: Group | Instance): Pod[] {
  return 'pods' in unit ? [...unit.pods.values()] : unit.instances.flatMap(podsOf);
}

export function instancesOf(group: Group, role: string): Instance[] {
  return group.instances.filter((instance) => instance.role === role).sort(byOrdinal);
}

/** The instances whose pods should exist now. */
export function standing(group: Group): Instance[] {
  return isDoomed(group) ? [] : group.instances.filter((instance) => !isDoomed(instance));
}

/** Without its revision, an instance is taken to be as large as its pods show. */
function sizeOf({ version, pods }: Instance): number {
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
  return !isDoomed(instance) && everyPod(instance, isAvailable);
}

export function isInstanceOutdated({ role, version }: Instance, update: Revision): boolean {
  return !version || version.meaning !== roleIn(update, role)?.meaning;
}

export function isGroupReady(group: Group): boolean {
  return !isDoomed(group) && group.instances.filter(isStaying).every(isInstanceReady);
}

/** The older revision that a group is still at, if any. */
export function outdatedRevision(group: Group, { revisions, update }: Fleet): string | undefined {
  if (!revisions.isUpdate(group.revision)) return group.revision;
  return group.instances.find((instance) => isStaying(instance) && isInstanceOutdated(instance, update))
    ?.revision;
}

/** Every revision that something is at, or that a pod is labelled with. */
export function revisionsOf(groups: readonly Group[], pods: readonly Pod[]): Set<string> {
  return new Set([
    ...groups.flatMap((group) => [group, ...group.instances]).map(({ revision }) => revision),
    ...pods.flatMap((pod) => labelOf(pod, LABELS.revision) ?? []),
  ]);
}

export function emptyInstance(role: string, ordinal: number): Instance {
  return {
    role,
    ordinal,
    state: 'forming',
    revision: '',
    version: undefined,
    pods: new Map(),
  };
}

export function newInstance(revision: string, version: RoleVersion, ordinal: number): Instance {
  return { ...emptyInstance(version.name, ordinal), revision, version };
}

export function newGroup(ordinal: number, revision = '', instances: Instance[] = []): Group {
  return { ordinal, state: 'active', revision, instances, hasGangObject: false };
}

export function newInstances({ name }: Revision, version: RoleVersion): Instance[] {
  return Array.from({ length: version.replicas }, (_, ordinal) => newInstance(name, version, ordinal));
}

export function* freeOrdinals(units: readonly { ordinal: number }[], from = 0): Generator<number, never> {
  const taken = new Set(units.map(({ ordinal }) => ordinal));
  for (let ordinal = from; ; ordinal++) if (!taken.has(ordinal)) yield ordinal;
}
