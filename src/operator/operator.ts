import type { Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { resourceNameOf } from '../api/kind.ts';
import type { Settings } from '../common/family.ts';
import { Engine } from '../engine/engine.ts';
import type { LeaseTiming } from '../engine/leader-elector.ts';
import { Metrics } from '../engine/metrics.ts';
import { type Client, connect } from '../kube/client.ts';
import type { WatchTiming } from '../kube/watch.ts';
import { SECOND } from '../lib/time.ts';
import type { Controller } from '../plan/controller.ts';
import { Election } from './election.ts';
import { healthRoutes, metricsRoutes, serve } from './endpoints.ts';
import { choose, type Chosen } from './families.ts';
import { serveToPods } from './pod-endpoint.ts';
import { serveWebhooks } from './webhooks.ts';

const DRAIN_FOR = 5 * SECOND;

export interface OperatorOptions extends Partial<Settings> {
  log: Logger;
  /** Run beside those of the chosen families. */
  controllers?: readonly Controller[];
  timing?: { lease?: LeaseTiming; watch?: Partial<WatchTiming> };
  /** Does what `stop` does, also while the operator is still starting. */
  signal?: AbortSignal;
}

/** Resolves once the caches are filled, leader or not. Flags go by their camel-cased names, with `muster run`'s defaults. */
export async function startOperator(options: OperatorOptions): Promise<Operator> {
  const chosen = await choose({ flags: options.flags ?? {}, env: options.env ?? {} }, options.controllers);
  options.signal?.throwIfAborted();
  const operator = new Operator(chosen, options);
  options.signal?.addEventListener('abort', () => void operator.stop());
  try {
    await operator.start();
    return operator;
  } catch (error) {
    await operator.stop();
    throw error;
  }
}

export class Operator {
  readonly metrics = new Metrics();
  /** Settles when the operator has stopped; rejects if it stopped by itself, as on losing a Lease. */
  readonly finished: Promise<void>;
  readonly #chosen: Chosen;
  readonly #log: Logger;
  readonly #client: Client;
  readonly #election: Election;
  readonly #engine: Engine;
  readonly #servers: (Server | undefined)[] = [];
  readonly #services: (() => Promise<void>)[] = [];
  #ready = false;
  #stopping: Promise<void> | undefined;
  #finish = (_failure?: Error) => {};

  constructor(chosen: Chosen, { log, timing }: OperatorOptions) {
    const { flags, controllersOf } = chosen;
    const { metrics } = this;
    const client = connect({
      ...flags,
      onResponse: (method, code) => metrics.requested(method, code),
      leasesHeld: (): number => election.leases.filter(({ isLeader }) => isLeader).length,
    });
    const families = [...controllersOf.keys()];
    const familyOf = new Map([...controllersOf].flatMap(([name, all]) => all.map((each) => [each, name])));
    const election = new Election({ client, log, flags, families, timing: timing?.lease });
    this.#chosen = chosen;
    this.#log = log;
    this.#client = client;
    this.#election = election;
    this.#engine = new Engine({
      client,
      log,
      metrics,
      controllers: [...familyOf.keys()],
      namespaces: flags.watchNamespace,
      proxyToPods: flags.useKubernetesProxy ?? !client.inCluster,
      watchTiming: timing?.watch,
      isLeader: (controller) => election.mayAct(controller && familyOf.get(controller)),
    });
    metrics.derive('leader_election_master_status', '1 while this replica holds the Lease.', ['name'], () =>
      election.leases.map(({ address, isLeader }) => ({
        labels: { name: address.name },
        value: Number(isLeader),
      })),
    );
    this.finished = new Promise((resolve, reject) => {
      this.#finish = (failure) => (failure ? reject(failure) : resolve());
    });
    // A caller that only ever stops the operator need not wait on this.
    this.finished.catch(() => {});
  }

  async start(): Promise<void> {
    const { flags, controllersOf } = this.#chosen;
    const health = healthRoutes(() => this.#ready && !this.#stopping);
    this.#servers.push(await serve('--health-probe-bind-address', flags.healthProbeBindAddress, health));
    this.#servers.push(
      await serve('--metrics-addr', flags.metricsAddr, metricsRoutes(this.metrics.registry)),
    );
    const server = this.#client.transport.server.origin;
    const about = await this.#client.json<{ gitVersion: string }>({ path: '/version', timeout: 10 * SECOND });
    await this.#election.tryAtStart();

    let filled = (_controllers: Controller[]) => {};
    const filledFirst = new Promise<Controller[]>((resolve) => (filled = resolve));
    const prepared = this.#prepare(filled);
    this.#election
      .run(async (family, waited) => {
        const controllers = controllersOf.get(family) ?? [];
        const act = (some: readonly Controller[]) =>
          this.#engine.act(some, this.#election.leases[0]?.vacantSince);
        if (!waited && !this.#hasWebhooks(family))
          void filledFirst.then((first) => act(first.filter((each) => controllers.includes(each))));
        await prepared;
        // The watches may not have caught up with the last leader's writes.
        if (waited) await this.#engine.sync();
        if (this.#stopping) return;
        this.#log.info({ family, server, version: about.gitVersion }, 'started');
        act(controllers);
      })
      .catch((error: Error) => this.#end(error));
    await prepared;
  }

  /** Lets writes in flight land, then hands over the Leases. */
  stop(): Promise<void> {
    return this.#end();
  }

  /** Stops as a crash would: mid-write, and keeping the Leases. */
  kill(): Promise<void> {
    this.#client.close();
    return this.#end();
  }

  /** Such a family must not act before they are served, or pods that it replaces would miss them. */
  #hasWebhooks(name: string): boolean {
    const { families, settings } = this.#chosen;
    return families.some((family) => family.name === name && family.webhooks?.(settings).length);
  }

  /** What a standby does too. */
  async #prepare(filled: (controllers: Controller[]) => void): Promise<void> {
    const { families, settings } = this.#chosen;
    await this.#engine.fill(filled);
    if (this.#stopping) return this.finished;
    for (const kind of this.#engine.unserved()) {
      const install = 'muster crds | kubectl apply --server-side -f -';
      this.#log.warn(`waiting for the CRD ${resourceNameOf(kind)}; install it with: ${install}`);
    }
    const runtime = { client: this.#client, log: this.#log, cached: this.#engine.cached.bind(this.#engine) };
    for (const family of families) {
      for (const serveOf of [serveToPods, serveWebhooks]) {
        const stopService = await serveOf(family, settings, { ...runtime, cache: this.#engine.cache });
        if (stopService && this.#stopping) await stopService();
        else if (stopService) this.#services.push(stopService);
      }
    }
    this.#ready = true;
  }

  #end(failure?: Error): Promise<void> {
    this.#stopping ??= this.#drain().then(() => this.#finish(failure));
    return this.#stopping;
  }

  /** The Leases are handed over only if every write got its answer; otherwise the next leader must wait them out. */
  async #drain(): Promise<void> {
    const stopped = Promise.all([this.#engine.stop(), ...this.#services.map((stopService) => stopService())]);
    const drained = await Promise.race([stopped.then(() => true), sleep(DRAIN_FOR, false, { ref: false })]);
    if (!drained) this.#client.close();
    await this.#election.release();
    this.#client.close();
    await stopped;
    for (const server of this.#servers) server?.close().closeAllConnections();
  }
}
