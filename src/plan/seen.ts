import type { Kind } from '../api/kind.ts';
import type { KubeObject, Pod } from '../api/objects.ts';
import type { Action } from './actions.ts';
import type { Answer, LogProbe, Probe } from './probe.ts';

/** Which objects to list: by a label's value, by an owner's UID, or all. */
export type Index = { label: string; value: string } | { owner: string } | 'all';

/** An action that failed. It is retried with a growing delay, and listed until it succeeds or is no longer planned. */
export interface Refusal {
  action: Action;
  problem: 'quota' | 'taken' | 'forbidden' | 'invalid' | 'budget' | 'altered' | 'failed';
  /** The server's own words. */
  message: string;
  /** It was forbidden because the namespace is being deleted. */
  namespaceTerminating?: boolean;
  /** The HTTP status, if a pod answered a call with a failure. */
  replyStatus?: number;
  since: number;
}

/**
 * All that a planner knows of the cluster. It shows the plan's own earlier writes, and a change to anything read
 * through it plans the reader again. Read while planning, not inside a lazy step, and never mutate what it returns.
 *
 * A namespaced resource sees its own namespace and cluster-scoped objects. A cluster-scoped one lists across
 * namespaces, and names one for `get` and `lookUp`.
 */
export interface Seen {
  /** Milliseconds since the epoch. */
  now: number;
  refusals: readonly Refusal[];
  /** Five random characters, the same for one purpose throughout a pass. Commit a name before using it. */
  suffix(purpose: string): string;
  /** From the controller's watches of that kind, in no fixed order. */
  list<T extends KubeObject>(kind: Kind<T>, by: Index): readonly T[];
  /** From the controller's watches of that kind; costs no request. */
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined;
  /**
   * Like `get`, but what no watch holds is read by name, and read again every few seconds while plans ask for it.
   * A plan that asked for something not yet read is discarded and made again, so undefined does mean absent.
   */
  lookUp<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined;
  /** Whether the cluster serves a kind, and with `field` (a dotted path) whether its schema has that too. */
  serves(kind: Kind, field?: string): boolean;
  /** The message of an object's latest Warning Event with this reason, read like `lookUp`. Only a cluster has any. */
  warning?(about: KubeObject, reason: string): string | undefined;
  /** Undefined until the first reply or failure. */
  answer<T>(probe: Probe<T>): Answer<T> | undefined;
  /** Like `answer`. Only a cluster has logs. */
  log?(probe: LogProbe): Answer<string> | undefined;
  /** The last state of pods that went in the last few minutes, as far as this process saw it. */
  deletedPods?(by: Index): readonly Pod[];
}
