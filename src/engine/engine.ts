import pLimit from 'p-limit';
import { pods } from '../api/core-kinds.ts';
import { type Kind, resourceNameOf } from '../api/kind.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Controller } from '../plan/controller.ts';
import { accessOf } from '../plan/selection.ts';
import { MAX_WRITES_IN_FLIGHT } from './apply/steps.ts';
import { Cache, type CacheOptions } from './cache/cache.ts';
import type { Informer } from './cache/informer.ts';
import type { ControllerContext, EngineContext } from './context.ts';
import { addGauges } from './gauges.ts';
import { Meters } from './gpu-time/meters.ts';
import type { Metrics } from './metrics.ts';
import { PodRequests } from './probes/pod-requests.ts';
import { Prober } from './probes/prober.ts';
import { ReconcileLoop } from './reconcile/loop.ts';
import { StatusThrottle } from './reconcile/status.ts';
import { newestOfEach } from './reconcile/view.ts';
import { Recorder } from './recorder.ts';

export interface EngineOptions extends CacheOptions {
  controllers: readonly Controller[];
  metrics: Metrics;
  /** Reach pods through the API server's proxy, as one must from outside the cluster. */
  proxyToPods: boolean;
  /** False stops writes at once, a controller's or all; for leader election. */
  isLeader?: (controller?: Controller) => boolean;
}

interface Running {
  context: ControllerContext;
  own: readonly Informer[];
  acting: boolean;
  /** By the resource's UID, so that a new resource with an old name inherits nothing. */
  loops: Map<string, ReconcileLoop>;
}

/** Runs any set of controllers: `fill` fills the caches, `act` starts planning, `stop` ends it all. */
export class Engine {
  readonly #context: EngineContext;
  readonly #controllers: Running[];
  #stopped = false;

  constructor(options: EngineOptions) {
    const { client, log, metrics, isLeader = () => true } = options;
    const cache = new Cache(options);
    const podRequests = new PodRequests(client, options.proxyToPods);
    const writes = pLimit(MAX_WRITES_IN_FLIGHT);
    this.#context = {
      client,
      log,
      cache,
      throttle: new StatusThrottle(),
      metrics,
      gpuTime: new Meters({ cache, client, log, metrics }, options.controllers),
      podRequests,
      prober: new Prober(cache.subscriptions, (request) => podRequests.send(request)),
      recorder: new Recorder(client, log, isLeader, writes),
      writes,
      firstPasses: pLimit(1),
    };
    this.#controllers = options.controllers.map((controller) =>
      this.#register(controller, () => !this.#stopped && isLeader(controller)),
    );
    const queues = this.#controllers.map(({ context, loops }) => ({
      controller: context.controller,
      loops,
    }));
    addGauges(metrics, queues, cache.informers);
    this.#context.gpuTime.followPods();
  }

  /**
   * The first `sync`. Each list of pods can make the server read every pod, so the controllers that have resources get
   * theirs first, and are passed to `filled` ahead of the rest.
   */
  async fill(filled: (controllers: Controller[]) => void): Promise<void> {
    const { cache } = this.#context;
    const unstarted = new Set(cache.informers);
    const start = (some: readonly Informer[]) => cache.start(some.filter((each) => unstarted.delete(each)));
    const fillBusy = async () => {
      await start(this.#controllers.flatMap(({ own }) => own));
      const busy = this.#controllers.filter(({ own }) => own.some(({ store }) => store.size > 0));
      await start(busy.flatMap(({ context }) => [...context.informers.values()].flat()));
      return busy.map(({ context }) => context.controller);
    };
    const [busy] = await Promise.all([
      fillBusy(),
      start(cache.informers.filter(({ kind }) => kind !== pods)),
    ]);
    filled(busy);
    await start(cache.informers);
  }

  /** Resolves once the caches hold everything written before the call. Rejects if a watch is not permitted. */
  sync(): Promise<void> {
    return this.#context.cache.sync();
  }

  /** The kinds of controllers that are waiting for their CRD to be installed. */
  unserved(): Kind[] {
    return this.#controllers
      .filter(({ own }) => !own[0]?.served)
      .map(({ context }) => context.controller.kind);
  }

  get cache(): Cache {
    return this.#context.cache;
  }

  cached<T extends KubeObject>(kind: Kind<T>): T[] {
    const lists = this.#context.cache.informersOf(kind).map(({ store }) => [...store.all()]);
    return newestOfEach(lists) as T[];
  }

  /** `unattendedSince` is when the last leader stopped, if that is known. */
  act(controllers: readonly Controller[], unattendedSince?: number): void {
    for (const running of this.#controllers) {
      if (this.#stopped || running.acting || !controllers.includes(running.context.controller)) continue;
      running.acting = true;
      this.#context.gpuTime.begin(running.context.controller, unattendedSince);
      for (const { store } of running.own)
        for (const resource of store.all()) this.#follow(running, undefined, resource);
    }
  }

  /** Starts no new write, and resolves once those in flight have their answers. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const running of this.#controllers) running.acting = false;
    const { cache, prober, podRequests, recorder, gpuTime } = this.#context;
    const stopping = this.#controllers.flatMap(({ loops }) => [...loops.values()].map((loop) => loop.stop()));
    prober.stop();
    podRequests.close();
    await Promise.all([...stopping, gpuTime.stop()]);
    cache.stop();
    await recorder.close();
  }

  #register(controller: Controller, mayWrite: () => boolean): Running {
    const informers = new Map<string, Informer[]>();
    const watches = accessOf(controller).map((access) => {
      const name = resourceNameOf(access.kind);
      const watched = this.#context.cache.watch(access);
      informers.set(name, [...new Set([...(informers.get(name) ?? []), ...watched])]);
      return watched;
    });
    const [own = []] = watches;
    const context = { ...this.#context, controller, informers, mayWrite };
    const running: Running = { context, own, acting: false, loops: new Map() };
    const resources = () => (running.acting ? own.flatMap(({ store }) => [...store.all()]) : []);
    const count = this.#context.metrics.ofController(controller, resources);
    for (const informer of own) {
      informer.onChange(({ before, after }) => {
        if (!running.acting) return;
        count(before, after);
        this.#follow(running, before, after);
      });
    }
    return running;
  }

  #follow({ context, loops }: Running, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const managed = after && isManaged(context.controller, after) ? after : undefined;
    if (before && before.metadata.uid !== managed?.metadata.uid) {
      const { uid } = before.metadata;
      void loops
        .get(uid)
        ?.stop()
        .then(() => context.recorder.forget(uid));
      loops.delete(uid);
      context.gpuTime.forget(uid, after?.metadata.uid !== uid);
    }
    if (!managed) return;
    const loop = loops.get(managed.metadata.uid) ?? new ReconcileLoop(context);
    loops.set(managed.metadata.uid, loop);
    loop.update(managed);
  }
}

/** A resource too malformed to ask about is ours, so that its planner can say what is wrong with it. */
function isManaged(controller: Controller, resource: KubeObject): boolean {
  try {
    return controller.manages?.(resource) ?? true;
  } catch {
    return true;
  }
}
