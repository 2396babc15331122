// A read-only copy of the part of a cluster that some workloads live in.
import { pods } from '../../api/core-kinds.ts';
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
import { MemoryStore } from '../../simulate/store.ts';
import type { Planners } from '../planners.ts';
import { type Source, sourcesAround } from './sources.ts';

const PROBE_TIMEOUT = 3 * SECOND;
const MAX_REREADS = 8;

/** What could not be found out. */
class Unknown {
  readonly why: string;

  constructor(why: string) {
    this.why = why;
  }
}

export function withoutBulk<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

/**
 * Planners cannot wait, so what they ask beyond the loaded objects is noted, fetched, and the computation run again:
 * see `resolve`.
 */
export class World {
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
  async list(kind: Kind, selection: Selection): Promise<KubeObject[]> {
    const served = await this.served(kind);
    return served ? (await this.client.list(served, selection)).map(withoutBulk) : [];
  }

  /** Like `list`, but a kind that the user may not read is noted in `gaps`. */
  async listOrNote({ kind, selection, isOptional }: Source): Promise<KubeObject[] | undefined> {
    try {
      return await this.list(kind, selection);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      if (!isOptional) this.gaps.add(`you may not list ${resourceNameOf(kind)}`);
      return undefined;
    }
  }

  async listIfAllowed(kind: Kind, selection: Selection): Promise<KubeObject[]> {
    return (await this.listOrNote({ kind, selection })) ?? [];
  }

  /** Loads a workload, and all that its controller and those below it watch. Nothing can be said without the pods. */
  async loadAround(
    controller: Controller,
    namespace: string | undefined,
    workload?: KubeObject,
  ): Promise<void> {
    const sources = sourcesAround([controller], this.planners, namespace);
    const lists = await Promise.all(
      sources.map(({ kind, selection }) =>
        kind.kind === pods.kind && selection.namespace === namespace
          ? this.list(kind, selection)
          : this.listIfAllowed(kind, selection),
      ),
    );
    for (const object of [...lists.flat(), ...(workload ? [withoutBulk(workload)] : [])])
      this.store.create(object);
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
    const answer = this.#ask(`get ${resourceNameOf(kind)} ${namespace}/${name}`, async () => {
      try {
        const served = await this.served(kind);
        const object = served && (await this.client.get(served, { name, namespace }));
        if (object)
          this.store.create(withoutBulk(kind.kind === pods.kind ? object : (kind.trim?.(object) ?? object)));
        return true;
      } catch (error) {
        if (error instanceof ApiError)
          return new Unknown(`could not read ${kind.kind} ${name}: ${error.message}`);
        throw error;
      }
    });
    return answer instanceof Unknown ? answer.why : undefined;
  }

  /** Asks a pod once, through the API server. Throws if it gave no reply. */
  reply(probe: Probe<unknown>): Reply | undefined {
    const { endpoint, path } = probe;
    const reply = this.#ask(`probe ${endpoint.pod.metadata.uid}:${endpoint.port}${path}`, () =>
      this.#send(probe),
    );
    if (reply instanceof Unknown) throw new Error(reply.why);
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

  async #send({ endpoint, path }: Probe<unknown>): Promise<Reply | Unknown> {
    const requests = new PodRequests(this.client, true);
    try {
      return await requests.send({ endpoint, path, method: 'GET', timeout: PROBE_TIMEOUT });
    } catch (error) {
      return new Unknown(messageOf(error));
    } finally {
      requests.close();
    }
  }

  #ask<T>(key: string, ask: () => Promise<T>): T | undefined {
    if (!this.#answers.has(key)) this.#questions.set(key, ask);
    return this.#answers.get(key) as T | undefined;
  }
}
