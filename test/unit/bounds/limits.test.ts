import { expect, test } from 'vitest';
import { configMaps, pods } from '../../../src/api/core-kinds.ts';
import { parseYaml } from '../../../src/lib/yaml.ts';
import { readGroupState } from '../../../src/workloads/model-serving/group-state.ts';
import { serveProbe } from '../../../src/workloads/ray/service/serve-api.ts';
import { BAD_RESOURCES, heavy, many } from '../../support/bad-resources.ts';
import { simulateEveryFamily } from '../../support/every-family.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { rayCluster, rayTemplate, simulateCluster, workerGroup } from '../../support/ray-cluster.ts';

const inDefault = (manifest) => ({ ...manifest, metadata: { ...manifest.metadata, namespace: 'default' } });

test.for(BAD_RESOURCES)('a $manifest.kind is refused with $says', async ({ manifest, says }) => {
  const sim = await simulateEveryFamily();
  const made = sim.apply(manifest);
  // Bounded, so that a missing limit fails the test and not the machine.
  for (let round = 0; round < 4; round++) sim.round(20);
  expect(sim.causeOf(made)).toMatchObject({ stuck: true, message: expect.stringContaining(says) });
  expect(sim.writes.filter(({ verb }) => verb === 'create')).toEqual([]);
});

const ofTwentyKiB = { env: [{ name: 'BLOB', value: 'x'.repeat(20 * 1024) }] };

test.for([
  rayCluster({ groups: [workerGroup('big', 99_999)] }),
  rayCluster({ groups: [workerGroup('big', 50_000, { template: rayTemplate(ofTwentyKiB) })] }),
  rayCluster({ groups: [workerGroup('big', 1, { numOfHosts: 99_999 })] }),
  rayCluster({ groups: [workerGroup('big', 20, { template: rayTemplate(heavy) })] }),
  modelServing({
    replicas: 500,
    schedulerName: 'default-scheduler',
    roles: [role('decode', { workers: 199 })],
  }),
  mpiJob('v2beta1', { worker: { replicas: 10_000 } }),
])('a $kind within the limits starts its pods (%#)', async (manifest) => {
  const sim = await simulateEveryFamily();
  const made = sim.apply(inDefault(manifest));
  sim.round(15);
  expect(sim.causeOf(made)?.stuck).not.toBe(true);
  expect(sim.store.list(pods).length).toBeGreaterThan(5);
});

test('slots are only a number in the hostfile', async () => {
  const sim = await simulateEveryFamily();
  sim.apply(inDefault(mpiJob('v1', { slotsPerWorker: 2_000_000_000 })));
  sim.settle();
  expect(sim.store.list(configMaps)[0].data.hostfile).toBe(
    'pi-worker-0 slots=2000000000\npi-worker-1 slots=2000000000\n',
  );
});

test('an edit past a limit leaves the running pods alone', () => {
  const world = simulateCluster(rayCluster());
  const before = world.pods();
  world.edit(({ workerGroupSpecs: [group] }) => Object.assign(group, { replicas: 0, numOfHosts: 2e9 }));
  expect(world.cause.message).toContain('numOfHosts');
  expect(world.pods()).toEqual(before);
});

test.for([
  ['groups', () => [['0-20000', 'active', '', []]]],
  ['roles', () => [['0', 'active', '', many(101, (index) => ['0', 'forming', '', `role${index}`])]]],
])("a ModelServing's roster with too many %s is not believed", ([, groups]) => {
  const rosterOf = (listed) => {
    const annotations = { 'muster.dev/roster': JSON.stringify({ uid: 'a', generation: 1, groups: listed }) };
    return readGroupState({ metadata: { uid: 'a', annotations } }).groups;
  };
  expect(rosterOf([['0-2', 'active', '', []]])).toHaveLength(3);
  expect(rosterOf(groups())).toHaveLength(0);
});

// Each of the next two once took minutes, so a test that ends shows that the work is linear.
test('a start parameter of a million quotes is passed on', () => {
  const resources = `x${'"'.repeat(1_000_000)}x`;
  const { head } = simulateCluster(rayCluster({ head: { rayStartParams: { resources } } }));
  expect(head.spec.containers[0].args[0].includes(resources)).toBe(true);
});

test('of many errors on one line of YAML, the first is told', () => {
  expect(parseYaml(`[${','.repeat(90_000)}]`).error).toMatch(/ at line 1, column \d$/);
});

test.for(['{[secret]: 1}', 'a: &a [secret]\n*a : 1'])('the key in %j is refused, not logged', (text) => {
  expect(parseYaml(text)).toEqual({ error: 'a key is a list or a mapping' });
});

function readApplications(count, message) {
  const applications = Object.fromEntries(many(count, (index) => [index, { status: 'UNHEALTHY', message }]));
  return serveProbe({}, undefined).read({ status: 200, body: JSON.stringify({ applications }) }).applications;
}

test("what Serve says of its applications always fits in a RayService's status", () => {
  const traceback = `${'x'.repeat(3000)} ImportError`;
  expect(readApplications(2, traceback)[1].message).toBe(traceback);
  expect(readApplications(1000, traceback)[999].message).toMatch(/^\n…\nx{88} ImportError$/);
  expect(() => readApplications(50_000, '')).toThrow('more applications than a status can hold');
});
