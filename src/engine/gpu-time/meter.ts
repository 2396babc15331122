import { annotationOf, createdAt, type KubeObject } from '../../api/objects.ts';
import {
  ACCOUNT,
  type Account,
  accountOf,
  type ByCause,
  GPU_CAUSES,
  secondsIn,
  totalOf,
} from '../../common/gpus/account.ts';
import { caughtUp, isUndecided, newAccount, type Planned, updated } from '../../common/gpus/causes.ts';
import { gpusByPod, heldAmong, mayAskForGpus } from '../../common/gpus/count.ts';
import { hasStatus } from '../../kube/errors.ts';
import { backOff, MINUTE, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { ControllerContext } from '../context.ts';
import type { StatusThrottle } from '../reconcile/status.ts';
import { type ClaimReader, claimsAmong, type KnownClaims } from './claim-reader.ts';
import type { Reading } from './metrics.ts';
import type { Owners } from './owners.ts';

const SHORTEST_PAUSE = 20;
const TIME_PER_COUNTING_TIME = 50;

export interface MeterContext {
  owners: Owners;
  claims: ClaimReader;
  saves: StatusThrottle;
  /** Told when the owners of the meter's pods change, and when it has nothing left to count. */
  looked(meter: Meter, ownersBefore: ReadonlySet<string>): void;
}

/** One workload's GPU time. It is counted in memory, and saved beside the passes so that it holds up none. */
export class Meter {
  planned: Planned;
  /** The UIDs of what directly owns its pods. */
  podOwners: ReadonlySet<string> = new Set();
  /** The workload no longer exists, but its pods may. */
  isGone = false;
  readonly #context: ControllerContext;
  readonly #shared: MeterContext;
  readonly #claims: KnownClaims = new Map();
  #countsFrom: number;
  #account: Account | undefined;
  #pending = 0;
  #counted: ByCause = {};
  /** The annotation as last sent, and as the server kept it. Admission can make them differ. */
  #sent: string | undefined;
  #kept: string | undefined;
  #pause = SHORTEST_PAUSE;
  #failures = 0;
  #lookTimer: NodeJS.Timeout | undefined;
  #sendTimer: NodeJS.Timeout | undefined;
  #request: Promise<void> | undefined;
  #isStopped = false;

  /** The metrics get the time from `countsFrom` on. */
  constructor(context: ControllerContext, shared: MeterContext, planned: Planned, countsFrom: number) {
    this.#context = context;
    this.#shared = shared;
    this.planned = planned;
    this.#countsFrom = Math.max(countsFrom, createdAt(planned.workload));
  }

  get isBusy(): boolean {
    return Boolean(this.#lookTimer ?? this.#sendTimer ?? this.#request);
  }

  get present(): Omit<Reading, 'added'> {
    const { kind, metadata } = this.planned.workload;
    const held = this.#account?.held ?? {};
    return { namespace: metadata.namespace ?? '', kind, held, pending: this.#pending };
  }

  read(): Reading {
    const [before, total] = [this.#counted, this.#account ? secondsIn(this.#account, Date.now()) : {}];
    this.#counted = total;
    const added = GPU_CAUSES.map((cause) => [cause, (total[cause] ?? 0) - (before[cause] ?? 0)] as const);
    return { ...this.present, added: Object.fromEntries(added) };
  }

  /** Many changes to pods become one look. */
  lookSoon(): void {
    if (!this.#isStopped) this.#lookTimer ??= setTimeout(() => this.look(), this.#pause);
  }

  look(): void {
    clearTimeout(this.#lookTimer);
    this.#lookTimer = undefined;
    const [began, ownersBefore] = [performance.now(), this.podOwners];
    try {
      this.#count();
    } catch (error) {
      // A resource can be too malformed to summarize. Its planner reports that.
      this.#warn(error, 'could not count GPU time');
    }
    const byCost = (performance.now() - began) * TIME_PER_COUNTING_TIME;
    this.#pause = Math.min(Math.max(byCost, SHORTEST_PAUSE), SECOND);
    this.#shared.looked(this, ownersBefore);
    this.#saveSoon();
  }

  /** Resolves once no request is in flight. What is unsaved, the next leader works out from the pods. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#lookTimer);
    clearTimeout(this.#sendTimer);
    this.#shared.saves.set(this, false);
    await this.#request;
  }

  #count(): void {
    const { planned } = this;
    const { owners, claims: reader } = this.#shared;
    const { pods, owners: podOwners } = owners.podsOf(planned.controller, planned.workload, this.podOwners);
    this.podOwners = podOwners;
    const claims = claimsAmong(this.#claims, pods);
    if (!claims)
      return this.#sendIn(0, 'could not read a ResourceClaim', () => reader.read(this.#claims, pods));
    const asking = pods.filter((pod) => mayAskForGpus(pod, owners.shares));
    const gpus = gpusByPod(pods, { claims, pools: owners.pools(asking) });
    const now = Date.now();
    this.#pending = heldAmong(asking, gpus).pending;
    if (this.#account) this.#account = updated(this.#account, planned, gpus, now);
    else if (!isUndecided(planned)) {
      const stored = accountOf(planned.workload);
      this.#kept = annotationOf(planned.workload, ACCOUNT.key);
      this.#sent = stored === ACCOUNT.read(planned.workload) ? JSON.stringify(stored) : undefined;
      this.#account = caughtUp(stored ?? newAccount(planned.workload), planned, gpus, now);
      this.#counted = secondsIn(this.#account, Math.min(this.#countsFrom, now));
    }
  }

  /** The workload and its new annotation, if that is due. */
  #unsaved(): { live: KubeObject; text: string } | undefined {
    const account = this.#account;
    if (!account || this.isGone || (account.past.length === 0 && totalOf(account.held) === 0))
      return undefined;
    const { name, namespace, uid } = this.planned.workload.metadata;
    const live = this.#shared.owners.get(this.#context.controller.kind, name, namespace);
    const text = JSON.stringify(account);
    if (live?.metadata.uid !== uid) return undefined;
    // `kubectl replace` drops the annotation.
    return text === this.#sent && annotationOf(live, ACCOUNT.key) === this.#kept ? undefined : { live, text };
  }

  #saveSoon(): void {
    const { saves } = this.#shared;
    if (this.#isStopped || this.#sendTimer || this.#request) return;
    const isDue = this.#unsaved() !== undefined;
    saves.set(this, isDue);
    if (!isDue) return;
    this.#sendIn(saves.reportDelay, 'could not save GPU time', () =>
      this.#context.writes(() => this.#save()),
    );
  }

  async #save(): Promise<void> {
    const { client, cache, controller, mayWrite } = this.#context;
    const unsaved = this.#unsaved();
    if (!unsaved || !mayWrite()) return;
    const { live, text } = unsaved;
    const kind = cache.served(controller.kind);
    // The UID keeps it off a new workload of the same name.
    const metadata = { uid: live.metadata.uid, annotations: { [ACCOUNT.key]: text } };
    const answer = cache.wrote(kind, await client.patch(kind, live.metadata, { metadata }));
    [this.#sent, this.#kept] = [text, annotationOf(answer, ACCOUNT.key)];
  }

  /** One request at a time. A look follows each, and makes it again if it is still needed. */
  #sendIn(delay: number, failure: string, request: () => Promise<void>): void {
    if (this.#sendTimer || this.#request || this.#isStopped) return;
    const wait = Math.max(delay, backOff(this.#failures, SECOND, MINUTE));
    this.#sendTimer = setTimeout(() => this.#send(failure, request), wait);
  }

  #send(failure: string, request: () => Promise<void>): void {
    this.#sendTimer = undefined;
    const ended = (failures: number) => {
      [this.#request, this.#failures] = [undefined, failures];
      this.lookSoon();
    };
    this.#request = request().then(
      () => ended(0),
      (error: unknown) => {
        if (!hasStatus(error, 404, 409)) this.#warn(error, failure);
        ended(this.#failures + 1);
      },
    );
  }

  #warn(error: unknown, message: string): void {
    const { kind, metadata } = this.planned.workload;
    const { namespace, name } = metadata;
    if (this.#failures === 0)
      this.#context.log.warn({ kind, namespace, name, error: messageOf(error) }, message);
  }
}
