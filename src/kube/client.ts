import { apiVersionOf, type Kind } from '../api/kind.ts';
import type { Draft, KubeObject } from '../api/objects.ts';
import { ApiError, ConnectionError, hasStatus } from './errors.ts';
import { readReply } from './http.ts';
import { chooseTarget, type Target, type TargetChoice } from './kubeconfig.ts';
import { type Request, Transport, type TransportOptions } from './transport.ts';

/** Names an object; an object's own `metadata` will do. */
export interface Address {
  name: string;
  namespace?: string;
}

export interface Selection {
  /** Omitted, all namespaces. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Page<T> {
  items: T[];
  resourceVersion: string;
}

interface List<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/** A page is held whole, as bytes, text and objects. The usual 500 pods would set the operator's peak memory. */
const PAGE_SIZE = 200;
const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
};

export function groupPath(kind: Pick<Kind, 'group' | 'version'>): string {
  return `${kind.group ? '/apis' : '/api'}/${apiVersionOf(kind)}`;
}

function segment(text: string): string {
  // No encoding keeps these from being read as a parent path, a collection or a subresource.
  if (/^\.{0,2}$|[/%]/.test(text)) throw new ApiError(422, `"${text}" is not a valid name`);
  return encodeURIComponent(text);
}

export function pathOf(kind: Kind, { namespace, name }: Partial<Address>, subresource?: string): string {
  const scope = namespace && !kind.clusterScoped ? `/namespaces/${segment(namespace)}` : '';
  const object = name === undefined ? '' : `/${segment(name)}`;
  return `${groupPath(kind)}${scope}/${kind.plural}${object}${subresource ? `/${subresource}` : ''}`;
}

/**
 * A ControllerRevision's `data` is stored byte for byte, and compared with Go's encoding of it at every patch.
 * Without Go's escapes, one that holds `a && b` could never be patched.
 */
function jsonAsInGo(value: object): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replaceAll(/[<>&\u2028\u2029]/g, escaped);
}

/** Kubernetes' verbs on one API server. Failures are `ApiError` or `ConnectionError`. */
export class Client {
  readonly transport: Transport;
  /** The context's namespace, or the pod's own. */
  readonly namespace: string;
  readonly inCluster: boolean;
  readonly context: string | undefined;

  constructor(target: Target, options?: TransportOptions) {
    this.transport = new Transport(target, options);
    this.namespace = target.namespace;
    this.inCluster = target.inCluster;
    this.context = target.context;
  }

  async text(request: Request): Promise<string> {
    const { status, body } = await readReply(await this.transport.open(request));
    if (status < 200 || status > 299) throw new ApiError(status, body);
    return body;
  }

  async json<T>(request: Request, abridge?: Kind['abridge']): Promise<T> {
    const body = await this.text(request);
    try {
      return JSON.parse(abridge?.(body) ?? body) as T;
    } catch {
      throw new ConnectionError(
        `${this.transport.server.origin} did not answer in JSON; is it a Kubernetes API server?`,
      );
    }
  }

  /** Like `json`, with undefined for a 404. */
  async find<T>(request: Request): Promise<T | undefined> {
    try {
      return await this.json<T>(request);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async get<T extends KubeObject>(kind: Kind<T>, address: Address): Promise<T | undefined> {
    return this.find({ path: pathOf(kind, address) });
  }

  /** One consistent list, a page at a time so that the caller can drop what it does not need. */
  async *pages<T extends KubeObject>(
    kind: Kind<T>,
    selection: Selection = {},
    signal?: AbortSignal,
  ): AsyncGenerator<Page<T>> {
    const { namespace, labelSelector, fieldSelector } = selection;
    const type = { apiVersion: apiVersionOf(kind), kind: kind.kind };
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next };
      const request = { path: pathOf(kind, { namespace }), query, signal };
      const { items, metadata } = await this.json<List<T>>(request, kind.abridge);
      yield {
        items: (items ?? []).map((item) => Object.assign(item, type)),
        resourceVersion: metadata.resourceVersion,
      };
      next = metadata.continue;
    } while (next);
  }

  async list<T extends KubeObject>(kind: Kind<T>, selection?: Selection): Promise<T[]> {
    const all: T[] = [];
    for await (const { items } of this.pages(kind, selection)) all.push(...items);
    return all;
  }

  async create<T extends KubeObject>(
    kind: Kind<T>,
    draft: NoInfer<Draft<T>>,
    query?: Request['query'],
  ): Promise<T> {
    const body = jsonAsInGo({ apiVersion: apiVersionOf(kind), kind: kind.kind, ...draft });
    const path = pathOf(kind, { namespace: draft.metadata.namespace });
    return this.json({ method: 'POST', path, query, body }, kind.abridge);
  }

  async patch<T extends KubeObject>(
    kind: Kind<T>,
    address: Address,
    patch: object,
    { type = 'merge', subresource }: { type?: keyof typeof PATCH_TYPES; subresource?: string } = {},
  ): Promise<T> {
    const headers = { 'content-type': PATCH_TYPES[type] };
    return this.json({
      method: 'PATCH',
      path: pathOf(kind, address, subresource),
      headers,
      body: JSON.stringify(patch),
    });
  }

  /** Server-side apply, which creates or updates, and takes over the fields that it sets. */
  async apply<T extends KubeObject>(kind: Kind<T>, object: { metadata: Address }): Promise<T> {
    return this.json({
      method: 'PATCH',
      path: pathOf(kind, object.metadata),
      query: { fieldManager: 'muster', force: true },
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: JSON.stringify({ apiVersion: apiVersionOf(kind), kind: kind.kind, ...object }),
    });
  }

  /** With a `uid`, only that very object. Returns the object if the server did, which it does while one lingers. */
  async delete<T extends KubeObject>(
    kind: Kind<T>,
    address: Address & { uid?: string },
    options: { gracePeriodSeconds?: number; propagationPolicy?: string } = {},
  ): Promise<T | undefined> {
    const body = JSON.stringify({
      propagationPolicy: 'Background',
      preconditions: { uid: address.uid },
      ...options,
    });
    const answer = await this.find<T>({ method: 'DELETE', path: pathOf(kind, address), body });
    return answer?.kind === 'Status' ? undefined : answer;
  }

  close(): void {
    this.transport.close();
  }
}

/** Reads the configuration only; the first request makes the connection. Close the client when done. */
export function connect(options: TargetChoice & TransportOptions = {}): Client {
  return new Client(chooseTarget(options), options);
}
