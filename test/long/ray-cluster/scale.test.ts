import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { metric, testBed, until, untilIdle, writesOf } from '../../support/cluster.ts';
import { rayCluster, workerGroup } from '../../support/ray-cluster.ts';

const creates = (operator) =>
  metric(operator, 'rest_client_requests_total', ({ method }) => method === 'POST');
const stateOf = async (bed) => (await bed.get(rayClusters, 'demo')).status?.state;

test('a scale-up to 2,000 pods stops at once when the cluster is suspended', async ({ annotate }) => {
  const bed = await testBed({ flags: { controllers: 'ray' } });
  await bed.create(rayCluster({ groups: [workerGroup('small', 0)] }));
  await until(async () => (await stateOf(bed)) === 'ready');
  await bed.patch(rayClusters, 'demo', { spec: { workerGroupSpecs: [workerGroup('small', 2000)] } });
  await until(async () => (await creates(bed.operator)) > 200);

  await bed.patch(rayClusters, 'demo', { spec: { suspend: true } });
  const before = await creates(bed.operator);
  await until(async () => (await stateOf(bed)) === 'suspended', 120_000);
  const late = (await creates(bed.operator)) - before;
  await annotate(`${before} creates before the suspension and ${late} after it, Events included`);
  // Those in flight, and those sent while the watch brings the edit.
  expect(late).toBeLessThan(150);
  expect(await bed.list(pods)).toEqual([]);
});

test('200 workers cost one write each, and few others', async () => {
  const bed = await testBed({ flags: { controllers: 'ray' } });
  const began = performance.now();
  await bed.create(rayCluster({ groups: [workerGroup('small', 200)] }));
  await until(async () => (await stateOf(bed)) === 'ready', 240_000);
  const seconds = (performance.now() - began) / 1000;
  await untilIdle(bed.operator);

  // Beside the pods: the Service, a few Events, and the status about once a second.
  expect(await writesOf(bed.operator)).toBeLessThan(200 + 15 + 2 * seconds);
  expect(await bed.list(pods)).toHaveLength(201);
});
