import { expect, onTestFinished, test } from 'vitest';
import { configMaps, customResourceDefinitions as crds, namespaces } from '../../../src/api/core-kinds.ts';
import { customResourceDefinitions } from '../../../src/operator/families.ts';
import { musterCommand } from '../../../src/sandbox/paths.ts';
import { testBed } from '../../support/cluster.ts';
import { installCrd, removeCrd } from '../../support/crds.ts';
import { contextFlags, example, launch, manifestFile } from '../../support/sandbox-commands.ts';

const demo = (...documents) => launch(musterCommand('demo', manifestFile(...documents), ...contextFlags()));

async function inventory({ client }) {
  const all = [...(await client.list(crds)), ...(await client.list(namespaces))];
  return all
    .map(({ metadata }) => metadata)
    .filter(({ name }) => !name.startsWith('test-'))
    .map(({ name, uid }) => `${name} ${uid}`);
}

function unschedulableJob() {
  const [job] = example('ray-job.yaml');
  const { headGroupSpec, workerGroupSpecs } = job.spec.rayClusterSpec;
  for (const { template } of [headGroupSpec, ...workerGroupSpecs])
    template.spec.nodeSelector = { no: 'such' };
  return job;
}

test('after Ctrl-C, all that it created is gone, the CRD included, and all else is as it was', async () => {
  const bed = await testBed({ operator: false });
  const crd = customResourceDefinitions().find(({ metadata }) => metadata.name === 'rayjobs.ray.io');
  onTestFinished(() => installCrd(bed.client, crd));
  await removeCrd(bed.client, crd.metadata.name);
  const [, configMap] = example('ray-job.yaml');
  const theirs = await bed.create(configMap);
  const before = await inventory(bed);

  const namesake = { ...configMap, metadata: { name: 'primes', namespace: bed.namespace }, data: {} };
  const { child, result, said } = demo(unschedulableJob(), namesake);
  await said(/Initializing, 0 of 3 pods ready; pod \S+ cannot be scheduled/);
  expect(await inventory(bed)).toHaveLength(before.length + 2);
  child.kill('SIGINT');

  expect(await result).toMatchObject({ code: 130, stdout: '' });
  expect(await inventory(bed)).toEqual(before);
  expect(await bed.get(configMaps, 'primes')).toEqual(theirs);
});

test("it leaves the job to the cluster's own operator, and shows no result where pods are simulated", async () => {
  const bed = await testBed({ flags: { watchNamespace: '', controllers: 'ray' } });
  const before = await inventory(bed);
  const { code, stdout, stderr } = await demo(...example('ray-job.yaml')).result;
  expect(stderr).toContain("The cluster's own operator has taken the job");
  expect(stderr).toMatch(/\nmuster: this cluster only simulates pods, so the job would never run\n$/);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(await inventory(bed)).toEqual(before);
});

test('an object that is already there stops it, and is not removed', async () => {
  const bed = await testBed({ operator: false });
  const before = await inventory(bed);
  const taken = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: bed.namespace } };
  const { code, stderr } = await demo(taken, unschedulableJob()).result;
  expect(stderr).toMatch(/\nmuster: .*already exists\n$/);
  expect(code).toBe(1);
  expect((await bed.get(namespaces, bed.namespace)).status.phase).toBe('Active');
  expect(await inventory(bed)).toEqual(before);
});
