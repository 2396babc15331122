import { expect, test } from 'vitest';
import { installCrd, removeCrd } from '../../support/crds.ts';
import { flockBed } from '../../support/flock-bed.ts';
import { flock, flockCrd } from '../../support/flock.ts';

test('a kind is picked up when its CRD appears', async () => {
  const bed = await flockBed({ operator: false, timing: { watch: { discoverEvery: 100 } } });
  await removeCrd(bed.client, flockCrd.metadata.name);
  await bed.startOperator();
  expect(bed.log.join('')).toContain('waiting for the CRD flocks.test.muster.dev');
  await installCrd(bed.client, flockCrd);
  await bed.create(flock('a', { size: 1 }));
  await bed.untilReady('a', 1);
});
