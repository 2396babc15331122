import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { type Lease, leases } from '../api/core-kinds.ts';
import { apiVersionOf } from '../api/kind.ts';
import { type Address, type Client, pathOf } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { parseTimestamp, SECOND } from '../lib/time.ts';
import { messageOf, UserError } from '../lib/user-error.ts';

export interface LeaseTiming {
  /** How long others wait, after they last saw it renewed, before taking the Lease. */
  duration: number;
  /** How long the holder goes on writing without a renewal. The gap to `duration` lets its last writes land. */
  renewDeadline: number;
  retry: number;
}

const TIMING: LeaseTiming = { duration: 15 * SECOND, renewDeadline: 10 * SECOND, retry: 2 * SECOND };

const microTime = () => new Date().toISOString().replace('Z', '000Z');

/** Leader election on a Lease, compatible with client-go's. It trusts only this process's own clock. */
export class LeaderElector {
  readonly address: Address;
  /** Who held the Lease when this process last took it. */
  ousted: string | undefined;
  /** When that holder last renewed it, by its own clock. */
  vacantSince: number | undefined;
  readonly #client: Client;
  readonly #log: Logger;
  readonly #flag: string;
  readonly #identity: string;
  readonly #timing: LeaseTiming;
  readonly #ending = new AbortController();
  #observed: { lease: Lease; at: number } | undefined;
  #leadsUntil = 0;
  #holding: Promise<unknown> | undefined;

  constructor(options: {
    client: Client;
    log: Logger;
    lease: Address;
    /** The one that says where the Lease is. */
    flag: string;
    identity: string;
    timing?: LeaseTiming;
  }) {
    this.#client = options.client;
    this.#log = options.log;
    this.address = options.lease;
    this.#flag = options.flag;
    this.#identity = options.identity;
    this.#timing = options.timing ?? TIMING;
  }

  /** Goes by the clock rather than by a timer, so it is right even just after the process was paused. */
  get isLeader(): boolean {
    return performance.now() < this.#leadsUntil;
  }

  /** The first attempt. It throws on a failure, which at start-up usually means a wrong setting or permission. */
  async tryAtStart(): Promise<boolean> {
    try {
      return await (this.#holding = this.#tryToHold());
    } catch (error) {
      const flags = `see ${this.#flag} and --enable-leader-election`;
      throw new UserError(`cannot use the Lease ${this.#name}: ${messageOf(error)}; ${flags}`);
    }
  }

  /** Resolves with true on winning, or with false if released first. A holder known to have `stopped` is not waited for. */
  async acquire(stopped?: string): Promise<boolean> {
    let waitingFor: string | undefined;
    while (!this.#ending.signal.aborted) {
      try {
        if (await (this.#holding = this.#tryToHold(stopped))) return true;
      } catch (error) {
        this.#log.warn({ lease: this.#name, error: messageOf(error) }, 'could not ask for the Lease');
      }
      const holder = this.#observed?.lease.spec?.holderIdentity;
      if (holder && holder !== waitingFor)
        this.#log.info({ lease: this.#name, holder }, 'waiting for the Lease');
      waitingFor = holder;
      await this.#pause();
    }
    return false;
  }

  /** Renews until released, and rejects if the Lease is lost. */
  async hold(): Promise<void> {
    for (await this.#pause(); !this.#ending.signal.aborted; await this.#pause()) {
      const renewal = this.isLeader ? this.#tryToHold() : Promise.resolve(false);
      this.#holding = renewal;
      await renewal.catch((error: unknown) => {
        this.#log.warn({ lease: this.#name, error: messageOf(error) }, 'could not renew the Lease');
      });
      if (!this.isLeader && !this.#ending.signal.aborted) throw new UserError(`lost the Lease ${this.#name}`);
    }
  }

  /** Hands the Lease over without the wait. Call it only once nothing more will be written. */
  async release(): Promise<void> {
    this.#ending.abort();
    await this.#holding?.catch(() => {});
    const lease = this.isLeader ? this.#observed?.lease : undefined;
    this.#leadsUntil = 0;
    if (!lease) return;
    await this.#save('PUT', {
      ...lease,
      spec: { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime() },
    }).catch((error: unknown) =>
      this.#log.warn({ lease: this.#name, error: messageOf(error) }, 'could not release the Lease'),
    );
  }

  get #name(): string {
    return `${this.address.namespace}/${this.address.name}`;
  }

  async #pause(): Promise<void> {
    await sleep(this.#timing.retry, undefined, { signal: this.#ending.signal }).catch(() => {});
  }

  async #tryToHold(stopped?: string): Promise<boolean> {
    // A holder renews the version that it wrote, and reads only if that fails.
    if (this.isLeader && (await this.#claim(this.#observed?.lease))) return true;
    const lease = await this.#client.find<Lease>({ ...this.#limits, path: pathOf(leases, this.address) });
    if (!lease) return this.#claim(undefined);
    if (lease.metadata.resourceVersion !== this.#observed?.lease.metadata.resourceVersion) {
      this.#observed = { lease, at: performance.now() };
    }
    const { holderIdentity, leaseDurationSeconds = 0 } = lease.spec ?? {};
    const expired = performance.now() > this.#observed.at + leaseDurationSeconds * SECOND;
    if (!holderIdentity || [this.#identity, stopped].includes(holderIdentity) || expired)
      return this.#claim(lease);
    this.#leadsUntil = 0;
    return false;
  }

  async #claim(lease: Lease | undefined): Promise<boolean> {
    const began = performance.now();
    const now = microTime();
    const ours = lease?.spec?.holderIdentity === this.#identity;
    const spec = {
      ...lease?.spec,
      ...(!ours && {
        acquireTime: now,
        leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0,
      }),
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(this.#timing.duration / SECOND),
      renewTime: now,
    };
    try {
      const saved = await this.#save(lease ? 'PUT' : 'POST', { metadata: this.address, ...lease, spec });
      this.#observed = { lease: saved, at: began };
      if (!ours) {
        this.ousted = lease?.spec?.holderIdentity;
        this.vacantSince = parseTimestamp(lease?.spec?.renewTime);
      }
      this.#leadsUntil = began + this.#timing.renewDeadline;
      return true;
    } catch (error) {
      if (hasStatus(error, 409)) return false;
      throw error;
    }
  }

  get #limits() {
    return { urgent: true, timeout: this.#timing.renewDeadline / 2 };
  }

  #save(method: 'PUT' | 'POST', lease: object): Promise<Lease> {
    const path = pathOf(leases, method === 'PUT' ? this.address : { namespace: this.address.namespace });
    const body = JSON.stringify({ apiVersion: apiVersionOf(leases), kind: leases.kind, ...lease });
    return this.#client.json({ ...this.#limits, method, path, body });
  }
}
