import { expect, test } from 'vitest';
import { leases, pods } from '../../../src/api/core-kinds.ts';
import { metric, until } from '../../support/cluster.ts';
import { faultProxy } from '../../support/fault-proxy.ts';
import { flockBed } from '../../support/flock-bed.ts';
import { flock } from '../../support/flock.ts';

const leads = async (operator) => (await metric(operator, 'leader_election_master_status')) === 1;

async function leaderAndStandby(lease) {
  const standbyProxy = await faultProxy();
  const bed = await flockBed({ operator: false, timing: { lease } });
  const flags = { enableLeaderElection: true, leaderElectionNamespace: bed.namespace };
  const leader = await bed.startOperator({ flags });
  const standby = await bed.startOperator({ flags: { ...flags, kubeconfig: standbyProxy.kubeconfig } });
  return { bed, leader, standby, standbyProxy };
}

test('a standby writes nothing, and takes over from a leader that stops without waiting out the Lease', async () => {
  const { bed, leader, standby, standbyProxy } = await leaderAndStandby({
    duration: 600_000,
    renewDeadline: 500_000,
    retry: 100,
  });
  // Even a standby that has seen no pod must not make them again.
  standbyProxy.holdWatches('pods');
  await bed.create(flock('a', { size: 3 }));
  await bed.untilReady('a', 3);
  expect(standbyProxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);

  await leader.stop();
  await until(() => leads(standby));
  await bed.edit('a', { size: 4 });
  await until(async () => (await bed.list(pods)).length >= 4);
  await standby.stop();
  expect(standbyProxy.count('POST', /\/pods$/)).toBe(1);
  expect((await bed.get(leases, 'muster-leader')).spec).toMatchObject({
    holderIdentity: '',
    leaseTransitions: 1,
  });
});

test('a leader that cannot renew stops before the standby starts', async () => {
  const { bed, leader, standby } = await leaderAndStandby({
    duration: 4000,
    renewDeadline: 3000,
    retry: 100,
  });
  bed.proxy.fault = ({ path }) => (path.includes('/leases') ? { status: 503 } : undefined);
  await until(() => leads(standby));
  expect(await leads(leader)).toBe(false);
  await expect(leader.finished).rejects.toThrow(`lost the Lease ${bed.namespace}/muster-leader`);
  await bed.create(flock('a', { size: 1 }));
  await bed.untilReady('a', 1);
  expect(bed.podCreates()).toBe(0);
});
