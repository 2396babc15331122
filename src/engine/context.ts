import type { LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import type { Client } from '../kube/client.ts';
import type { Controller } from '../plan/controller.ts';
import type { Cache } from './cache/cache.ts';
import type { Informer } from './cache/informer.ts';
import type { Meters } from './gpu-time/meters.ts';
import type { Metrics } from './metrics.ts';
import type { PodRequests } from './probes/pod-requests.ts';
import type { Prober } from './probes/prober.ts';
import type { StatusThrottle } from './reconcile/status.ts';
import type { Recorder } from './recorder.ts';

/** The parts of the engine that all controllers share. */
export interface EngineContext {
  client: Client;
  log: Logger;
  cache: Cache;
  throttle: StatusThrottle;
  prober: Prober;
  podRequests: PodRequests;
  recorder: Recorder;
  metrics: Metrics;
  gpuTime: Meters;
  /** The one bound on writes in flight. */
  writes: LimitFunction;
  /** The queue in which settled resources wait for their first pass. */
  firstPasses: LimitFunction;
}

export interface ControllerContext extends EngineContext {
  controller: Controller;
  /** Checked just before each write: false once stopping, or no longer sure of the Lease. */
  mayWrite: () => boolean;
  /** The watches that this controller declared, by resource name. */
  informers: ReadonlyMap<string, readonly Informer[]>;
}
