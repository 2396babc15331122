import type { Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/objects.ts';

/** The pod that a ServiceAccount token is bound to. */
export interface Caller {
  uid: string;
  name: string;
}

export interface PodRequest {
  query: URLSearchParams;
  /** Undefined unless the request has a pod's valid token. */
  caller: Caller | undefined;
  /** From the controllers' watches. */
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace: string): T | undefined;
}

export type PodAnswer = { status: 200; text: string } | { status: 400 | 401 | 404; error: string };

/** A GET that pods send to the operator, answered by a pure function. Every replica serves it. */
export interface PodEndpoint {
  path: string;
  /** Undefined holds a caller's request, which is answered again when anything that was read changes. */
  answer(request: PodRequest): PodAnswer | undefined;
}
