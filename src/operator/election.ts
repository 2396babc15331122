import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { LeaderElector, type LeaseTiming } from '../engine/leader-elector.ts';
import type { Client } from '../kube/client.ts';
import { FAMILIES } from './families.ts';
import type { OperatorFlags } from './flags.ts';

interface ElectionOptions {
  client: Client;
  log: Logger;
  flags: OperatorFlags;
  families: readonly string[];
  timing?: LeaseTiming;
}

/** The Leases of the old operators that running these families takes. */
export function predecessorLeases(flags: OperatorFlags, families: readonly string[], home: string) {
  const chosen: Record<string, string | undefined> = {
    ray: flags.rayLeaseNamespace,
    mpi: flags.mpiLeaseNamespace,
  };
  const predecessors = FAMILIES.flatMap(({ name: family, predecessors }) =>
    predecessors.map((each) => ({ ...each, family })),
  );
  return predecessors.flatMap(({ name: operator, family, lease: name }) => {
    if (!name || !families.includes(family)) return [];
    const namespace = chosen[family] ?? flags.leaderElectionNamespace ?? home;
    return [{ operator, family, flag: `--${family}-lease-namespace`, lease: { name, namespace } }];
  });
}

/**
 * Decides when each family may act: while this replica holds Muster's own Lease, and also the Lease of the operator
 * that ran that family before. So the two never run at once, and a family that must wait holds up no other.
 */
export class Election {
  readonly #own: LeaderElector | undefined;
  readonly #ofFamily = new Map<string, LeaderElector>();
  readonly #families: readonly string[];

  constructor({ client, log, flags, families, timing }: ElectionOptions) {
    this.#families = families;
    if (!flags.enableLeaderElection) return;
    const common = { client, timing, identity: `${hostname()}_${randomUUID()}` };
    const own = {
      name: flags.leaderElectionId,
      namespace: flags.leaderElectionNamespace ?? client.namespace,
    };
    this.#own = new LeaderElector({ ...common, log, lease: own, flag: '--leader-election-namespace' });
    for (const { operator, family, flag, lease } of predecessorLeases(flags, families, client.namespace)) {
      if (lease.name === own.name && lease.namespace === own.namespace) continue;
      const named = log.child({ family, sharedWith: operator });
      this.#ofFamily.set(family, new LeaderElector({ ...common, log: named, lease, flag }));
    }
  }

  get leases(): LeaderElector[] {
    return this.#own ? [this.#own, ...this.#ofFamily.values()] : [];
  }

  /** Without a family, whether this replica leads at all. */
  mayAct(family = ''): boolean {
    return (this.#own?.isLeader ?? true) && (this.#ofFamily.get(family)?.isLeader ?? true);
  }

  /** The first attempt. It throws on a failure, which at start-up usually means a wrong setting or permission. */
  async tryAtStart(): Promise<void> {
    if (!(await this.#own?.tryAtStart())) return;
    await Promise.all([...this.#ofFamily.values()].map((lease) => lease.tryAtStart()));
  }

  /**
   * Calls `begin` for each family when its turn comes, saying whether another may have acted since `tryAtStart`.
   * Rejects if a Lease is lost.
   */
  async run(begin: (family: string, waited: boolean) => Promise<void>): Promise<void> {
    const own = this.#own;
    const stoodBy = own?.isLeader === false;
    if (stoodBy && !(await own.acquire())) return;
    const turns = this.#families.map(async (family) => {
      const lease = this.#ofFamily.get(family);
      const waits = lease?.isLeader === false;
      // The replica that lost Muster's own Lease has stopped writing, so its other Leases need not run out too.
      if (waits && !(await lease.acquire(own?.ousted))) return;
      await Promise.all([lease?.hold(), begin(family, stoodBy || waits)]);
    });
    await Promise.all([own?.hold(), ...turns]);
  }

  /** Call it only once nothing more will be written. */
  async release(): Promise<void> {
    await Promise.all([...this.#ofFamily.values()].map((lease) => lease.release()));
    await this.#own?.release();
  }
}
