// Takes one scenario through its stages under one fault plan, and holds it to the fault-free run of that scenario.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { pino } from 'pino';
import { pods } from '../../src/api/core-kinds.ts';
import { startOperator } from '../../src/operator/operator.ts';
import { metric } from '../support/cluster.ts';
import { deleteCustomResources } from '../support/crds.ts';
import { faultProxy } from '../support/fault-proxy.ts';
import { differences, reduced } from './state.ts';
import { World } from './world.ts';

const PATIENCE = 120_000;
/** With no state to wait for, a stage is over once nothing has changed for longer than any controller batches. */
const STILL_WITHOUT_REFERENCE = 1500;
const STILL = 150;

/**
 * Creates, deletes, evictions and calls to Ray are `actions`, and every run needs the same ones. How many `updates`
 * there are depends on timing, since a status may skip a step. Events, which nothing reads, and Leases are neither.
 */
function seriesOf({ method, path }) {
  if (
    method === 'GET' ||
    /\/(events|leases|mutatingwebhookconfigurations)\b|\/namespaces\/default\//.test(path)
  )
    return undefined;
  return method === 'PATCH' ? 'updates' : 'actions';
}

export class Run {
  readonly world;
  readonly scenario;
  readonly plan;
  /** What each stage of the fault-free run came to. Undefined in that run itself. */
  readonly reference;
  /** How often each fault struck. */
  readonly fired = {};
  readonly log = [];
  proxy;
  operator;
  flags;
  /** The current stage's index, its writes so far, and whether a fault has struck in it. */
  stage = { index: -1, writes: [], struck: false };
  #isDown = false;
  #wroteAt = 0;
  #failure;
  readonly #pending = new Set();

  constructor(mirror, scenario, plan, reference?) {
    this.world = new World(mirror, scenario);
    this.scenario = scenario;
    this.plan = plan;
    this.reference = reference;
  }

  /** Returns what each stage came to. Throws if the property does not hold, or a planned fault did not strike. */
  async live() {
    const { world, scenario, plan } = this;
    try {
      await world.open();
      this.proxy = await faultProxy({ user: plan.user });
      this.proxy.fault = (request) => this.#intercept(request);
      this.proxy.tamper = (lines, watch) => plan.onEvents?.(this, lines, watch);
      this.flags = {
        watchNamespace: world.namespace,
        ...(await scenario.prepare?.(world)),
        ...scenario.flags,
      };
      await (plan.start ? plan.start(this) : this.startOperator());
      const outcomes = [];
      for (const [index, stage] of scenario.stages.entries())
        outcomes.push(await this.#runStage(stage, index));
      return outcomes;
    } catch (error) {
      throw new Error(await this.#diagnosis(error), { cause: error });
    } finally {
      await this.#cleanUp();
    }
  }

  async startOperator({ flags = {}, ...options } = {}) {
    this.operator = await startOperator({
      log: pino({ base: null, level: 'warn', timestamp: false }, { write: (line) => this.log.push(line) }),
      timing: this.plan.timing,
      ...options,
      flags: {
        kubeconfig: this.proxy.kubeconfig,
        enableLeaderElection: false,
        metricsAddr: '0',
        healthProbeBindAddress: '0',
        ...this.flags,
        ...flags,
      },
    });
  }

  strike(fault) {
    this.fired[fault] = (this.fired[fault] ?? 0) + 1;
    this.stage.struck = true;
  }

  /** The stage does not end before `work` has. */
  meanwhile(work) {
    const tracked = work
      .catch((error) => (this.#failure ??= error))
      .finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
    return work;
  }

  /** From this moment nothing of the operator's gets through. Its successor starts once earlier writes have landed. */
  crash() {
    this.#isDown = true;
    const succeed = async () => {
      await this.operator.kill();
      await this.#drainProxy();
      this.#isDown = false;
      await this.startOperator();
    };
    // The operator may be one that is still starting.
    return this.meanwhile(Promise.allSettled(this.#pending).then(succeed));
  }

  async until(what, check) {
    for (const deadline = performance.now() + PATIENCE; ; await sleep(40)) {
      if (this.world.broken.size > 0) throw new Error([...this.world.broken].join('; '));
      if (this.#failure) throw this.#failure;
      if (await check()) return;
      if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    }
  }

  /** Until the state is that of the fault-free run, and the operator has stopped writing and has nothing queued. */
  settle(done = this.scenario.stages[this.stage.index].done) {
    const { world, reference } = this;
    const still = reference ? STILL : STILL_WITHOUT_REFERENCE;
    return this.until('the state to settle', async () => {
      if (this.#pending.size > 0 || performance.now() - Math.max(this.#wroteAt, world.changedAt) < still)
        return false;
      if (!done(world)) return false;
      if (reference && !isDeepStrictEqual(...this.#states())) return false;
      return this.proxy.inFlight === 0 && (await this.#isIdle());
    });
  }

  /** The present state, and that of the fault-free run. */
  #states() {
    const { world, reference, stage, plan } = this;
    return [world.state, reference[stage.index].state].map((state) => reduced(state, plan.comparable));
  }

  /** After it, nothing more comes of an operator that has ended. */
  async #drainProxy() {
    this.proxy.hangUp();
    do await sleep(10);
    while (this.proxy.inFlight > 0);
  }

  #isIdle = async () => (await metric(this.operator, 'workqueue_depth')) === 0;

  #intercept(request) {
    if (this.#isDown) return 'drop';
    const series = seriesOf(request);
    if (!series) return this.plan.onOther?.(this, request);
    const { writes } = this.stage;
    this.#wroteAt = performance.now();
    request.series = series;
    writes.push(request);
    request.ordinal = writes.filter((each) => each.series === series).length;
    return this.plan.onWrite?.(this, request);
  }

  async #runStage({ act, budget }, index) {
    const { world, scenario, plan, reference } = this;
    this.stage = { index, writes: [], struck: false };
    Object.assign(world, { made: {}, budget });
    await act(world, this);
    await plan.afterAct?.(this);
    await this.settle();
    await plan.afterSettling?.(this);
    world.budget = undefined;

    const landed = this.stage.writes.filter(({ status }) => status < 300);
    const count = (series) => landed.filter((write) => write.series === series).length;
    const outcome = {
      state: world.state,
      made: world.made,
      actions: count('actions'),
      updates: count('updates'),
      podsCreated: landed.filter(({ method, path }) => method === 'POST' && path.endsWith('/pods')).length,
    };
    if (reference) this.#compare(outcome, reference[index]);
    if (index === 0) await world.plantDecoy(world.all(pods).find(scenario.imitate));
    // The state before the deletion is the last that has something to be quiet about.
    if (!reference || index === scenario.stages.length - 2) await this.#expectQuiet();
    return outcome;
  }

  #compare({ made }, expected) {
    const { scenario, plan, stage } = this;
    for (const [what, count] of Object.entries(made)) {
      const needed = expected.made[what] ?? 0;
      if (count > needed && !plan.mayRepeat?.(what, stage.index, scenario.stages))
        throw new Error(`something was made twice: ${count} × ${what}, where ${needed} would do`);
    }
    if (plan.isDue(expected, stage.index, scenario.stages) && !stage.struck)
      throw new Error('the planned fault never struck');
  }

  /** A new operator plans everything afresh, with no faults, and must find nothing to write. */
  async #expectQuiet() {
    const { proxy } = this;
    const { fault, tamper } = proxy;
    await this.operator.stop();
    await this.#drainProxy();
    Object.assign(proxy, { fault: () => undefined, tamper: () => undefined });
    const before = proxy.requests.length;
    await this.startOperator();
    await this.until('a new operator to plan everything', this.#isIdle);
    // Events are gathered for a while, and a stop writes them.
    if (!this.reference) await this.operator.stop();
    const writes = proxy.requests.slice(before).filter(({ method }) => method !== 'GET');
    if (writes.length > 0 && !this.plan.mayWriteAgain?.(writes))
      throw new Error(`a settled cluster was written to: ${writes.map(describe).join(', ')}`);
    if (!this.reference) await this.startOperator();
    Object.assign(proxy, { fault, tamper });
  }

  async #diagnosis(error) {
    const { scenario, plan, stage, world, reference } = this;
    const expected = reference?.[stage.index]?.state;
    return [
      `${scenario.name}, ${plan.name}, at "${scenario.stages[stage.index]?.name}": ${error.message}`,
      ...(expected ? differences(...this.#states()) : world.state.map((line) => line.slice(0, 200))),
      `operator idle: ${this.operator && (await this.#isIdle())}; requests in flight: ${this.proxy?.inFlight}`,
      `writes: ${stage.writes.slice(-16).map(describe).join(', ')}`,
      ...this.log.slice(-3).map((line) => line.trim().slice(0, 400)),
    ].join('\n    ');
  }

  async #cleanUp() {
    const { world, scenario, plan, proxy } = this;
    await plan.end?.(this);
    await Promise.allSettled(this.#pending);
    await this.operator?.kill();
    proxy?.close();
    const isEmpty = scenario.stages.at(-1).done(world);
    world.close();
    await scenario.cleanUp?.(world);
    if (!isEmpty) await deleteCustomResources(world.client, world.namespace);
  }
}

const describe = ({ method, path, status }) =>
  `${method} ${path.replace(/^.*?\/(namespaces\/[^/]+|v1)\/(?!namespaces)/, '')} ${status ?? 'unanswered'}`;
