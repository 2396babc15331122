// The one copy of the cluster that every open page is served from.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { resourceNameOf } from '../../api/kind.ts';
import { quotaQueries } from '../../inspect/gpus/quotas.ts';
import { gpuQueries } from '../../inspect/gpus/usage.ts';
import { readOperatorLease } from '../../inspect/live/operator-lease.ts';
import { distinctQueries, type ListQuery, queriesAround, Snapshot } from '../../inspect/live/snapshot.ts';
import { OwnerGraph } from '../../inspect/owner-graph.ts';
import { type Planners, workloadDefinitions } from '../../inspect/planners.ts';
import { Mirror } from '../../inspect/status/mirror.ts';
import type { Client } from '../../kube/client.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import type { ClusterState, Item } from '../api.ts';
import { itemsOf } from './items.ts';

export interface Source {
  client: Client;
  planners: Planners;
  /** Undefined for all. */
  namespace?: string;
  leaseName: string;
  now: () => number;
}

const CHECK_EVERY = 3 * SECOND;
/** How often it tries again a watch that fails, or a list whose CRD or right was missing. */
const RETRY_EVERY = 30 * SECOND;
/** One edit changes several objects, which are then told of together. */
const GATHER_FOR = 30;
const SHORTEST_PAUSE = 200;

/** Emits `change` soon after any object changes, and every few seconds, since causes also change with time. */
export class LiveCluster extends EventEmitter<{ change: [] }> {
  readonly source: Source;
  version = 0;
  #state: ClusterState;
  #mirror: Mirror | undefined;
  #graph: OwnerGraph | undefined;
  #items: Item[] | undefined;
  #watchFailure: string | undefined;
  #due: NodeJS.Timeout | undefined;
  #pause = SHORTEST_PAUSE;
  #quietUntil = 0;

  constructor(source: Source) {
    super();
    this.setMaxListeners(0);
    this.source = source;
    const { client, namespace } = source;
    const server = client.transport.server.host;
    this.#state = {
      server,
      context: client.context,
      namespace,
      access: 'loading',
      gaps: [],
      isOperatorDown: false,
    };
  }

  get state(): ClusterState {
    return this.#state;
  }

  /** For one question: it remembers its answers. */
  snapshot(): Snapshot {
    return new Snapshot(this.source.client, this.source.planners);
  }

  has(query: ListQuery): boolean {
    return this.#mirror?.has(query) ?? false;
  }

  graph(): OwnerGraph {
    return (this.#graph ??= this.#mirror?.graph() ?? new OwnerGraph([]));
  }

  items(): Item[] {
    if (this.#items) return this.#items;
    const began = performance.now();
    this.#items = itemsOf(this.graph(), this.source);
    this.#pause = Math.max(SHORTEST_PAUSE, performance.now() - began);
    return this.#items;
  }

  /** Follows the cluster until `signal` aborts, through any failure. */
  async follow(signal: AbortSignal): Promise<void> {
    let watches = new AbortController();
    let missing: ListQuery[] = [];
    let [mustLoad, retryAt, reloadableAt] = [true, 0, 0];
    while (!signal.aborted) {
      try {
        const isOperatorDown = await this.#isOperatorDown();
        const time = performance.now();
        if (this.#watchFailure && time > reloadableAt) mustLoad = true;
        if (!mustLoad && (time > retryAt || this.#state.access !== 'allowed')) {
          mustLoad = await this.#canNowList(missing);
          retryAt = time + RETRY_EVERY;
        }
        if (mustLoad) {
          watches.abort();
          watches = new AbortController();
          missing = await this.#load(watches.signal);
          [mustLoad, retryAt, reloadableAt] = [false, time + RETRY_EVERY, time + RETRY_EVERY];
        }
        this.#state = { ...this.#state, failure: this.#watchFailure, isOperatorDown };
      } catch (error) {
        if (!(error instanceof UserError) && !signal.aborted) throw error;
        // Once the cluster is back, the watches may still be backing off.
        mustLoad = true;
        this.#state = { ...this.#state, failure: messageOf(error) };
      }
      this.#tellSoon();
      await sleep(CHECK_EVERY, undefined, { signal }).catch(() => {});
    }
    watches.abort();
    clearTimeout(this.#due);
  }

  /** Throws if the cluster does not answer, or no longer takes the credentials. */
  async #isOperatorDown(): Promise<boolean> {
    const { client, leaseName, namespace, now } = this.source;
    await client.text({ path: '/api', timeout: 10 * SECOND });
    return (await readOperatorLease(client, leaseName, namespace, now)).state === 'lapsed';
  }

  /** Returns the lists that the cluster does not serve or the user may not read. */
  async #load(signal: AbortSignal): Promise<ListQuery[]> {
    const { planners, namespace } = this.source;
    const snapshot = this.snapshot();
    const quotas = [...quotaQueries('namespace', namespace), ...quotaQueries('queue', namespace)];
    const queries = distinctQueries([
      ...quotas.map((query) => ({ ...query, isOptional: true })),
      ...queriesAround(planners.controllers, planners, namespace),
      ...gpuQueries(planners, namespace),
    ]);
    const mirror = await Mirror.load(snapshot, queries);
    const kinds = workloadDefinitions(planners).map(({ kind }) => kind);
    const names = new Set(kinds.map(resourceNameOf));
    const isAllowed = queries.some((query) => names.has(resourceNameOf(query.kind)) && mirror.has(query));
    const isInstalled = (await Promise.all(kinds.map((kind) => snapshot.served(kind)))).some(Boolean);
    const access = isAllowed ? 'allowed' : isInstalled ? 'forbidden' : 'notInstalled';
    this.#state = { ...this.#state, access, gaps: [...snapshot.gaps].toSorted() };
    this.#mirror = mirror;
    this.#watchFailure = undefined;
    const changed = () => {
      this.version++;
      this.#graph = undefined;
      this.#tellSoon();
    };
    changed();
    void mirror.follow(signal, {
      changed,
      failed: (error) => (this.#watchFailure = messageOf(error)),
    });
    return queries.filter((query) => !mirror.has(query));
  }

  async #canNowList(queries: readonly ListQuery[]): Promise<boolean> {
    const snapshot = this.snapshot();
    const canList = async (query: ListQuery) =>
      (await snapshot.served(query.kind)) !== undefined && (await snapshot.tryList(query)) !== undefined;
    return (await Promise.all(queries.map(canList))).includes(true);
  }

  /** On a busy cluster, making the rows takes at most half of the time. */
  #tellSoon(): void {
    this.#items = undefined;
    const delay = Math.max(GATHER_FOR, this.#quietUntil - performance.now());
    this.#due ??= setTimeout(() => {
      this.#due = undefined;
      this.emit('change');
      this.#quietUntil = performance.now() + this.#pause;
    }, delay).unref();
  }
}
