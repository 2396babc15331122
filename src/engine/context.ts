import type { Logger } from 'pino';
import type { Client } from '../kube/client.ts';
import type { Controller } from '../model/controller.ts';
import type { Cache } from './cache.ts';
import type { Crowd } from './crowd.ts';
import type { Limiter } from './limiter.ts';
import type { Metrics } from './metrics.ts';
import type { PodRequests } from './pod-requests.ts';
import type { Prober } from './prober.ts';
import type { Recorder } from './recorder.ts';
import type { Source } from './source.ts';

/** The parts of the engine that all controllers share. */
export interface EngineContext {
  client: Client;
  log: Logger;
  cache: Cache;
  crowd: Crowd;
  prober: Prober;
  podRequests: PodRequests;
  recorder: Recorder;
  metrics: Metrics;
  /** The one bound on writes in flight. */
  writes: Limiter;
}

export interface ControllerContext extends EngineContext {
  controller: Controller;
  /** Checked just before each write: false once stopping, or no longer sure of the Lease. */
  mayWrite: () => boolean;
  /** The watches that this controller declared, by resource name. */
  sources: ReadonlyMap<string, readonly Source[]>;
}
