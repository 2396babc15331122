import { setImmediate } from 'node:timers/promises';
import type { KubeObject } from '../../api/objects.ts';
import { backOff, earliest, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Cause } from '../../plan/cause.ts';
import { type Reader, Subscriber } from '../cache/subscriptions.ts';
import type { ControllerContext } from '../context.ts';
import { LONGEST_PAUSE, PlanningBudget } from './budget.ts';
import { isEdited, type PassResult, Reconciler } from './reconciler.ts';

const FIRST_RETRY = 50;
const SLOWEST_RETRY = 30 * SECOND;
/** Node's timers overflow at 25 days. Waking early only plans again. */
const LONGEST_SLEEP = 24 * 3600 * SECOND;

function isSettled({ metadata, status }: KubeObject & { status?: { observedGeneration?: number } }): boolean {
  return status !== undefined && (status?.observedGeneration ?? metadata.generation) === metadata.generation;
}

/**
 * The work queue of one resource. A change only marks it dirty. Passes never overlap, and pause in proportion to
 * how long planning took, so that many pod events become a few passes.
 */
export class ReconcileLoop implements Reader {
  /** When the pass under way began, by `performance.now()`. */
  passBegan: number | undefined;
  readonly #context: ControllerContext;
  readonly #subscriber: Subscriber;
  readonly #reconciler: Reconciler;
  readonly #budget = new PlanningBudget();
  #resource: KubeObject | undefined;
  #dirty = false;
  #hasRun = false;
  #wokenAt: number | undefined;
  #unfinished = false;
  #running: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #pausedUntil = 0;
  #failuresInARow = 0;

  constructor(context: ControllerContext) {
    this.#context = context;
    this.#subscriber = new Subscriber(context.cache.subscriptions, this);
    this.#reconciler = new Reconciler(context, this.#subscriber, () => this.#resource);
  }

  get cause(): Cause | undefined {
    return this.#reconciler.cause;
  }

  get isBusy(): boolean {
    const isCounting = this.#resource && this.#context.gpuTime.isBusy(this.#resource.metadata.uid);
    return this.#dirty || this.#unfinished || this.#running !== undefined || isCounting === true;
  }

  /** An edit skips the pause, so that a suspend takes effect at once. */
  update(resource: KubeObject): void {
    const edited = !this.#resource || isEdited(this.#resource, resource);
    this.#resource = resource;
    if (edited) this.#markDirty(0);
    else this.wake();
  }

  wake(): void {
    if (this.#dirty) return;
    this.#markDirty(
      Math.max(this.#pausedUntil - performance.now(), this.#context.throttle.planDelay(this.#reconciler)),
    );
  }

  /** Resolves once no pass is running. */
  async stop(): Promise<void> {
    this.#resource = undefined;
    clearTimeout(this.#timer);
    await this.#running;
    this.#subscriber.dropAll();
    this.#context.throttle.set(this.#reconciler, false);
  }

  #markDirty(delay: number): void {
    this.#dirty = true;
    this.#wokenAt ??= performance.now();
    if (!this.#running) this.#runIn(delay);
  }

  #runIn(delay: number): void {
    clearTimeout(this.#timer);
    if (!this.#resource) return;
    this.#timer = setTimeout(
      () => void (this.#running = this.#run()),
      Math.min(Math.max(delay, 0), LONGEST_SLEEP),
    );
  }

  async #run(): Promise<void> {
    // After a restart, settled resources take one turn of the event loop each, so that edited ones are acted on first.
    const yields = !this.#hasRun && this.#resource && isSettled(this.#resource);
    this.#hasRun = true;
    // Waiting also lets `#running` be set before anything in the pass can wake this loop.
    await (yields ? this.#context.firstPasses(() => setImmediate()) : Promise.resolve());
    const read = this.#resource;
    this.#dirty = false;
    const result = read && (await this.#pass(read));
    this.#running = undefined;
    if (!read || !this.#resource) return;

    const { throttle } = this.#context;
    throttle.set(this.#reconciler, this.#reconciler.hasUnsavedStatus);
    this.#unfinished = !result || result.stale || result.cut || result.unfinished === true;
    this.#failuresInARow = !result || result.stale ? this.#failuresInARow + 1 : 0;
    const retryIn = backOff(this.#failuresInARow, FIRST_RETRY, SLOWEST_RETRY);
    const hurry = isEdited(read, this.#resource) || (result?.cut && result.changed);
    const byCost = this.#budget.pauseAfter(result?.cost ?? 0, performance.now());
    const pause = hurry ? 0 : result ? byCost : retryIn;
    const afterChange = hurry ? 0 : Math.max(pause, throttle.pause);
    this.#pausedUntil = performance.now() + afterChange;
    this.#dirty ||= result?.changed ?? false;
    if (this.#dirty) return this.#runIn(afterChange);
    const wakeIn = earliest(
      result?.wakeAt === undefined ? undefined : result.wakeAt - Date.now() + 1,
      retryIn || undefined,
      result?.cut ? LONGEST_PAUSE : undefined,
    );
    if (wakeIn !== undefined) this.#runIn(Math.max(wakeIn, pause));
  }

  async #pass(resource: KubeObject): Promise<PassResult | undefined> {
    const { controller, metrics, recorder, mayWrite } = this.#context;
    const began = (this.passBegan = performance.now());
    const waited = began - (this.#wokenAt ?? began);
    this.#wokenAt = undefined;
    const passed = (result: 'success' | 'requeue' | 'error') => {
      this.passBegan = undefined;
      metrics.passed(controller.name, result, { waited, took: performance.now() - began });
    };
    try {
      const result = await this.#reconciler.run(resource);
      passed(result.stale ? 'requeue' : 'success');
      return result;
    } catch (error) {
      passed('error');
      // With the resource itself unwritable, an Event is the only place left to say so.
      const message = `could not update the ${resource.kind}: ${messageOf(error)}`;
      if (mayWrite()) recorder.record(resource, { type: 'Warning', reason: 'FailedToUpdateStatus', message });
      return undefined;
    }
  }
}
