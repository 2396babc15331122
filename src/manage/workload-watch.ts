// One workload and all below it, kept up to date through any loss of connection.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { resourceNameOf } from '../api/kind.ts';
import type { KubeObject } from '../api/objects.ts';
import { Snapshot } from '../inspect/live/snapshot.ts';
import type { OwnerGraph } from '../inspect/owner-graph.ts';
import { isDefinedBy, type Planners } from '../inspect/planners.ts';
import { Mirror } from '../inspect/status/mirror.ts';
import { tableQueries } from '../inspect/status/overview.ts';
import { hasStatus, isInDoubt } from '../kube/errors.ts';
import { SECOND } from '../lib/time.ts';
import { messageOf } from '../lib/user-error.ts';
import { explainForbidden, MissingRight } from './rights.ts';

export interface View {
  /** Undefined once it has been deleted. */
  workload: KubeObject | undefined;
  graph: OwnerGraph;
}

/** Changes come in bursts, and the namespace may be a busy one. */
const SETTLE = 50;
/** An API server that has just started may refuse everybody, until it has read the roles. */
const STARTING_UP = 30 * SECOND;

export function queriesFor(workload: KubeObject, planners: Planners) {
  const definitions = planners.definitions.filter((each) => isDefinedBy([each], workload));
  return tableQueries({ definitions }, planners, workload.metadata.namespace);
}

async function load({ client, planners }: Snapshot, workload: KubeObject): Promise<Mirror> {
  const own = new Snapshot(client, planners);
  const queries = queriesFor(workload, planners);
  const mirror = await Mirror.load(own, queries);
  const denied = new Set(queries.map(({ kind }) => `list ${resourceNameOf(kind)}`));
  const missing = [...denied].filter((right) => own.gaps.has(`you may not ${right}`));
  if (missing.length > 0) throw new MissingRight(missing, workload.metadata.namespace);
  return mirror;
}

function viewIn(mirror: Mirror, { kind, metadata }: KubeObject): View {
  const graph = mirror.graph();
  return {
    graph,
    workload: graph.named(kind, metadata.name).find((each) => each.metadata.uid === metadata.uid),
  };
}

/** Read once, with no watch. */
export async function readView(snapshot: Snapshot, workload: KubeObject): Promise<View> {
  return viewIn(await load(snapshot, workload), workload);
}

export class WorkloadWatch {
  /** Why the view may be out of date, for as long as it may. */
  outage: string | undefined;
  readonly #mirror: Mirror;
  readonly #workload: KubeObject;
  readonly #changes = new EventEmitter();
  readonly #closed = new AbortController();
  #view: View | undefined;
  #refusal: unknown;
  #unreachableAt = -Infinity;

  private constructor(mirror: Mirror, workload: KubeObject) {
    this.#mirror = mirror;
    this.#workload = workload;
  }

  /** Close it when done. */
  static async start(snapshot: Snapshot, workload: KubeObject): Promise<WorkloadWatch> {
    const watch = new WorkloadWatch(await load(snapshot, workload), workload);
    void watch.#mirror.follow(watch.#closed.signal, {
      changed: () => watch.#changed(),
      failed: (error) => watch.#changed(error),
    });
    return watch;
  }

  /** Throws if the user may not watch. */
  current(): View {
    if (this.#refusal) throw this.#refusal;
    return (this.#view ??= viewIn(this.#mirror, this.#workload));
  }

  /** The view now, after each change and at least once a second, until `signal` aborts. */
  async *views(signal?: AbortSignal): AsyncGenerator<View> {
    const stopped = AbortSignal.any([this.#closed.signal, ...(signal ? [signal] : [])]);
    const wake = () => this.#changes.emit('change');
    const ticking = setInterval(wake, SECOND);
    try {
      while (!stopped.aborted) {
        const view = this.current();
        yield view;
        if (view === this.#view) await once(this.#changes, 'change', { signal: stopped }).catch(() => {});
        await sleep(SETTLE);
      }
    } finally {
      clearInterval(ticking);
    }
  }

  close(): void {
    this.#closed.abort();
  }

  #changed(error?: unknown): void {
    const now = performance.now();
    if (isInDoubt(error)) this.#unreachableAt = now;
    if (hasStatus(error, 401, 403) && now - this.#unreachableAt > STARTING_UP)
      this.#refusal = explainForbidden(error);
    this.outage = error === undefined ? undefined : messageOf(error);
    this.#view = undefined;
    this.#changes.emit('change');
  }
}
