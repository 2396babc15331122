import { pods } from '../../api/core-kinds.ts';
import { annotationOf, controllerOf, type Pod } from '../../api/objects.ts';
import { ACCOUNT, totalOf } from '../../common/gpus/account.ts';
import { declaredPhase, keepsGpuTime, type Planned } from '../../common/gpus/causes.ts';
import { mayAskForGpus } from '../../common/gpus/count.ts';
import { timestamp } from '../../lib/time.ts';
import type { Controller } from '../../plan/controller.ts';
import type { AnyResource, Decision } from '../../plan/decide.ts';
import type { ControllerContext, EngineContext } from '../context.ts';
import { StatusThrottle } from '../reconcile/status.ts';
import { ClaimReader } from './claim-reader.ts';
import { Meter, type MeterContext } from './meter.ts';
import { GpuMetrics } from './metrics.ts';
import { Owners } from './owners.ts';

interface Entry {
  context: ControllerContext;
  planned: Planned;
  /** Only once one of its pods has asked for GPUs. */
  meter?: Meter;
}

/** Counts the GPU time of every workload that this replica runs. One without GPUs costs no request. */
export class Meters {
  readonly #entries = new Map<string, Entry>();
  readonly #byPodOwner = new Map<string, Meter>();
  readonly #meters = new Set<Meter>();
  /** Resources whose time so far went to their owner. */
  readonly #owned = new Set<string>();
  readonly #countsFrom = new Map<Controller, number>();
  readonly #keepers: ReadonlySet<Controller>;
  readonly #shared: MeterContext;
  readonly #metrics: GpuMetrics;
  readonly #cache: EngineContext['cache'];

  constructor(
    { cache, client, log, metrics }: Pick<EngineContext, 'cache' | 'client' | 'log' | 'metrics'>,
    controllers: readonly Controller[],
  ) {
    this.#cache = cache;
    this.#keepers = new Set(controllers.filter(keepsGpuTime));
    this.#shared = {
      owners: new Owners(cache, controllers),
      claims: new ClaimReader(client, log),
      saves: new StatusThrottle(),
      looked: (meter, ownersBefore) => this.#looked(meter, ownersBefore),
    };
    this.#metrics = new GpuMetrics(
      metrics,
      () => [...this.#meters].map(({ present }) => present),
      () => this.#meters.forEach((meter) => this.#metrics.add(meter.read())),
    );
  }

  /** Call it once all watches are registered. */
  followPods(): void {
    for (const informer of this.#cache.informersOf(pods))
      informer.onChange(({ before, after }) => this.#podChanged((after ?? before) as Pod));
  }

  /** `unattendedSince` is when the last leader stopped serving the metrics, if that is known. */
  begin(controller: Controller, unattendedSince = Date.now()): void {
    this.#countsFrom.set(controller, unattendedSince);
  }

  /** Call it with each plan, before its steps can remove a pod whose timestamps are needed. */
  planned(context: ControllerContext, resource: AnyResource, { status, cause, commit }: Decision): void {
    const { controller } = context;
    const { owners } = this.#shared;
    const isCopy = commit?.annotations?.[ACCOUNT.key] === null;
    if (!this.#keepers.has(controller) || isCopy) return;
    if (!owners.isOutermost(resource)) return this.#handOver(controller, resource);
    const planned = { controller, workload: { ...resource, status: status ?? resource.status }, cause };
    const earlier = this.#entries.get(resource.metadata.uid);
    const entry = { context, planned, meter: earlier?.meter };
    this.#entries.set(resource.metadata.uid, entry);
    if (entry.meter) return this.#replanned(entry.meter, planned);
    if (earlier) return;
    const hasGpus =
      annotationOf(resource, ACCOUNT.key) !== undefined ||
      owners.podsOf(controller, resource, new Set()).pods.some((pod) => mayAskForGpus(pod, owners.shares));
    if (hasGpus) this.#meterOf(entry).look();
  }

  /** The workload has gone, or is no longer ours. What its pods still hold goes into the metrics. */
  forget(uid: string, isDeleted: boolean): void {
    const meter = this.#entries.get(uid)?.meter;
    this.#entries.delete(uid);
    this.#owned.delete(uid);
    if (!meter) return;
    if (!isDeleted) return this.#drop(meter);
    const { workload } = meter.planned;
    const metadata = { ...workload.metadata, deletionTimestamp: timestamp(Date.now()) };
    meter.planned = { ...meter.planned, workload: { ...workload, metadata } };
    meter.isGone = true;
    meter.look();
  }

  isBusy(uid: string): boolean {
    return this.#entries.get(uid)?.meter?.isBusy ?? false;
  }

  async stop(): Promise<void> {
    this.#entries.clear();
    await Promise.all([...this.#meters].map((meter) => meter.stop()));
  }

  /** An orphan that is adopted counts for its owner from then on. */
  #handOver(controller: Controller, resource: AnyResource): void {
    const { uid } = resource.metadata;
    const wasOrphan = this.#entries.has(uid);
    this.forget(uid, false);
    this.#owned.add(uid);
    if (!wasOrphan) return;
    for (const pod of this.#shared.owners.podsOf(controller, resource, new Set()).pods) this.#podChanged(pod);
  }

  #replanned(meter: Meter, planned: Planned): void {
    const before = meter.planned;
    meter.planned = planned;
    // A cause such as `Hung` may be in only one plan.
    if (before.cause?.reason !== planned.cause?.reason || hasNewPhase(before, planned)) meter.look();
    else meter.lookSoon();
  }

  #podChanged(pod: Pod): void {
    const { owners } = this.#shared;
    this.#byPodOwner.get(controllerOf(pod)?.uid ?? '')?.lookSoon();
    const entry = mayAskForGpus(pod, owners.shares) && this.#entries.get(owners.workloadOf(pod) ?? '');
    if (entry) this.#meterOf(entry).lookSoon();
  }

  #meterOf(entry: Entry): Meter {
    const isCounted = this.#owned.has(entry.planned.workload.metadata.uid);
    const countsFrom = (!isCounted && this.#countsFrom.get(entry.context.controller)) || Date.now();
    entry.meter ??= new Meter(entry.context, this.#shared, entry.planned, countsFrom);
    this.#meters.add(entry.meter);
    return entry.meter;
  }

  #looked(meter: Meter, ownersBefore: ReadonlySet<string>): void {
    this.#unlink(meter, ownersBefore);
    for (const uid of meter.podOwners) this.#byPodOwner.set(uid, meter);
    if (meter.isGone && totalOf(meter.present.held) === 0) this.#drop(meter);
  }

  #drop(meter: Meter): void {
    this.#metrics.add(meter.read());
    this.#meters.delete(meter);
    this.#unlink(meter, meter.podOwners);
    void meter.stop();
  }

  #unlink(meter: Meter, uids: ReadonlySet<string>): void {
    for (const uid of uids) if (this.#byPodOwner.get(uid) === meter) this.#byPodOwner.delete(uid);
  }
}

function hasNewPhase(before: Planned, after: Planned): boolean {
  try {
    return declaredPhase(before)?.phase !== declaredPhase(after)?.phase;
  } catch {
    return false;
  }
}
