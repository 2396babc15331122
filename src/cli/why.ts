import { diagnose } from '../inspect/live/diagnose.ts';
import { clusterClock } from '../inspect/live/presence.ts';
import { findWorkload, parseTarget } from '../inspect/live/target.ts';
import { workloadDefinitions } from '../inspect/planners.ts';
import { whyLines } from '../inspect/print/why.ts';
import { UserError } from '../lib/user-error.ts';
import { type Flags, paint, printAs, withCluster } from './inspect-setup.ts';

export async function why(words: readonly string[], flags: Flags): Promise<void> {
  await withCluster(flags, async (world, namespace) => {
    const target = parseTarget(words, workloadDefinitions(world.planners));
    if (!target.name)
      throw new UserError(`say which, as in ${words[0]}/NAME; muster status ${words[0]} lists them`);
    const workload = await findWorkload(world, target, namespace);
    const now = await clusterClock(world.client);
    const diagnosis = await diagnose(workload, world, {
      leaseName: flags.leaderElectionId,
      tail: flags.tail,
      now,
    });
    printAs(flags, diagnosis, () => whyLines(diagnosis, paint));
  });
}
