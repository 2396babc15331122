import type { Pod } from '../api/objects.ts';

/** Where a request goes: a port of a pod in the resource's namespace. A planner never sees a URL or a token. */
export interface Endpoint {
  pod: Pod;
  port: number;
  /** Sends `<header>: Bearer <value>`, from a key of a Secret beside the pod. */
  token?: { secret: string; key: string; header: string };
}

export interface Reply {
  status: number;
  body: string;
}

/** A GET that the engine repeats, beside the queue, for as long as plans keep asking for its answer. */
export interface Probe<T> {
  endpoint: Endpoint;
  /** Starts with a slash; the caller encodes users' text with `encodeURIComponent`. */
  path: string;
  /** Milliseconds between requests, before jitter. With very many pods to ask, the engine may take up to 3 s. */
  every: number;
  /** Until a value first passes this, it is asked four times as often, for up to two minutes. */
  eagerUntil?(value: T): boolean;
  /** When this changes, earlier answers are discarded and the request is sent again at once. */
  epoch?: string;
  /** The whole reply may be stored, so all of it loses the values of the pod's Secrets. */
  quoted?: boolean;
  /** Keeps only what the planner reads, since a changed value plans again. Throwing fails the probe. */
  read(reply: Reply): T;
  /** What `read` gives while all is well and the work goes on. `muster render` and `diff` plan with it. */
  assumed?: T;
}

export type Answer<T> =
  | { ok: true; value: T }
  /** `since` is when the present run of failures began. Each failure plans again. */
  | { ok: false; error: string; since: number };

export const isOk = ({ status }: Reply): boolean => status >= 200 && status < 300;

/** A read of a container's log through the API server, repeated like a `Probe`. */
export interface LogProbe extends Pick<Probe<string>, 'every' | 'epoch'> {
  endpoint: { pod: Pod; container: string };
  /**
   * Asks for the last lines, without the values of the Secrets that the pod or the resource's templates name.
   * Omitted, the answer is the time of the last line, or empty if there is none.
   */
  end?: { lines: number; previous: boolean; hasFailed: boolean };
}
