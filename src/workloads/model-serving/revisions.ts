// A revision's name is opaque: Kthena's cannot be derived from the spec. So revisions are compared by what they hold.
import * as z from 'zod';
import { controllerRevisions } from '../../api/core-kinds.ts';
import { specHash } from '../../api/hash.ts';
import { compareText, type KubeObject, labelOf, oldestFirst, type Pod } from '../../api/objects.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { type Action, keep, remove } from '../../plan/actions.ts';
import { type ModelServing, type Role, storedRole } from './api.ts';
import { LABELS } from './names.ts';

/** A role as of one revision. */
export interface RoleVersion extends Role {
  /** Equal for roles that make the same pods. */
  hash: string;
}

export interface Revision {
  name: string;
  hash: string;
  roles: readonly RoleVersion[];
}

export type StoredRevision = KubeObject & { data?: unknown };

/** Fields whose zero is their default. Kthena's stored copies went through Go, which drops or adds them. */
const ZERO_IS_DEFAULT = new Set([
  'chapAuthDiscovery',
  'chapAuthSession',
  'failureThreshold',
  'hostIPC',
  'hostNetwork',
  'hostPID',
  'hostPort',
  'initialDelaySeconds',
  'partition',
  'periodSeconds',
  'readOnly',
  'sslEnabled',
  'stdin',
  'stdinOnce',
  'successThreshold',
  'timeoutSeconds',
  'tty',
]);

function withoutZeroDefaults(key: string, value: unknown): unknown {
  if (key === 'divisor' && (typeof value === 'number' || typeof value === 'string'))
    return String(value) === '0' ? undefined : String(value);
  return (value === false || value === 0) && ZERO_IS_DEFAULT.has(key) ? undefined : value;
}

function versionOf({ name, replicas, entryTemplate, workerReplicas, workerTemplate }: Role): RoleVersion {
  const covered = { name, entryTemplate, workerReplicas, workerTemplate };
  const hash = specHash(JSON.parse(JSON.stringify(covered, withoutZeroDefaults)));
  return { ...covered, replicas, hash };
}

const storedRoles = z.array(storedRole).min(1);

const hashRoles = memoize((list: unknown[]) => {
  const roles = storedRoles.safeParse(list).data?.map(versionOf);
  return roles && { roles, hash: specHash(roles.map(({ hash }) => hash)) };
});

const contentOf = (list: unknown) => (Array.isArray(list) ? hashRoles(list) : undefined);

/**
 * The API server writes `data` anew, with sorted keys, when it patches a revision, and then refuses the patch if a byte
 * of it differs.
 */
function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).toSorted(compareText);
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

const revisionOf = (object: KubeObject) => labelOf(object, LABELS.revision) ?? '';

export const roleIn = (revision: Revision | undefined, name: string): RoleVersion | undefined =>
  revision?.roles.find((role) => role.name === name);

/** What each revision of one ModelServing holds, as far as that can be known. */
export class Revisions {
  readonly #serving: ModelServing;
  readonly #stored: readonly StoredRevision[];
  readonly #known = new Map<string, Revision>();
  /** By the role hash label of pods, which may be Kthena's. */
  readonly #rolesByLabel = new Map<string, RoleVersion>();
  readonly #labelsByHash = new Map<string, string>();
  /** The spec's own revision. Undefined while its roles cannot be read. */
  readonly update: Revision | undefined;

  constructor(serving: ModelServing, stored: readonly StoredRevision[], pods: readonly Pod[]) {
    this.#serving = serving;
    this.#stored = stored.toSorted(oldestFirst);
    for (const object of this.#stored) {
      const content = contentOf(isObject(object.data) ? valueAt(object.data, ['data']) : object.data);
      if (content) this.#known.set(revisionOf(object), { ...content, name: revisionOf(object) });
    }
    const content = contentOf(valueAt(serving.spec, ['template', 'roles']));
    if (content) {
      for (const name of this.#namedByStatus(pods))
        if (!this.#known.has(name)) this.#known.set(name, { ...content, name });
      this.update = { ...content, name: this.#nameFor(content.hash) };
      if (!this.#known.has(this.update.name)) this.#known.set(this.update.name, this.update);
    }
    for (const pod of pods) this.#learnLabel(pod);
  }

  /** With the counts that it was stored with. */
  get(name: string | undefined): Revision | undefined {
    return name === undefined ? undefined : this.#known.get(name);
  }

  isUpdate(name: string): boolean {
    return this.update !== undefined && this.get(name)?.hash === this.update.hash;
  }

  /** A pod's role hash label identifies it even when the copy of the pod's own revision is gone. */
  roleOf(revision: string, role: string, pod?: Pod): RoleVersion | undefined {
    const label = pod && labelOf(pod, LABELS.roleHash);
    return roleIn(this.get(revision), role) ?? this.#rolesByLabel.get(`${role}/${label}`);
  }

  /** The role hash label of this role's running pods, whoever made them. */
  labelOfRole({ hash }: RoleVersion): string {
    return this.#labelsByHash.get(hash) ?? hash;
  }

  objectName(revision: string): string {
    return `${this.#serving.metadata.name}-${revision}`;
  }

  /** Stores those of the revisions in use that have no copy yet. */
  store(inUse: ReadonlySet<string>): Action[] {
    const stored = new Set(this.#stored.map(revisionOf));
    return [...this.#known.values()]
      .filter(({ name }) => inUse.has(name) && !stored.has(name))
      .map(({ name, roles }) =>
        keep(controllerRevisions, {
          metadata: {
            name: this.objectName(name),
            labels: { [LABELS.name]: this.#serving.metadata.name, [LABELS.revision]: name },
          },
          revision: 1,
          data: { data: roles.map(({ hash, ...role }) => withSortedKeys(role)) },
        }),
      );
  }

  prune(inUse: ReadonlySet<string>): Action[] {
    return this.#stored
      .filter((object) => !inUse.has(revisionOf(object)))
      .map((object) => remove<KubeObject>(controllerRevisions, object));
  }

  /** The revisions that a status of this very generation says are the spec's. Kthena does not store them all. */
  #namedByStatus(pods: readonly Pod[]): Iterable<string> {
    const { status, metadata } = this.#serving;
    if (!status?.updateRevision || status.observedGeneration !== metadata.generation) return [];
    const isRolledOut = (status.updatedReplicas ?? 0) >= (status.replicas ?? Infinity);
    return new Set([status.updateRevision, ...(isRolledOut ? pods.map(revisionOf).filter(Boolean) : [])]);
  }

  #nameFor(hash: string): string {
    const announced = this.get(this.#serving.status?.updateRevision);
    return [announced, ...this.#known.values()].find((known) => known?.hash === hash)?.name ?? hash;
  }

  #learnLabel(pod: Pod): void {
    const label = labelOf(pod, LABELS.roleHash);
    const role = roleIn(this.get(revisionOf(pod)), labelOf(pod, LABELS.role) ?? '');
    if (!label || !role) return;
    this.#rolesByLabel.set(`${role.name}/${label}`, role);
    this.#labelsByHash.set(role.hash, label);
  }

  /**
   * The garbage collector cannot orphan a revision whose keys are not sorted, as Kthena's and Muster 0.1's are not,
   * and the deletion would never end. So each that it has not orphaned is replaced with an ownerless copy.
   */
  orphan(): Action[][] {
    const copies = this.#stored.map(({ metadata: { name, labels }, data }) =>
      keep(controllerRevisions, {
        metadata: { name: `${name}-copy`, labels, ownerReferences: [] },
        revision: 1,
        data: withSortedKeys(data) as object,
      }),
    );
    return [copies, this.#stored.map((object) => remove<KubeObject>(controllerRevisions, object))];
  }
}
