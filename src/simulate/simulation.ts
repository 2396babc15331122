import type { ResourceDefinition } from '../api/crd.ts';
import { asCached, type Kind } from '../api/kind.ts';
import type { KubeObject, Pod } from '../api/objects.ts';
import { sameJson } from '../lib/json.ts';
import { earliest } from '../lib/time.ts';
import { messageOf } from '../lib/user-error.ts';
import type { Action, Call } from '../plan/actions.ts';
import type { Cause } from '../plan/cause.ts';
import type { Controller, Event } from '../plan/controller.ts';
import { type AnyResource, commitPatch, decide } from '../plan/decide.ts';
import type { Answer, LogProbe, Probe, Reply } from '../plan/probe.ts';
import { describeRefusal, failureEventOf } from '../plan/refusals.ts';
import type { Refusal } from '../plan/seen.ts';
import { isSelected } from '../plan/selection.ts';
import { perform, type Write } from './applier.ts';
import { schemaFor, withDefaults } from './defaults.ts';
import { simulatedSeen } from './seen.ts';
import { type Manifest, MemoryStore } from './store.ts';

/** What the simulated cluster is like. Any of it may be changed between passes. */
export interface Assumptions {
  /** False leaves a new pod Pending. By default every pod turns ready at once. */
  starts?: (pod: Pod) => boolean;
  serves?: (kind: Kind, field?: string) => boolean;
  /** What a pod answers. Undefined leaves a probe unanswered and lets a call succeed; throwing fails either. */
  reply?: (request: Probe<unknown> | Call) => Reply | undefined;
  /** What a container's log gives. Without it, there are no logs. */
  log?: (probe: LogProbe) => Answer<string> | undefined;
  /** Gives a probe without a reply its own `assumed` answer. */
  healthyAnswers?: boolean;
  /** Told of each object that a plan named, to read or to keep, and that is not there. */
  missed?: (kind: Kind, name: string, namespace?: string) => void;
  refuse?: (action: Action) => Pick<Refusal, 'problem' | 'message'> | undefined;
}

interface Memory {
  notes?: unknown;
  cause?: Cause;
  wakeAt?: number;
  refusals: Refusal[];
  announced: readonly Event[];
}

const MAX_ROUNDS = 2000;

/** Runs the operator's own planners against objects in memory, on a clock that moves only when told to. */
export class Simulation {
  now: number;
  readonly assume: Assumptions;
  readonly store = new MemoryStore(() => this.now);
  readonly writes: Write[] = [];
  readonly events: (Event & { about: string })[] = [];
  readonly #controllers: readonly Controller[];
  readonly #definitions: readonly ResourceDefinition[];
  /** By controller and UID, since a kind may have several controllers. */
  readonly #memories = new Map<string, Memory>();
  readonly #failingSince = new Map<string, number>();

  constructor(
    setup: {
      controllers: readonly Controller[];
      definitions?: readonly ResourceDefinition[];
      now?: number;
    } & Assumptions,
  ) {
    const { controllers, definitions = [], now = Date.UTC(2026, 0, 1), ...assume } = setup;
    this.#controllers = controllers;
    this.#definitions = definitions;
    this.now = now;
    this.assume = assume;
  }

  /** Creates an object, or replaces the spec of one that exists. Give it a namespace unless its kind has none. */
  apply(manifest: Manifest): KubeObject {
    const defaulted = withDefaults(manifest, schemaFor(manifest, this.#definitions)) as Manifest;
    const live = this.store.find(manifest);
    if (!live) return this.store.create(defaulted);
    const { labels, annotations } = manifest.metadata;
    const relabelled = this.store.patch(live, { metadata: { labels, annotations } }) ?? live;
    return this.store.replace({ ...relabelled, spec: defaulted.spec });
  }

  causeOf(resource: KubeObject): Cause | undefined {
    const causes = this.#controllers.map(
      ({ name }) => this.#memories.get(`${name} ${resource.metadata.uid}`)?.cause,
    );
    return causes.find(Boolean);
  }

  /** Forgets all that an operator keeps in memory. */
  restart(): void {
    this.#memories.clear();
    this.#failingSince.clear();
  }

  /** Plans every resource once, and says whether anything changed. After `maxWrites` the rest is dropped, as in a crash. */
  round(maxWrites = Infinity): boolean {
    const [version, limit] = [this.store.version, this.writes.length + maxWrites];
    let learned = false;
    for (const controller of this.#controllers) {
      for (const { metadata } of this.store.list(controller.kind)) {
        const resource = this.store.get(controller.kind, metadata.name, metadata.namespace);
        if (
          !resource ||
          !isSelected(resource, controller.selects ?? {}) ||
          controller.manages?.(resource) === false
        )
          continue;
        if (this.writes.length < limit && this.#pass(controller, asCached(controller.kind, resource), limit))
          learned = true;
      }
    }
    return learned || this.store.version !== version;
  }

  /** Plans until nothing changes. */
  settle(): void {
    for (let rounds = 0; this.round(); rounds++) {
      if (rounds > MAX_ROUNDS) throw new Error(`the plans did not settle in ${MAX_ROUNDS} rounds`);
    }
  }

  /** The next time that a plan asked to wake at. */
  nextWake(): number | undefined {
    return earliest(
      ...[...this.#memories.values()].map(({ wakeAt }) => (wakeAt && wakeAt > this.now ? wakeAt : undefined)),
    );
  }

  /** Moves the clock, settling only at the times that plans asked to wake at, so that a forgotten `wakeAt` shows. */
  advance(milliseconds: number): void {
    const end = this.now + milliseconds;
    for (;;) {
      const wakeAt = this.nextWake();
      if (wakeAt === undefined || wakeAt > end) break;
      this.now = wakeAt;
      this.settle();
    }
    this.now = end;
  }

  /** Says whether the next pass will know something that the store does not show: a new refusal, or a call's effect. */
  #pass(controller: Controller, read: AnyResource, limit: number): boolean {
    const { uid } = read.metadata;
    const before = this.#memories.get(`${controller.name} ${uid}`) ?? { refusals: [], announced: [] };
    const seen = simulatedSeen(this.store, controller, read, {
      now: this.now,
      refusals: before.refusals,
      serves: (kind, field) => this.assume.serves?.(kind, field) ?? true,
      answer: (probe) => this.#answer(probe),
      log: this.assume.log,
      missed: this.assume.missed,
    });
    const plan = decide(controller, read, seen, before.notes);
    if (plan.error !== undefined) throw plan.error;
    const memory: Memory = { ...plan, refusals: [], announced: plan.events ?? [] };
    this.#memories.set(`${controller.name} ${uid}`, memory);

    const saveStatus = () => {
      const live: AnyResource | undefined = this.store.find(read);
      if (live?.metadata.uid !== uid || plan.status === undefined || sameJson(live.status, plan.status))
        return;
      if (this.writes.length >= limit) return;
      const saved: AnyResource = { ...live, status: plan.status };
      this.writes.push({ verb: 'status', object: this.store.replace(saved) });
    };
    const commit = plan.commit && commitPatch(plan.commit, read);
    if (commit) this.writes.push({ verb: 'commit', object: this.store.patch(read, commit) ?? read });
    if (plan.commit?.status) saveStatus();
    for (const event of memory.announced) {
      if (!before.announced.some((earlier) => sameJson(earlier, event))) this.announce(read, event);
    }

    const firstWrite = this.writes.length;
    for (const step of plan.steps ?? []) {
      let complete = true;
      for (const action of step) {
        if (this.writes.length >= limit) return true;
        const outcome = perform(action, { simulation: this, controller, resource: read });
        if (outcome === 'done' || (action.type === 'call' && action.bestEffort)) continue;
        complete = false;
        if (outcome !== 'waiting')
          memory.refusals.push({ ...outcome, action, since: before.refusals[0]?.since ?? this.now });
      }
      if (!complete) break;
    }
    saveStatus();

    const refusalsChanged = !sameJson(
      before.refusals.map(describeRefusal),
      memory.refusals.map(describeRefusal),
    );
    for (const refusal of refusalsChanged ? memory.refusals : []) {
      const reason = failureEventOf(refusal);
      if (reason) this.announce(read, { type: 'Warning', reason, message: describeRefusal(refusal) });
    }
    return refusalsChanged || this.writes.length > firstWrite;
  }

  announce(resource: KubeObject, event: Event): void {
    this.events.push({ ...event, about: `${resource.kind}/${resource.metadata.name}` });
  }

  #answer<T>(probe: Probe<T>): Answer<T> | undefined {
    const key = `${probe.endpoint.pod.metadata.uid} ${probe.path}`;
    try {
      const reply = this.assume.reply?.(probe);
      const answer = reply && { ok: true as const, value: probe.read(reply) };
      this.#failingSince.delete(key);
      const assumed = this.assume.healthyAnswers ? probe.assumed : undefined;
      return answer ?? (assumed === undefined ? undefined : { ok: true, value: assumed });
    } catch (error) {
      const since = this.#failingSince.get(key) ?? this.now;
      this.#failingSince.set(key, since);
      return { ok: false, error: messageOf(error), since };
    }
  }
}
