import type { Kind } from '../api/kind.ts';
import type { Draft, KubeObject } from '../api/objects.ts';
import type { Access } from './controller.ts';

/** All that a webhook knows beside the object. Never mutate what it returns. */
export interface AdmissionContext {
  /** Milliseconds since the epoch. */
  now: number;
  /** The namespace that the object is created in. */
  namespace: string;
  /** Five random characters, the same for one purpose throughout a request. */
  suffix(purpose: string): string;
  /** From the controllers' watches, in all namespaces. It costs no request, and may be a moment behind. */
  cached<T extends KubeObject>(kind: Kind<T>): readonly T[];
  /**
   * Reads from the API server, within the namespace. A result that asked for something not yet read is discarded
   * and made again, so undefined does mean absent. Reads happen one after another, in the order asked.
   */
  read<T extends KubeObject>(kind: Kind<T>, name: string): T | undefined;
  /** Like `read`, for the objects whose label has this value. */
  readAll<T extends KubeObject>(kind: Kind<T>, by: { label: string; value: string }): readonly T[];
}

/**
 * A write that must succeed before the object is admitted, so that requests and replicas can share a limit.
 * If another came first, all is read and decided again. A dry run skips it.
 */
export interface Claim {
  kind: Kind;
  /** What was read, to be patched at that version; undefined creates it. */
  held: KubeObject | undefined;
  /** The whole object, or a merge patch to `held`. */
  write: object;
}

export type AdmissionResult<T> =
  | { refusal: string }
  /** Without `object` it is admitted as it came. Whoever creates it is shown the warnings. */
  | { refusal?: undefined; object?: Draft<T>; warnings?: readonly string[]; claim?: Claim };

/** A mutating admission webhook: a pure function of an object that is being created. */
export interface Webhook<T extends KubeObject = KubeObject> {
  /** A domain name of at least three parts, as in the API server's messages. */
  name: string;
  kind: Kind<T>;
  /** Only objects that opt in with this label are sent to it. */
  selects: { label: string; value: string };
  /** What it reads from the API server or claims. */
  uses: readonly Access[];
  admit(object: Draft<T>, surroundings: AdmissionContext): AdmissionResult<T>;
}
