import type { Kind } from '../api/kind.ts';
import type { KubeObject, Labels, Pod, StatusOf } from '../api/objects.ts';
import type { Action, Patch } from './actions.ts';
import type { Cause } from './cause.ts';
import type { Rollout } from './rollout.ts';
import type { Seen } from './seen.ts';

/** Put on the children of any kind watched as `ours`, so that the cache holds nothing else of that kind. */
export const MANAGED_LABEL = 'muster.dev/managed';
/** The `managedBy` of a resource that Kueue runs on another cluster. */
export const MULTI_KUEUE = 'kueue.x-k8s.io/multikueue';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';

/** For a kind of child. Under OwnerReferencesPermissionEnforcement, adopting an object takes the right to delete it. */
export const CHILD_VERBS: readonly Verb[] = ['create', 'patch', 'delete'];

/** What a controller needs of one kind. Watches and RBAC both derive from it. */
export interface Access {
  kind: Kind;
  subresource?: string;
  /** `all` objects, those that are `ours`, or those with a label (and a value). Omitted, they are read by name. */
  watch?: 'all' | 'ours' | { label: string; value?: string };
  /** Its plans never read the status of what they `get`, so a change to that alone starts no pass. */
  ignoresStatus?: boolean;
  /** Beyond reading. Keeping an object takes `create` and `patch`. */
  verbs?: readonly Verb[];
  /** Narrows the grant to objects of these names. */
  names?: readonly string[];
  /** Narrows the grant to the operator's own namespace. */
  ownNamespace?: boolean;
}

export interface Event {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export const normalEvent = (reason: string, message: string): Event => ({ type: 'Normal', reason, message });
export const warningEvent = (reason: string, message: string): Event => ({
  type: 'Warning',
  reason,
  message,
});

/** Changes to the resource itself. They are saved first, at the version that was read, and no step runs if that fails. */
export interface Commit {
  /** Saves the plan's status at once: for phases and generated names. */
  status?: boolean;
  /** A null value removes the annotation. */
  annotations?: Record<string, string | null>;
  addFinalizer?: string;
}

export interface Plan<R, Notes = never> {
  commit?: Commit;
  /**
   * A step starts once all of the one before has succeeded; within a step, actions run concurrently.
   * The engine may stop anywhere and plan again, so yield long runs of pods lazily.
   */
  steps?: readonly Iterable<Action>[];
  /** The whole status. Unless committed it may be saved up to a minute late, and the next plan sees it regardless. */
  status?: StatusOf<R>;
  /** Why the resource is not as its spec asks. A cause that is stuck is also recorded as a Warning Event. */
  cause?: Cause;
  /** Each is recorded once, after the commit, however many plans in a row list it. */
  events?: readonly Event[];
  /** Plans again at this time, if nothing else has prompted it. */
  wakeAt?: number;
  /** Handed to the next plan, and lost on restart: for back-off counts, never for what must be right. */
  notes?: Notes;
}

export interface Gauge<R> {
  name: string;
  help: string;
  labelNames: readonly string[];
  /** Read from each cached resource at every scrape. */
  samples(resource: R): readonly { labels: Labels; value: number }[];
}

export interface Counter<R> {
  name: string;
  help: string;
  labelNames: readonly string[];
  /** The labels to count a stored change under, or undefined. A missing side is a creation or a deletion. */
  count(before: R | undefined, after: R | undefined): Labels | undefined;
}

/** What a resource's stored status says of it, for `muster status` and `muster why`. */
export interface Summary {
  /** One CamelCase word, such as `Ready`, `Suspended` or `Failed`. */
  state: string;
  /** It has ended, well or badly. */
  outcome?: 'succeeded' | 'failed';
  /** Its spec was refused, so it does nothing until that is corrected. */
  invalid?: boolean;
  /** How many pods it wants of its own, apart from those of workloads that it owns. */
  wantedPods?: number;
  /** The GPUs that it offers, where it is a pool of them rather than something that asks for any. */
  offeredGpus?: number;
  /** A few words, only while a rollout is under way: `2/5 groups`. */
  rollout?: string;
  /** Why it failed or is waiting, from a field that survives on a CRD without conditions. */
  cause?: Pick<Cause, 'reason' | 'message'>;
}

/** Parts of GPUs that pods hold by some means other than their requests. */
export interface GpuShares<Device extends KubeObject = KubeObject> {
  /** There is one such object for each GPU. */
  devices: Kind<Device>;
  /** The label that has what `holderOf` gives. */
  label: string;
  /** The name of the resource that a pod has its share through. Undefined if it has no share. */
  holderOf(pod: Pod): string | undefined;
  nodeOf(device: Device): string | undefined;
  /** As a number of GPUs. `devices` are by name. */
  of(pod: Pod, devices: ReadonlyMap<string, Device>): number;
  describe(
    devices: readonly Device[],
    pods: readonly Pod[],
  ): { name: string; node: string; free: string; shares: { pod: string; amount: string }[] }[];
}

/** A workload: pure functions from a resource, and what was seen around it, to what should be done. */
export interface Controller<R extends KubeObject = KubeObject, Notes = unknown> {
  /** Lower case, as in logs and metrics: `raycluster`. */
  name: string;
  kind: Kind<R>;
  /** Narrows the watch of the controller's own kind. */
  selects?: { label: string; value?: string };
  /** Every other kind that it reads or writes. */
  uses: readonly Access[];
  /** False leaves a resource entirely alone, status included. */
  manages?(resource: R): boolean;
  /**
   * The annotations, or prefixes of them, in which it keeps state on the resource itself. A user's copy of the resource
   * loses them before its first plan. `kubectl replace` drops them too, so they must not hold all that has to be right.
   */
  stateAnnotations?: readonly string[];
  /** Adoptions (see `adopt`) of what was made for an earlier resource of this name. They are done before any plan. */
  orphans?(resource: R, seen: Seen): readonly Patch[];
  /** Also called for a resource that is being deleted. */
  plan(resource: R, seen: Seen, notes: Notes | undefined): Plan<R, Notes>;
  /**
   * The status with `cause` written into it, or cleared from it. It is called after every plan, on the resource
   * with the planned status, and also when `plan` throws. A refused action takes the place of the plan's cause.
   * By default the cause goes into the condition `Stalled` alone.
   */
  report?(resource: R, cause: Cause | undefined, now: number): StatusOf<R> | undefined;
  /** The status may be missing, and the spec invalid. */
  summarize?(resource: R): Summary;
  /** Set by `withHistory`. */
  rollout?: Rollout<R>;
  /** For GPU time, which the engine counts for any controller that watches pods. */
  gpus?: {
    /** Which of its ready pods are running it. By default all are, while its state is `Running`, `Ready` or `Scaling`. */
    atWork?(resource: R, ready: readonly Pod[], unready: readonly Pod[]): readonly Pod[];
    shares?: GpuShares;
  };
  gauges?: readonly Gauge<R>[];
  counters?: readonly Counter<R>[];
}
