// What a kind declares to get numbered revisions, and `muster rollout`.
import type { KubeObject } from '../api/objects.ts';
import type { JsonObject } from '../lib/json.ts';

export interface Progress {
  /** `Waiting` goes on only when the user says so: after a pause, at a partition, or while suspended. */
  state: 'Complete' | 'Progressing' | 'Waiting' | 'Stuck' | 'RolledBack';
  message: string;
  /** Of the cause that it is `Waiting` for. */
  reason?: string;
}

/** The spec may be invalid, and the status missing. A content is the part of a spec that a revision keeps. */
export interface Rollout<R extends KubeObject = KubeObject> {
  /** False for a resource whose spec another workload writes. */
  applies?(resource: R): boolean;
  contentOf(resource: R): JsonObject;
  /** The content without what scaling changes, which makes no revision. Its hash is stored. */
  identify(content: JsonObject): unknown;
  /** The resource's spec with an earlier content, at its present size. */
  restore(resource: R, content: JsonObject): object;
  /** What a user might expect an undo to restore, and it does not. */
  undoNote?: string;
  /** The generation that the status is about. */
  observedGeneration(resource: R): number | undefined;
  /** From the status, which may be that of an earlier spec. */
  progress(resource: R): Progress;
  /** The first revision would cost a write of its own and is seldom needed, so it is saved only with the second. */
  defersFirst?(resource: R): boolean;
}
