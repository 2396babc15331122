// What a kind tells of its pods, so that they can be protected from a drain and the effect of one foretold.
import type { Kind } from '../../api/kind.ts';
import type { KubeObject, Labels, Pod } from '../../api/objects.ts';
import type { Seen } from '../../plan/seen.ts';

/** Pods that serve only together. */
export interface Replica {
  /** Its value of the set's `replicaLabel`. A replica of one pod needs none. */
  name?: string;
  /** How many pods it has when none is missing. */
  size: number;
  pods: readonly Pod[];
  /** All its pods are there and ready. */
  isWhole: boolean;
}

/** Replicas that can stand in for each other. */
export interface Replicas {
  /** The name of their budget. */
  name: string;
  /** What the user calls one: `group`. */
  noun: string;
  /** Selects their pods and no others. */
  labels: Labels;
  replicaLabel: string;
  wanted: number;
  replicas: readonly Replica[];
  /** A pod that may answer requests while none of them does. */
  fallback?: Pod;
  /** A pod without which none of them serves. */
  essential?: { name: string; labels: Labels; pod: Pod | undefined; what: string };
}

/** What becomes of a workload that loses some pods. */
export interface Fate {
  /** `continues` may still be slowed down, and `atRisk` depends on the application. */
  effect: 'continues' | 'atRisk' | 'restarts' | 'fails';
  /** Follows the workload's name: `loses its head, and ...`. */
  why: string;
}

export interface Loss {
  pods: readonly Pod[];
  /** How many more restarts `muster.dev/disruption-retries` allows. */
  disruptionsLeft: number;
}

/** A job has `jobPods`, and a service `serving`. */
export interface DrainRules<R extends KubeObject = KubeObject> {
  kind: Kind<R>;
  /** The pods that it runs on, of any phase. */
  jobPods?(job: R, seen: Seen): readonly Pod[];
  /** Why it cannot be protected as it is written. */
  whyUnprotectable?(job: R): string | undefined;
  /** Of each set that takes requests. */
  serving?(service: R, seen: Seen): readonly Replicas[];
  fate?(resource: R, loss: Loss, seen: Seen): Fate;
  /** It makes jobs, and passes its annotations on to them. */
  makesJobs?: boolean;
}

/** The fate of a job whose attempt the loss ends. `retriesLeft` is what remains of its `backoffLimit`. */
export function afterLostAttempt(what: string, { disruptionsLeft }: Loss, retriesLeft: number): Fate {
  if (disruptionsLeft > 0)
    return { effect: 'restarts', why: `${what}, and uses 1 of its ${disruptionsLeft} disruption retries` };
  if (retriesLeft <= 0) return { effect: 'fails', why: `${what}, and has no retry left` };
  const retry =
    retriesLeft === Infinity ? 'is retried' : `uses 1 of the ${retriesLeft} retries left by backoffLimit`;
  return { effect: 'restarts', why: `${what}, and ${retry}` };
}
