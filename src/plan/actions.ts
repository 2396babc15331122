import type { Kind } from '../api/kind.ts';
import {
  type Draft,
  isOwnerless,
  isTerminating,
  type KubeObject,
  type Labels,
  type OwnerReference,
  ownerReferenceTo,
  type Pod,
} from '../api/objects.ts';
import type { Endpoint, Reply } from './probe.ts';

/** Event reasons for an action's outcome. Events of one reason are merged, so a thousand pods make a few. */
export interface Announced {
  events?: { done?: string; updated?: string; failed?: string; failedUpdate?: string; taken?: string };
}

/** Secret values that the applier generates at creation, so that no plan holds one. */
export type SecretGenerator =
  { make: 'token'; key: string } | { make: 'ssh-key'; privateKey: string; publicKey: string };

export interface KeepOptions extends Announced {
  /**
   * Dotted paths that are corrected on a live object, such as `spec.selector`; with none it is created once.
   * A path that the draft lacks is removed, as are extra keys of a map at the path. Inside lists and deeper
   * maps, what the server defaulted is tolerated. `metadata` stands for the draft's labels and annotations,
   * and leaves those of others alone.
   */
  owns?: readonly string[];
  /** An object of this name that belongs to somebody else is used as it is, rather than refused. */
  shared?: boolean;
  /**
   * With `generateName`: the resource must never have two. The name then follows from the resource's UID, so that the
   * API server refuses a second even from an operator that has died or lost its Lease.
   */
  sole?: boolean;
  generate?: SecretGenerator;
}

/**
 * Makes sure that an object exists. It gets the resource's namespace and, unless the draft lists
 * `ownerReferences`, the resource as its controller. With `generateName` it is one more object.
 */
export interface Keep extends KeepOptions {
  type: 'keep';
  kind: Kind;
  draft: Draft;
}

export interface PatchOptions extends Announced {
  /** Applies only to the version that was read: needed to replace a list. A conflict plans again. */
  atVersion?: boolean;
  subresource?: 'status';
  /** Sent only if the API server still has the resource, undeleted: deleting it with `--cascade=orphan` makes orphans too. */
  adopts?: boolean;
}

/** A JSON merge patch. One that would change nothing is not sent. */
export interface Patch extends PatchOptions {
  type: 'patch';
  kind: Kind;
  target: KubeObject;
  patch: object;
}

export interface DeleteOptions extends Announced {
  /** The target's owner, where that is not the resource being planned. */
  owner?: { uid: string };
  /** Removes a terminating pod without waiting for its node to confirm that it has stopped. */
  force?: boolean;
}

/** Deletes, by UID and with background propagation, the resource itself or something that it owns. */
export interface Delete extends DeleteOptions {
  type: 'delete';
  kind: Kind;
  target: KubeObject;
}

/** Asks for a pod's eviction, which its disruption budget may refuse. */
export interface Evict extends Announced {
  type: 'evict';
  target: Pod;
}

/** A request that changes something in a pod. Probe answers from that pod that predate it are discarded. */
export interface Call extends Announced {
  type: 'call';
  /** What it does, to follow "could not": `submit the job`. */
  purpose: string;
  endpoint: Endpoint;
  method: 'POST' | 'PUT' | 'DELETE';
  path: string;
  body?: unknown;
  /** Why the reply is a failure, or undefined. By default any status but 2xx is. */
  whyFailed?(reply: Reply): string | undefined;
  /** Tried once; later steps run whatever comes of it. */
  bestEffort?: boolean;
}

export type Action = Keep | Patch | Delete | Evict | Call;

export function keep<T extends KubeObject>(
  kind: Kind<T>,
  draft: NoInfer<Draft<T>>,
  options?: KeepOptions,
): Keep {
  return { type: 'keep', kind, draft, ...options };
}

export function patch<T extends KubeObject>(
  kind: Kind<T>,
  target: T,
  changes: object,
  options?: PatchOptions,
): Patch {
  return { type: 'patch', kind, target, patch: changes, ...options };
}

export function remove<T extends KubeObject>(kind: Kind<T>, target: T, options?: DeleteOptions): Delete {
  return { type: 'delete', kind, target, ...options };
}

export function evict(target: Pod, options?: Announced): Evict {
  return { type: 'evict', target, ...options };
}

export function call(request: Omit<Call, 'type'>): Call {
  return { type: 'call', ...request };
}

/** Makes `owner` the controller of those of `candidates` that exist, have no owner and are not being deleted. */
export function adopt<T extends KubeObject>(
  kind: Kind<T>,
  candidates: readonly (T | undefined)[],
  owner: KubeObject,
): Patch[] {
  return candidates.flatMap((candidate) => adoptAs(kind, candidate, [ownerReferenceTo(owner)]));
}

/** As `adopt`, for an object that is created with other references than the usual one. */
export function adoptAs(
  kind: Kind,
  orphan: KubeObject | undefined,
  ownerReferences: OwnerReference[],
): Patch[] {
  if (!orphan || !isOwnerless(orphan) || isTerminating(orphan)) return [];
  const options = { atVersion: true, adopts: true, events: { done: 'Adopted' } };
  return [patch(kind, orphan, { metadata: { ownerReferences } }, options)];
}

/** A null value removes the annotation. */
export function annotate<T extends KubeObject>(
  kind: Kind<T>,
  target: T,
  annotations: Record<string, string | null> | Labels,
  options?: PatchOptions,
): Patch {
  return patch(kind, target, { metadata: { annotations } }, options);
}

export function releaseFinalizer<T extends KubeObject>(kind: Kind<T>, target: T, finalizer: string): Patch {
  const finalizers = target.metadata.finalizers?.filter((held) => held !== finalizer);
  return patch(kind, target, { metadata: { finalizers } }, { atVersion: true });
}
