import { expect, test } from 'vitest';
import { leases, pods } from '../../../src/api/core-kinds.ts';
import { metric, testBed, until, untilIdle } from '../../support/cluster.ts';
import { flock, flockController } from '../../support/flock.ts';

const LONG_LEASE = { duration: 600_000, renewDeadline: 500_000, retry: 100 };

const rayCluster = {
  apiVersion: 'ray.io/v1',
  kind: 'RayCluster',
  metadata: { name: 'a' },
  spec: { headGroupSpec: { template: { spec: { containers: [{ name: 'ray', image: 'ray' }] } } } },
};

async function electing(more = {}) {
  const bed = await testBed({ operator: false, timing: { lease: LONG_LEASE }, ...more });
  const flags = { controllers: 'ray', enableLeaderElection: true, leaderElectionNamespace: bed.namespace };
  return { bed, start: (others = {}) => bed.startOperator({ flags: { ...flags, ...others } }) };
}

const holds = async (operator, lease) =>
  (await metric(operator, 'leader_election_master_status', ({ name }) => name === lease)) === 1;

test("Ray waits for KubeRay's Lease and says so, while another family goes ahead", async () => {
  const { bed, start } = await electing({ controllers: [flockController] });
  const theirs = await testBed({ operator: false });
  const spec = { holderIdentity: 'kuberay-operator-1', leaseDurationSeconds: 600 };
  await theirs.create({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'ray-operator-leader' },
    spec,
  });
  await bed.create(rayCluster);
  await bed.create(flock('b', { size: 1 }));
  const operator = await start({ rayLeaseNamespace: theirs.namespace });
  await until(async () => (await bed.list(pods, 'flock')).length === 1);
  await untilIdle(operator);
  expect(await bed.list(pods, 'ray.io/cluster')).toEqual([]);
  expect(bed.log.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({
      msg: 'waiting for the Lease',
      sharedWith: 'KubeRay',
      holder: 'kuberay-operator-1',
    }),
  );

  await theirs.patch(leases, 'ray-operator-leader', { spec: { leaseDurationSeconds: 1 } });
  await until(async () => (await bed.list(pods, 'ray.io/cluster')).length === 1);
  expect(await holds(operator, 'ray-operator-leader')).toBe(true);
});

test("after a crash the standby waits out one Lease, not KubeRay's as well", async () => {
  const { bed, start } = await electing();
  const leader = await start();
  const standby = await start();
  await leader.kill();
  await bed.patch(leases, 'muster-leader', { spec: { leaseDurationSeconds: 1 } });
  await until(() => holds(standby, 'ray-operator-leader'));
});

test('an operator whose family Lease is taken from it stops', async () => {
  const { bed, start } = await electing();
  const operator = await start();
  await bed.patch(leases, 'ray-operator-leader', { spec: { holderIdentity: 'kuberay-operator-1' } });
  await expect(operator.finished).rejects.toThrow(`lost the Lease ${bed.namespace}/ray-operator-leader`);
});
