import { expect, inject, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/kube/client.ts';
import { fieldCheck } from '../../../src/kube/discovery.ts';
import { until } from '../../support/cluster.ts';
import { installCrd, removeCrd } from '../../support/crds.ts';
import { flockBed } from '../../support/flock-bed.ts';
import { flock, flockCrd, flocks } from '../../support/flock.ts';

test('a kind is picked up when its CRD appears', async () => {
  const bed = await flockBed({ operator: false, timing: { watch: { discoverEvery: 100 } } });
  await removeCrd(bed.client, flockCrd.metadata.name);
  await bed.startOperator();
  expect(bed.log.join('')).toContain('waiting for the CRD flocks.test.muster.dev');
  await installCrd(bed.client, flockCrd);
  await bed.create(flock('a', { size: 1 }));
  await bed.untilReady('a', 1);
});

test("a CRD's schema is fetched again only when it has changed", async () => {
  const bed = await flockBed({ operator: false });
  const answers = [];
  const client = connect({ kubeconfig: inject('kubeconfig'), onResponse: (_, code) => answers.push(code) });
  onTestFinished(async () => {
    client.close();
    await installCrd(bed.client, flockCrd);
  });
  const hasColour = fieldCheck(client, 'status.colour');
  await until(async () => !(await hasColour(flocks)) && answers.at(-1) === '304');

  const newer = structuredClone(flockCrd);
  newer.spec.versions[0].schema.openAPIV3Schema.properties.status.properties.colour = { type: 'string' };
  await installCrd(bed.client, newer);
  await until(async () => (await hasColour(flocks)) && answers.at(-1) === '304');
});
