import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { hasStatus } from '../../kube/errors.ts';
import { sameJson } from '../../lib/json.ts';
import { earliest } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Event } from '../../plan/controller.ts';
import {
  type AnyResource,
  causeOfError,
  commitPatch,
  decide,
  type Decision,
  reportCause,
  RETRY_AFTER_ERROR,
} from '../../plan/decide.ts';
import { failureEventOf } from '../../plan/refusals.ts';
import { Steps, type StepsResult } from '../apply/steps.ts';
import type { Subscriber } from '../cache/subscriptions.ts';
import type { ControllerContext } from '../context.ts';
import { TIME_PER_PLANNING_TIME } from './budget.ts';
import { StatusTracker } from './status.ts';
import { View } from './view.ts';

const SHORTEST_SLICE = 500;

const COMMIT_UNDONE: Event = {
  type: 'Warning',
  reason: 'AlteredByAdmission',
  message: "admission undoes Muster's changes to this resource's annotations or finalizers",
};

export interface PassResult extends StepsResult {
  /** Milliseconds spent in the planner. */
  cost: number;
  wakeAt?: number;
  /** A read, a first answer or a status write is still to come. */
  unfinished?: boolean;
}

/** The resource changed under the pass, or the operator is stopping. */
class Superseded extends Error {}

export function isEdited(before: KubeObject, after: KubeObject): boolean {
  return (
    before.metadata.generation !== after.metadata.generation || isTerminating(before) !== isTerminating(after)
  );
}

/** One resource's passes (plan, commit, steps, status) and what they remember from one to the next. */
export class Reconciler {
  /** From the latest plan. */
  cause: Cause | undefined;
  readonly #context: ControllerContext;
  readonly #subscriber: Subscriber;
  readonly #current: () => AnyResource | undefined;
  readonly #steps: Steps;
  readonly #status = new StatusTracker();
  #lastRead: KubeObject | undefined;
  #notes: unknown;
  /** What the steps of the latest pass threw. */
  #failure: Cause | undefined;
  /** A commit that admission undid, and the version that came of it. */
  #undoneCommit: string | undefined;
  #recorded: readonly Event[] = [];

  constructor(context: ControllerContext, subscriber: Subscriber, current: () => AnyResource | undefined) {
    this.#context = context;
    this.#subscriber = subscriber;
    this.#current = current;
    this.#steps = new Steps(context);
  }

  get hasUnsavedStatus(): boolean {
    return this.#status.isUnsaved;
  }

  /** Throws if the resource itself cannot be written. */
  async run(live: AnyResource): Promise<PassResult> {
    const { backoff } = this.#steps;
    if (this.#lastRead && isEdited(this.#lastRead, live)) backoff.clear();
    this.#lastRead = live;

    const began = performance.now();
    const read = this.#status.overlay(live);
    const view = new View(this.#context, read, this.#subscriber, backoff.refusals);
    const plan = decide(this.#context.controller, read, view, this.#notes);
    const idle = { cost: performance.now() - began, changed: false, cut: false, stale: false };
    this.#context.metrics.planned(this.#context.controller.name, idle.cost);
    if (view.incomplete) return { ...idle, unfinished: true };
    this.#logBug(plan.error, live);
    this.#context.gpuTime.planned(this.#context, read, plan);

    try {
      const outcome = await this.#apply(plan, live, view, idle.cost);
      if (!outcome.cut) this.#subscriber.dropUnread();
      const unfinished = view.unanswered || outcome.reportAt !== undefined;
      return {
        ...idle,
        ...outcome,
        unfinished,
        wakeAt: earliest(
          outcome.reportAt,
          this.#failure && view.now + RETRY_AFTER_ERROR,
          plan.wakeAt,
          backoff.nextRetry,
        ),
      };
    } catch (error) {
      if (error instanceof Superseded || hasStatus(error, 404, 409)) return { ...idle, stale: true };
      throw error;
    }
  }

  async #apply(
    plan: Decision,
    live: AnyResource,
    view: View,
    cost: number,
  ): Promise<StepsResult & { reportAt?: number }> {
    const statusIsNew = this.#status.isNew(plan.status);
    // Before the steps, which behind a busy server are most of the time that a resource is in progress.
    if (statusIsNew) this.#context.throttle.set(this, true);
    const committed = await this.#commit(plan, live);
    this.#notes = plan.notes;
    this.#recordEvents(plan, live);
    // While steps keep throwing, the plan's own cause gets no Event in between.
    let turnedStuck = !this.#failure && this.#recordCause(plan, live, statusIsNew);

    const superseded = () => {
      const now = this.#current();
      return !now || isEdited(live, now);
    };
    const slice = Math.max(SHORTEST_SLICE, cost * TIME_PER_PLANNING_TIME);
    let { status } = plan;
    let progress: StepsResult = { changed: false, cut: false, stale: false };
    try {
      progress = await this.#steps.run(plan.steps ?? [], { read: live, committed, view, superseded, slice });
      if (this.#failure) turnedStuck = this.#recordCause(plan, live, statusIsNew);
      this.#failure = undefined;
    } catch (error) {
      // A lazy step threw, or an action was out of scope.
      this.#logBug(error, live);
      const planned: AnyResource = { ...live, status };
      this.#failure = causeOfError(error);
      status = reportCause(this.#context.controller, planned, this.#failure, view.now);
      turnedStuck = this.#recordCause({ cause: this.#failure }, live, this.#status.isNew(status));
    }
    progress.changed ||= committed !== live;

    const unsavedSince = this.#status.planned(status, view.now);
    if (unsavedSince === undefined) return progress;
    const dueAt = unsavedSince + this.#context.throttle.reportDelay;
    const hasArrived = !plan.cause && !progress.changed && !progress.cut;
    if (!hasArrived && !turnedStuck && Date.now() < dueAt) return { ...progress, reportAt: dueAt };
    const latest = this.#current();
    if (!latest || superseded() || !this.#status.isCurrent(latest)) throw new Superseded();
    await this.#saveStatus(latest, status);
    return progress;
  }

  async #commit({ commit, status }: Decision, live: AnyResource): Promise<AnyResource> {
    if (!commit) return live;
    const { client, cache, controller, recorder } = this.#context;
    const kind = cache.served(controller.kind);
    const patch = commitPatch(commit, live);
    let resource = live;
    const attemptAt = ({ metadata }: KubeObject) => `${metadata.resourceVersion} ${JSON.stringify(patch)}`;
    if (patch && this.#undoneCommit !== attemptAt(live)) {
      const metadata = { ...patch.metadata, resourceVersion: live.metadata.resourceVersion };
      resource = cache.wrote(kind, await this.#write(() => client.patch(kind, live.metadata, { metadata })));
      const isUndone = commitPatch(commit, resource) !== undefined;
      if (isUndone && !this.#undoneCommit) recorder.record(live, COMMIT_UNDONE);
      this.#undoneCommit = isUndone ? attemptAt(resource) : undefined;
    }
    return commit.status && this.#status.isNew(status) ? this.#saveStatus(resource, status) : resource;
  }

  async #saveStatus({ metadata }: AnyResource, status: unknown): Promise<AnyResource> {
    const { client, cache, controller } = this.#context;
    const kind = cache.served(controller.kind);
    // A JSON patch replaces the status whole without sending the spec back, and the version makes it conditional.
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
      { op: 'add', path: '/status', value: status },
    ];
    const answer = await this.#write(() =>
      client.patch(kind, metadata, patch, { type: 'json', subresource: 'status' }),
    );
    this.#status.saved(status, answer);
    return cache.wrote(kind, answer);
  }

  #write<T>(send: () => Promise<T>): Promise<T> {
    const { writes, mayWrite } = this.#context;
    return writes(() => (mayWrite() ? send() : Promise.reject(new Superseded())));
  }

  #recordEvents({ events = [] }: Decision, resource: KubeObject): void {
    const { recorder } = this.#context;
    for (const event of events) {
      if (!this.#recorded.some((earlier) => sameJson(earlier, event))) recorder.record(resource, event);
    }
    this.#recorded = events;
  }

  /** Says whether the resource has just become stuck, or stuck for another reason. */
  #recordCause(
    { events = [], cause, refusal }: Decision,
    resource: KubeObject,
    statusIsNew: boolean,
  ): boolean {
    const { recorder } = this.#context;
    const earlier = this.cause;
    this.cause = cause;
    if (!cause?.stuck || (earlier?.stuck && earlier.message === cause.message)) return false;
    // After a restart, a status that already has the cause shows that its Event was recorded.
    const told =
      (!earlier && !statusIsNew) ||
      events.some(({ reason }) => reason === cause.reason) ||
      (refusal && failureEventOf(refusal));
    if (!told) recorder.record(resource, { type: 'Warning', reason: cause.reason, message: cause.message });
    return earlier?.reason !== cause.reason;
  }

  #logBug(error: unknown, { kind, metadata: { namespace, name } }: KubeObject): void {
    if (error === undefined || error instanceof UserError) return;
    this.#context.log.error({ kind, namespace, name, err: error }, 'a planner failed');
  }
}
