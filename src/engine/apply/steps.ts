import type { KubeObject } from '../../api/objects.ts';
import { SECOND } from '../../lib/time.ts';
import type { Action } from '../../plan/actions.ts';
import { describeRefusal, failureEventOf, subjectOf } from '../../plan/refusals.ts';
import type { ControllerContext } from '../context.ts';
import { Applier, type Need, type Scope, type Write } from './applier.ts';
import { ActionBackoff, type Failure, failureOf } from './backoff.ts';

/** Measured against a real API server: more in flight is no faster, and fewer leaves a distant server idle. */
export const MAX_WRITES_IN_FLIGHT = 32;
const FIRST_WINDOW = 8;
/** Half of all, so that a small workload beside a large one waits neither here nor long in the server. */
const WIDEST_WINDOW = 16;
const MAX_FAILURES_PER_PASS = 32;
const CREATES_WORTH_A_PLAN = 64;
/** A call discards probe answers, and a new answer plans again, so a call that changes nothing could otherwise spin. */
const REPEAT_CALL_AFTER = SECOND;

export interface StepsResult {
  /** Something changed that the next plan should see. */
  changed: boolean;
  /** The pass ended with actions left to look at. */
  cut: boolean;
  /** A write met a newer version than the cache had. */
  stale: boolean;
}

interface Run extends Scope, StepsResult {
  superseded(): boolean;
  slice: number;
  endsAt: number;
  window: number;
  sent: number;
  failures: number;
}

/** Runs one resource's steps: in order, concurrently within each, and only for a slice of time before planning again. */
export class Steps {
  readonly backoff = new ActionBackoff();
  readonly #context: ControllerContext;
  readonly #applier: Applier;
  #lastCall = { key: '', at: 0 };

  constructor(context: ControllerContext) {
    this.#context = context;
    this.#applier = new Applier(context);
  }

  async run(
    steps: readonly Iterable<Action>[],
    scope: Scope & Pick<Run, 'superseded' | 'slice'>,
  ): Promise<StepsResult> {
    // After a failure, one write finds out whether the rest are worth sending.
    const window = this.backoff.isEmpty ? FIRST_WINDOW : 1;
    const run: Run = {
      ...scope,
      changed: false,
      cut: false,
      stale: false,
      endsAt: Infinity,
      window,
      sent: 0,
      failures: 0,
    };
    this.backoff.beginPass();
    for (const step of steps) if (!(await this.#runStep(step, run))) break;
    if (!run.cut && this.backoff.dropUnplanned(run.view.unanswered)) run.changed = true;
    return run;
  }

  /** Says whether all of the step is done. */
  async #runStep(actions: Iterable<Action>, run: Run): Promise<boolean> {
    let done = true;
    let inFlight = 0;
    let freed = () => {};
    const untilFewerThan = async (limit: () => number) => {
      while (inFlight >= limit()) await new Promise<void>((resolve) => (freed = resolve));
    };
    try {
      for (const action of actions) {
        const pending = this.#applier.needOf(action, run);
        const need = pending instanceof Promise ? await pending : pending;
        if (need === 'nothing') continue;
        if (isWrite(need) && inFlight >= run.window) await untilFewerThan(() => run.window);
        if (!isWrite(need) || this.backoff.mustWait(need.key)) {
          if (typeof need === 'object' && !isWrite(need)) this.#fail(need.key, action, need, run);
          done = false;
          continue;
        }
        run.endsAt = Math.min(run.endsAt, performance.now() + run.slice);
        run.cut ||= run.superseded() || isOutOfTime(run, need) || run.failures >= MAX_FAILURES_PER_PASS;
        if (run.cut) break;
        run.sent++;
        inFlight++;
        void this.#write(action, need, run).then((succeeded) => {
          done &&= succeeded;
          inFlight--;
          freed();
        });
      }
    } finally {
      await untilFewerThan(() => 1);
    }
    return done && !run.cut;
  }

  async #write(action: Action, write: Write, run: Run): Promise<boolean> {
    const { writes, mayWrite } = this.#context;
    const send = async () => (mayWrite() && !run.superseded() ? write.send() : 'dropped');
    try {
      // A pod may take long to answer a call, and must not hold a slot that other writes wait for.
      const result = action.type === 'call' ? await this.#spaced(write.key, send) : await writes(send);
      run.cut ||= result === 'dropped';
      run.stale ||= result === 'stale';
      if (result === 'dropped' || result === 'stale') return false;
      this.backoff.succeeded(write.key);
      // The next step may record that the call was made. Cut off before that, a slow call would be made for ever.
      if (action.type === 'call') run.endsAt = Infinity;
      run.window = Math.min(run.window + 1, WIDEST_WINDOW);
      if (result === 'needless') return true;
      run.changed = true;
      this.#recordSuccess(run.read, action, write, result.name);
      return true;
    } catch (error) {
      run.failures++;
      run.window = 1;
      if (mayWrite()) this.#fail(write.key, action, failureOf(error, action), run, write.verb === 'Updated');
      return false;
    }
  }

  async #spaced<T>(key: string, send: () => Promise<T>): Promise<T> {
    const wait = key === this.#lastCall.key ? this.#lastCall.at + REPEAT_CALL_AFTER - performance.now() : 0;
    if (wait > 0) await new Promise((resolve) => setTimeout(resolve, wait));
    this.#lastCall = { key, at: performance.now() };
    return send();
  }

  #recordSuccess(resource: KubeObject, action: Action, { verb }: Write, name: string): void {
    const reason =
      action.type === 'keep' && verb === 'Updated' ? action.events?.updated : action.events?.done;
    const message =
      action.type === 'call' ? `Asked to ${action.purpose}: Pod` : `${verb} ${subjectOf(action).kind}`;
    if (reason) this.#context.recorder.record(resource, { type: 'Normal', reason, message }, name);
  }

  #fail(key: string, action: Action, failure: Failure, run: Run, updating = false): void {
    const refusal = this.backoff.failed(key, action, failure);
    if (!refusal) return;
    run.changed = true;
    const reason = (updating && action.events?.failedUpdate) || failureEventOf(refusal);
    if (reason)
      this.#context.recorder.record(run.read, { type: 'Warning', reason, message: describeRefusal(refusal) });
  }
}

/** Behind a busy server every step outlasts the slice, and a few creates are not worth a plan each. */
function isOutOfTime({ endsAt, sent }: Run, next: Write): boolean {
  return performance.now() > endsAt && (next.verb !== 'Created' || sent >= CREATES_WORTH_A_PLAN);
}

function isWrite(need: Need): need is Write {
  return typeof need === 'object' && 'send' in need;
}
