// One workload and all below it, kept up to date through any loss of connection.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { resourceNameOf } from '../api/kind.ts';
import { type KubeObject, labelOf } from '../api/objects.ts';
import { QUEUE_LABEL } from '../inspect/kueue.ts';
import { queueQuery, Snapshot } from '../inspect/live/snapshot.ts';
import type { OwnerGraph } from '../inspect/owner-graph.ts';
import { controllerFor, isDefinedBy, type Planners } from '../inspect/planners.ts';
import { Mirror } from '../inspect/status/mirror.ts';
import { tableQueries } from '../inspect/status/overview.ts';
import { hasStatus, isInDoubt } from '../kube/errors.ts';
import { watch } from '../kube/watch.ts';
import { SECOND } from '../lib/time.ts';
import { messageOf } from '../lib/user-error.ts';
import { explainForbidden, MissingRight } from './rights.ts';

export interface View {
  /** Undefined once it has been deleted. */
  workload: KubeObject | undefined;
  /** As it was last seen, also then: a job may delete itself the moment that it ends. */
  last: KubeObject;
  graph: OwnerGraph;
}

/** Changes come in bursts, and the namespace may be a busy one. */
const SETTLE = 50;
/** An API server that has just started may refuse everybody, until it has read the roles. */
const STARTING_UP = 30 * SECOND;
const LONGEST_RETRY = 15 * SECOND;

export function queriesFor(workload: KubeObject, planners: Planners) {
  const definitions = planners.definitions.filter((each) => isDefinedBy([each], workload));
  return tableQueries({ definitions }, planners, workload.metadata.namespace).filter(
    ({ isOptional }) => !isOptional,
  );
}

const isSame = (a: KubeObject, b: KubeObject) => a.metadata.uid === b.metadata.uid;

async function load({ client, planners }: Snapshot, workload: KubeObject): Promise<Mirror> {
  const own = new Snapshot(client, planners);
  const queries = queriesFor(workload, planners);
  // Kueue says why it holds a workload only on an object of its own.
  const queue = labelOf(workload, QUEUE_LABEL) ? [queueQuery(workload.metadata.namespace)] : [];
  const mirror = await Mirror.load(own, [...queries, ...queue]);
  const denied = new Set(queries.map(({ kind }) => `list ${resourceNameOf(kind)}`));
  const missing = [...denied].filter((right) => own.gaps.has(`you may not ${right}`));
  if (missing.length > 0) throw new MissingRight(missing, workload.metadata.namespace);
  return mirror;
}

/** Read once, with no watch. */
export async function readView(snapshot: Snapshot, given: KubeObject): Promise<View> {
  const graph = (await load(snapshot, given)).graph();
  const workload = graph.named(given.kind, given.metadata.name).find((each) => isSame(each, given));
  return { workload, last: workload ?? given, graph };
}

export class WorkloadWatch {
  readonly #mirror: Mirror;
  #last: KubeObject;
  #isDeleted = false;
  #failure: string | undefined;
  readonly #changes = new EventEmitter();
  readonly #closed = new AbortController();
  #view: View | undefined;
  #refusal: unknown;
  #unreachableAt = -Infinity;

  private constructor(mirror: Mirror, workload: KubeObject) {
    this.#mirror = mirror;
    this.#last = workload;
  }

  /** Close it when done. */
  static async start(snapshot: Snapshot, workload: KubeObject): Promise<WorkloadWatch> {
    const started = new WorkloadWatch(await load(snapshot, workload), workload);
    const { signal } = started.#closed;
    const failed = (error: unknown) => started.#changed(error);
    void started.#mirror.follow(signal, { changed: () => started.#changed(), failed });
    const { name, namespace } = workload.metadata;
    const kind = controllerFor(snapshot.planners, workload)?.kind;
    if (!kind) return started;
    void watch(
      snapshot.client,
      kind,
      { namespace, fieldSelector: `metadata.name=${name}`, signal },
      {
        listed: ([found]) => started.#saw(found),
        changed: (found) => started.#saw(found),
        deleted: (found) => started.#saw(found, true),
        failed,
      },
    );
    return started;
  }

  /** Why the view may be out of date. A watch that is back says nothing, so this lapses when the failures stop. */
  get outage(): string | undefined {
    return performance.now() - this.#unreachableAt < LONGEST_RETRY ? this.#failure : undefined;
  }

  /** Throws if the user may not watch. */
  current(): View {
    if (this.#refusal) throw this.#refusal;
    const last = this.#last;
    return (this.#view ??= {
      workload: this.#isDeleted ? undefined : last,
      last,
      graph: this.#mirror.graph(),
    });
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

  #saw(found: KubeObject | undefined, isDeleted = false): void {
    const isOurs = found !== undefined && isSame(found, this.#last);
    if (isOurs) this.#last = found;
    this.#isDeleted ||= isDeleted || !isOurs;
    this.#changed();
  }

  #changed(error?: unknown): void {
    const now = performance.now();
    if (isInDoubt(error)) this.#unreachableAt = now;
    if (hasStatus(error, 401, 403) && now - this.#unreachableAt > STARTING_UP)
      this.#refusal = explainForbidden(error);
    this.#failure = error === undefined ? undefined : messageOf(error);
    this.#view = undefined;
    this.#changes.emit('change');
  }
}
