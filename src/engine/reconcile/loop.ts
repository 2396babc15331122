import type { KubeObject } from '../../api/objects.ts';
import { backOff, earliest, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Cause } from '../../plan/cause.ts';
import { type Reader, Subscriber } from '../cache/subscriptions.ts';
import type { ControllerContext } from '../context.ts';
import { isEdited, type PassResult, Reconciler, TIME_PER_PLANNING_TIME } from './reconciler.ts';

const SHORTEST_REST = 10;
const LONGEST_REST = SECOND;
const FIRST_RETRY = 50;
const SLOWEST_RETRY = 30 * SECOND;
/** Node's timers overflow at 25 days. Waking early only plans again. */
const LONGEST_SLEEP = 24 * 3600 * SECOND;

/**
 * The queue, for one resource. A change only marks it dirty; passes never overlap, and rest in proportion to what
 * planning cost, so that a storm of pod events becomes a few passes.
 */
export class ReconcileLoop implements Reader {
  /** When the pass under way began, by `performance.now()`. */
  passBegan: number | undefined;
  readonly #context: ControllerContext;
  readonly #reading: Subscriber;
  readonly #passes: Reconciler;
  #resource: KubeObject | undefined;
  #dirty = false;
  #wokenAt: number | undefined;
  #unfinished = false;
  #running: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #restUntil = 0;
  #setbacksInARow = 0;

  constructor(context: ControllerContext) {
    this.#context = context;
    this.#reading = new Subscriber(context.cache.subscriptions, this);
    this.#passes = new Reconciler(context, this.#reading, () => this.#resource);
  }

  get cause(): Cause | undefined {
    return this.#passes.cause;
  }

  get isBusy(): boolean {
    return this.#dirty || this.#unfinished || this.#running !== undefined;
  }

  /** An edit skips the rest, so that a suspend takes effect at once. */
  update(resource: KubeObject): void {
    const edited = !this.#resource || isEdited(this.#resource, resource);
    this.#resource = resource;
    if (edited) this.#markDirty(0);
    else this.wake();
  }

  wake(): void {
    if (this.#dirty) return;
    this.#markDirty(Math.max(this.#restUntil - performance.now(), this.#context.crowd.planDelay(this)));
  }

  /** Resolves once no pass is running. */
  async retire(): Promise<void> {
    this.#resource = undefined;
    clearTimeout(this.#timer);
    await this.#running;
    this.#reading.dropAll();
    this.#context.crowd.set(this, false);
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
    // Lets `#running` be set before anything in the pass can wake this worker.
    await Promise.resolve();
    const read = this.#resource;
    this.#dirty = false;
    const result = read && (await this.#pass(read));
    this.#running = undefined;
    if (!read || !this.#resource) return;

    const { crowd } = this.#context;
    crowd.set(this, this.#passes.hasUnsavedStatus);
    this.#unfinished = !result || result.stale || result.cut || result.unfinished === true;
    this.#setbacksInARow = !result || result.stale ? this.#setbacksInARow + 1 : 0;
    const retryIn = backOff(this.#setbacksInARow, FIRST_RETRY, SLOWEST_RETRY);
    const hurry = isEdited(read, this.#resource) || (result?.cut && result.changed);
    const byCost = Math.min(
      Math.max((result?.cost ?? 0) * TIME_PER_PLANNING_TIME, SHORTEST_REST),
      LONGEST_REST,
    );
    const rest = hurry ? 0 : result ? byCost : retryIn;
    this.#restUntil = performance.now() + rest;
    this.#dirty ||= result?.changed ?? false;
    if (this.#dirty) return this.#runIn(hurry ? 0 : Math.max(rest, crowd.planDelay(this)));
    const wakeIn = earliest(
      result?.wakeAt === undefined ? undefined : result.wakeAt - Date.now() + 1,
      retryIn || undefined,
      result?.cut ? LONGEST_REST : undefined,
    );
    if (wakeIn !== undefined) this.#runIn(Math.max(wakeIn, rest));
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
      const result = await this.#passes.run(resource);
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
