// A read-only copy of the part of a cluster that some workloads live in.
import { jobs, pods } from '../../api/core-kinds.ts';
import { type Kind, resourceNameOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import { PodRequests } from '../../engine/probes/pod-requests.ts';
import type { Client, Selection } from '../../kube/client.ts';
import { fieldCheck, servedVersion } from '../../kube/discovery.ts';
import { ApiError, hasStatus } from '../../kube/errors.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Controller } from '../../plan/controller.ts';
import type { Answer, Probe, Reply } from '../../plan/probe.ts';
import { accessOf, selectorOf } from '../../plan/selection.ts';
import { MemoryStore } from '../../simulate/store.ts';
import { CLAIM_KINDS } from '../demand.ts';
import { JOB_LABEL, kueueWorkloads } from '../kueue.ts';
import { controllersOf, type Planners } from '../planners.ts';

const PROBE_TIMEOUT = 3 * SECOND;
const MAX_REREADS = 8;

export interface ListQuery extends Selection {
  kind: Kind;
  /** Few workloads have to do with it, so a user who may not list it is not told. */
  isOptional?: boolean;
}

export function queueQuery(namespace: string | undefined): ListQuery {
  return { kind: kueueWorkloads, namespace, labelSelector: JOB_LABEL, isOptional: true };
}

export function claimQueries(namespace: string | undefined): ListQuery[] {
  return CLAIM_KINDS.map((kind) => ({ kind, namespace, isOptional: true }));
}

export function distinctQueries(queries: readonly ListQuery[]): ListQuery[] {
  const keyOf = (query: ListQuery) =>
    `${resourceNameOf(query.kind)} ${query.namespace} ${query.labelSelector}`;
  return [...new Map(queries.map((query) => [keyOf(query), query])).values()];
}

/** The lists of all that some controllers watch, and of all that the controllers of those kinds watch in turn. */
export function queriesAround(
  start: readonly Controller[],
  planners: Planners,
  within?: string,
): ListQuery[] {
  const defined = new Set(planners.definitions.map(({ kind }) => resourceNameOf(kind)));
  const reached = new Set(start);
  const queries: ListQuery[] = [];
  for (const controller of reached) {
    const namespace = controller.kind.clusterScoped ? undefined : within;
    for (const { kind, watch } of accessOf(controller)) {
      if (!watch) continue;
      const { label, value } = selectorOf(watch);
      queries.push({ kind, namespace, labelSelector: value === undefined ? label : `${label}=${value}` });
      if (kind.kind === jobs.kind) queries.push({ kind: pods, namespace, labelSelector: 'job-name' });
      if (defined.has(resourceNameOf(kind)))
        for (const other of controllersOf(planners, kind)) reached.add(other);
    }
  }
  return distinctQueries(queries);
}

export function withoutManagedFields<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

/** Planners cannot wait. So what they ask for beyond the loaded objects is fetched later, and they run again: see `resolve`. */
export class Snapshot {
  readonly client: Client;
  readonly planners: Planners;
  readonly store = new MemoryStore(Date.now);
  /** What the user may not list, in words. */
  readonly gaps = new Set<string>();
  readonly #answers = new Map<string, unknown>();
  readonly #questions = new Map<string, () => Promise<unknown>>();
  readonly #served = new Map<string, Promise<Kind | undefined>>();

  constructor(client: Client, planners: Planners) {
    this.client = client;
    this.planners = planners;
  }

  served(kind: Kind): Promise<Kind | undefined> {
    const key = `${resourceNameOf(kind)}/${kind.version}`;
    const known = this.#served.get(key) ?? servedVersion(this.client, kind);
    this.#served.set(key, known);
    return known;
  }

  /** Empty if the cluster does not have the kind. */
  async list({ kind, isOptional, ...selection }: ListQuery): Promise<KubeObject[]> {
    const served = await this.served(kind);
    return served ? (await this.client.list(served, selection)).map(withoutManagedFields) : [];
  }

  /** Undefined if the user may not list the kind, which is recorded in `gaps`. */
  async tryList(query: ListQuery): Promise<KubeObject[] | undefined> {
    try {
      return await this.list(query);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      if (!query.isOptional) this.gaps.add(`you may not list ${resourceNameOf(query.kind)}`);
      return undefined;
    }
  }

  async listIfAllowed(kind: Kind, selection: Omit<ListQuery, 'kind'>): Promise<KubeObject[]> {
    return (await this.tryList({ ...selection, kind })) ?? [];
  }

  /** A sentence on `gaps`, if there are any. */
  describeGaps(): string[] {
    return this.gaps.size > 0 ? [`Something may be missing here: ${[...this.gaps].join('; ')}.`] : [];
  }

  /** Loads a workload, and all that its controller and those below it watch. Throws if its pods may not be listed. */
  async loadAround(controller: Controller, namespace?: string, workload?: KubeObject): Promise<void> {
    const lists = queriesAround([controller], this.planners, namespace).map((query) =>
      query.kind.kind === pods.kind && query.namespace === namespace ? this.list(query) : this.tryList(query),
    );
    for (const object of (await Promise.all(lists)).flat()) if (object) this.store.create(object);
    if (workload) this.store.create(withoutManagedFields(workload));
  }

  /** Runs `compute` until it asks nothing new through the methods below. */
  async resolve<T>(compute: () => T): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      const result = compute();
      const questions = [...this.#questions];
      this.#questions.clear();
      if (questions.length === 0 || attempt === MAX_REREADS) return result;
      await Promise.all(questions.map(async ([key, ask]) => this.#answers.set(key, await ask())));
    }
  }

  serves(kind: Kind, field?: string): boolean {
    const answer = this.#ask(`serves ${resourceNameOf(kind)}/${kind.version} ${field}`, async () => {
      const served = await this.served(kind);
      return served !== undefined && (field === undefined || (await fieldCheck(this.client, field)(served)));
    });
    return answer ?? true;
  }

  /** Adds an object to the store if it exists. Returns why it is unknown whether it does. */
  lookUp(kind: Kind, name: string, namespace: string | undefined): string | undefined {
    return this.#ask(`get ${resourceNameOf(kind)} ${namespace}/${name}`, async () => {
      try {
        const served = await this.served(kind);
        const object = served && (await this.client.get(served, { name, namespace }));
        const trimmed = object && kind.kind !== pods.kind ? (kind.trim?.(object) ?? object) : object;
        if (trimmed) this.store.create(withoutManagedFields(trimmed));
        return undefined;
      } catch (error) {
        if (error instanceof ApiError) return `could not read ${kind.kind} ${name}: ${error.message}`;
        throw error;
      }
    });
  }

  /** Asks a pod once, through the API server. Throws if it gave no reply. */
  reply({ endpoint, path }: Probe<unknown>): Reply | undefined {
    const reply = this.#ask(`probe ${endpoint.pod.metadata.uid}:${endpoint.port}${path}`, () => {
      const requests = new PodRequests(this.client, true);
      const sent = requests.send({ endpoint, path, method: 'GET', timeout: PROBE_TIMEOUT });
      return sent.catch(messageOf).finally(() => requests.close());
    });
    if (typeof reply === 'string') throw new Error(reply);
    return reply;
  }

  answer<T>(probe: Probe<T>): Answer<T> | undefined {
    try {
      const reply = this.reply(probe);
      return reply && { ok: true, value: probe.read(reply) };
    } catch (error) {
      return { ok: false, error: messageOf(error), since: Date.now() };
    }
  }

  #ask<T>(key: string, ask: () => Promise<T>): T | undefined {
    if (!this.#answers.has(key)) this.#questions.set(key, ask);
    return this.#answers.get(key) as T | undefined;
  }
}
