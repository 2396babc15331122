// One run's world: a fresh control plane, and the means to drive and observe it through the API.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Kind } from '../src/api/kind.ts';
import type { KubeObject } from '../src/api/objects.ts';
import { type Client, connect, type Selection } from '../src/kube/client.ts';
import { watch } from '../src/kube/watch.ts';
import { MINUTE, SECOND } from '../src/lib/time.ts';
import { type Sandbox, startSandbox } from '../src/sandbox/start.ts';
import { createAccount, OPERATOR_USER, writeKubeconfig } from './account.ts';
import { Audit } from './audit.ts';
import { commandsOf, type Contender, type Peer } from './contenders.ts';
import { definitionsOf } from './definitions.ts';
import { manifestOf, type Shape } from './manifests.ts';
import { Processes } from './processes.ts';
import { delayingRelay } from './relay.ts';

const NODES = 4;
const PATIENCE = { real: 3 * MINUTE, simulated: 15 * MINUTE };
const USER_WRITES_AT_ONCE = 16;

export interface Setting {
  contender: Contender;
  peers: readonly Peer[];
  /** Gets the operator's log. */
  logFile: string;
  /** Milliseconds between the operator and the API server, there and back. */
  roundTrip?: number;
  realPods?: boolean;
}

interface Launch {
  env?: NodeJS.ProcessEnv;
  /** Goes before the command, and `flags` after it. */
  prefix?: readonly string[];
  flags?: readonly string[];
}

export const secondsSince = (start: number): number => (performance.now() - start) / SECOND;

export class Stage {
  readonly setting: Setting;
  readonly client: Client;
  readonly audit: Audit;
  /** The operator's. */
  readonly kubeconfig: string;
  readonly adminKubeconfig: string;
  /** Removed at the end. The real node sees it too. */
  readonly folder: string;
  readonly #undo: (() => unknown)[];
  readonly #failed = new AbortController();
  readonly #failures: AbortSignal[];
  #commands: string[][] = [];

  private constructor(setting: Setting, sandbox: Sandbox, audit: Audit, undo: (() => unknown)[]) {
    this.setting = setting;
    this.client = connect({ kubeconfig: sandbox.kubeconfig });
    this.audit = audit;
    this.kubeconfig = join(sandbox.dir, 'operator.kubeconfig');
    this.adminKubeconfig = sandbox.kubeconfig;
    this.folder = sandbox.dir;
    this.#undo = undo;
    this.#failures = [sandbox.failed, this.#failed.signal];
    this.onEnd(() => this.client.close());
  }

  static async with<T>(setting: Setting, act: (stage: Stage) => Promise<T>): Promise<T> {
    const folder = mkdtempSync(join(tmpdir(), 'muster-bench-'));
    const undo: (() => unknown)[] = [() => rmSync(folder, { recursive: true })];
    try {
      const audit = new Audit(folder, OPERATOR_USER);
      const sandbox = await startSandbox({
        simulate: setting.realPods ? undefined : NODES,
        definitions: definitionsOf(setting.peers),
        apiServerFlags: audit.apiServerFlags,
        podsAnswerOnLoopback: !setting.realPods,
      });
      undo.push(sandbox.stop);
      const stage = new Stage(setting, sandbox, audit, undo);
      await stage.#admitOperator(sandbox.kubeconfig);
      stage.#commands = await commandsOf(setting.contender, setting.peers, stage.kubeconfig);
      return await act(stage);
    } finally {
      for (const step of undo.toReversed()) await step();
    }
  }

  /** Ends the wait under way, for what goes wrong in the background. */
  readonly fail = (error: unknown): void => this.#failed.abort(error);

  onEnd(step: () => unknown): void {
    this.#undo.push(step);
  }

  startOperator({ env = {}, prefix = [], flags = [] }: Launch = {}): Processes {
    const { peers, realPods, logFile } = this.setting;
    const onRealNode = realPods ? peers.flatMap((peer) => peer.onRealNode ?? []) : [];
    const commands = this.#commands.map((each) => [...prefix, ...each, ...onRealNode, ...flags]);
    const operator = new Processes(commands, env, logFile);
    this.#failures.push(operator.failed);
    // Node writes a profile only when it exits by itself.
    this.onEnd(() => operator.stop(process.env.MUSTER_BENCH_NODE_FLAGS ? 'SIGTERM' : 'SIGKILL'));
    return operator;
  }

  async until(what: string, isSo: () => unknown, every = 10): Promise<void> {
    const deadline = performance.now() + PATIENCE[this.setting.realPods ? 'real' : 'simulated'];
    while (!(await isSo())) {
      for (const failure of this.#failures) failure.throwIfAborted();
      if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
      await sleep(every);
    }
  }

  /** Returns once the operator has gone two seconds without a write. */
  async untilQuiet(): Promise<void> {
    let [size, since] = [this.audit.size, performance.now()];
    await this.until('the writes to end', () => {
      if (this.audit.size !== size) [size, since] = [this.audit.size, performance.now()];
      return secondsSince(since) > 2;
    });
  }

  /** Tells of every version of every object. Resolves, with a way to stop, once those that exist have been told. */
  follow<T extends KubeObject>(kind: Kind<T>, see: (object: T) => unknown, selection: Selection = {}) {
    const ended = new AbortController();
    const stop = () => ended.abort();
    this.onEnd(stop);
    return new Promise<() => void>((resolve) => {
      const listed = (all: T[]) => {
        for (const object of all) see(object);
        resolve(stop);
      };
      const options = { ...selection, signal: ended.signal };
      void watch(this.client, kind, options, { listed, changed: see, deleted: () => {} });
    });
  }

  async forEach<T>(items: readonly T[], write: (item: T) => Promise<unknown>): Promise<void> {
    const limiter = pLimit(USER_WRITES_AT_ONCE);
    await Promise.all(items.map((item) => limiter(() => write(item))));
  }

  /** Creates workloads, and returns the seconds until the status of each has said that it is ready. */
  async launch(shape: Shape, names: readonly string[]): Promise<number> {
    const waiting = new Set(names);
    const stop = await this.follow(shape.kind, ({ metadata, status }) => {
      if (status && shape.isReady(status)) waiting.delete(metadata.name);
    });
    const start = performance.now();
    await this.forEach(names, (name) => this.client.create(shape.kind, manifestOf(shape, name)));
    await this.until(`${shape.kind.plural} to be ready`, () => waiting.size === 0);
    stop();
    return secondsSince(start);
  }

  async #admitOperator(admin: string): Promise<void> {
    let port = Number(this.client.transport.server.port);
    if (this.setting.roundTrip) {
      const relay = await delayingRelay(port, this.setting.roundTrip);
      this.onEnd(() => relay.close());
      port = relay.port;
    }
    writeKubeconfig(this.kubeconfig, { admin, token: await createAccount(this.client), port });
  }
}
