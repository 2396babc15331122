import { randomUUID } from 'node:crypto';
import type { Server } from 'node:http';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Engine } from '../engine/engine.ts';
import { Leadership, type LeaseTiming } from '../engine/leadership.ts';
import { Metrics } from '../engine/metrics.ts';
import type { Client } from '../kube/client.ts';
import { connect } from '../kube/connect.ts';
import type { WatchTiming } from '../kube/watch.ts';
import type { Controller } from '../model/controller.ts';
import { resourceNameOf } from '../model/kind.ts';
import { SECOND } from '../model/time.ts';
import { healthRoutes, metricsRoutes, serve } from './endpoints.ts';
import { chooseFamilies, settingsFor } from './families.ts';
import type { Settings } from './family.ts';
import { operatorFlags } from './flags.ts';

const DRAIN_FOR = 5 * SECOND;

export interface OperatorOptions extends Partial<Settings> {
  log: Logger;
  /** Run beside those of the chosen families. */
  controllers?: readonly Controller[];
  timing?: { lease?: LeaseTiming; watch?: Partial<WatchTiming> };
}

export interface Operator {
  metrics: Metrics;
  /** Settles when the operator has stopped; rejects if it stopped by itself, as on losing the Lease. */
  finished: Promise<void>;
  /** Lets writes in flight land, then hands over the Lease. */
  stop(): Promise<void>;
  /** Stops as a crash would: mid-write, and keeping the Lease. */
  kill(): Promise<void>;
}

/** Resolves once the caches are filled, leader or not. Flags go by their camel-cased names, with `muster run`'s defaults. */
export async function startOperator(options: OperatorOptions): Promise<Operator> {
  const { log, timing } = options;
  const settings = settingsFor({ flags: options.flags ?? {}, env: options.env ?? {} });
  const flags = operatorFlags(settings.flags);
  const families = chooseFamilies(flags.controllers);
  const controllers = (
    await Promise.all(families.map(async (family) => family.controllers(settings)))
  ).flat();

  const metrics = new Metrics();
  const { kubeconfig, context, qps, burst } = flags;
  const client = connect({
    kubeconfig,
    context,
    qps,
    burst,
    onResponse: (method, code) => metrics.requested(method, code),
  });
  const lease = {
    name: flags.leaderElectionId,
    namespace: flags.leaderElectionNamespace ?? client.namespace,
  };
  const leadership = flags.enableLeaderElection
    ? new Leadership({ client, log, lease, identity: `${hostname()}_${randomUUID()}`, timing: timing?.lease })
    : undefined;
  const engine = new Engine({
    client,
    log,
    metrics,
    controllers: [...controllers, ...(options.controllers ?? [])],
    namespaces: flags.watchNamespace,
    proxyToPods: flags.useKubernetesProxy ?? !client.inCluster,
    watchTiming: timing?.watch,
    isLeader: () => leadership?.isLeader ?? true,
  });
  metrics.derive('leader_election_master_status', '1 while this replica leads.', ['name'], () =>
    leadership ? [{ labels: { name: lease.name }, value: Number(leadership.isLeader) }] : [],
  );

  const servers: (Server | undefined)[] = [];
  const services: (() => Promise<void>)[] = [];
  let ready = false;
  let stopping: Promise<void> | undefined;
  const stop = () =>
    (stopping ??= (async () => {
      ready = false;
      await Promise.all(services.map((stopService) => stopService()));
      await drain(engine, leadership, client);
      for (const server of servers) server?.close().closeAllConnections();
    })());

  try {
    servers.push(
      await serve(
        '--health-probe-bind-address',
        flags.healthProbeBindAddress,
        healthRoutes(() => ready),
      ),
    );
    servers.push(await serve('--metrics-addr', flags.metricsAddr, metricsRoutes(metrics.registry)));
    const { gitVersion } = await client.json<{ gitVersion: string }>({
      path: '/version',
      timeout: 10 * SECOND,
    });
    const leads = (await leadership?.tryAtStart()) ?? true;
    const act = () => {
      log.info(
        {
          controllers: controllers.map(({ name }) => name),
          server: client.transport.server.origin,
          version: gitVersion,
        },
        'started',
      );
      engine.act();
    };
    const synced = engine.sync();
    const leading = (async () => {
      if (leads) return leadership?.hold();
      if (!(await leadership?.acquire())) return undefined;
      // The standby's watches may not have caught up with the last leader's writes.
      return Promise.all([leadership?.hold(), synced.then(() => engine.sync()).then(act)]);
    })();
    await Promise.race([synced, leading.then(() => synced)]);
    for (const kind of engine.unserved()) {
      log.warn(
        `waiting for the CRD ${resourceNameOf(kind)}; install it with: muster crds | kubectl apply --server-side -f -`,
      );
    }
    for (const family of families) {
      const stopService = await family.serve?.(settings, {
        client,
        log,
        cached: (kind) => engine.cached(kind),
      });
      if (stopService) services.push(stopService);
    }
    ready = true;
    if (leads) act();
    return handleOf({ metrics, client, leading, stop });
  } catch (error) {
    await stop();
    throw error;
  }
}

/** The Lease is handed over only if every write got its answer; otherwise the next leader must wait it out. */
async function drain(engine: Engine, leadership: Leadership | undefined, client: Client): Promise<void> {
  const stopped = engine.stop();
  const drained = await Promise.race([stopped.then(() => true), sleep(DRAIN_FOR, false, { ref: false })]);
  if (!drained) client.close();
  await leadership?.release();
  client.close();
  await stopped;
}

function handleOf(parts: {
  metrics: Metrics;
  client: Client;
  leading: Promise<unknown>;
  stop: () => Promise<void>;
}): Operator {
  const { metrics, client, leading } = parts;
  let stop = parts.stop;
  const finished = new Promise<void>((resolve, reject) => {
    stop = () => parts.stop().then(resolve);
    leading.catch((error: Error) => parts.stop().then(() => reject(error)));
  });
  // A caller that only ever stops the operator need not wait on this.
  finished.catch(() => {});
  const kill = () => {
    client.close();
    return stop();
  };
  return { metrics, finished, stop, kill };
}
