import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../api/core-kinds.ts';
import type { Pod } from '../api/objects.ts';
import { whyAnyStuck } from '../common/pods/diagnosis.ts';
import { isFinished, isReady } from '../common/pods/state.ts';
import { isInDoubt } from '../kube/errors.ts';
import { MINUTE, SECOND } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { SIMULATED_HOST_ADDRESS } from '../sandbox/addresses.ts';
import type { Job, Standing, Visit } from './demo-kinds.ts';
import { JobOutput } from './demo-output.ts';

const INTERVAL = SECOND / 2;
const TOLERATED_FAILURES = 20;
/** Long enough for a cluster to add a node. */
const STUCK_MINUTES = 10;

async function observe({ client, resource, address, signal }: Visit): Promise<{ job: Job; all: Pod[] }> {
  for (let failures = 0; ; failures++) {
    signal.throwIfAborted();
    try {
      const job = await client.get(resource, address);
      // Read second, so that the pods are no older than the job's outcome.
      if (job) return { job, all: await client.list(pods, { namespace: address.namespace }) };
      throw new UserError(`${resource.kind} ${address.name} was deleted before its result could be read`);
    } catch (error) {
      if (!isInDoubt(error) || failures >= TOLERATED_FAILURES) throw error;
      await sleep(INTERVAL);
    }
  }
}

function describe({ state, detail }: Standing, live: readonly Pod[], obstacle: string | undefined): string {
  const ready = live.length > 0 ? `, ${live.filter(isReady).length} of ${live.length} pods ready` : '';
  const why = obstacle ?? detail;
  return `${state}${ready}${why ? `; ${why}` : ''}`;
}

/** Tells each change in the job and its pods, prints its output as it comes, and returns how it ended. */
export async function followJob(visit: Visit): Promise<Standing> {
  const { address, kind, say } = visit;
  const output = new JobOutput(visit);
  const began = Date.now();
  let [told, unhinderedAt] = ['', began];
  try {
    for (; ; await sleep(INTERVAL)) {
      const { job, all } = await observe(visit);
      if (all.some(({ status }) => status?.hostIP === SIMULATED_HOST_ADDRESS)) {
        throw new UserError('this cluster only simulates pods, so the job would never run');
      }
      await output.look(job, all);
      const standing = kind.standing(job);
      if (standing.outcome) {
        await output.drain();
        return standing;
      }

      const live = all.filter((pod) => !isFinished(pod));
      const obstacle = whyAnyStuck(live)?.message ?? standing.obstacle;
      if (!obstacle) unhinderedAt = Date.now();
      if (Date.now() - unhinderedAt > STUCK_MINUTES * MINUTE) {
        throw new UserError(`gave up after ${STUCK_MINUTES} minutes: ${obstacle}`);
      }
      const news = describe(standing, live, obstacle);
      const seconds = String(Math.round((Date.now() - began) / SECOND)).padStart(3);
      if (news !== told) say(`${seconds} s  ${kind.kind} ${address.name}: ${news}`);
      told = news;
    }
  } finally {
    output.close();
  }
}
