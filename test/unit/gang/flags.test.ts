import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { withPlugins } from '../../../src/operator/plugins.ts';
import { Simulation } from '../../../src/simulate/simulation.ts';
import { mpiFamily } from '../../../src/workloads/mpi/index.ts';
import { rayFamily } from '../../../src/workloads/ray/index.ts';
import { folderWith } from '../../support/files.ts';
import { WORKLOADS } from '../../support/gang-workloads.ts';

const ROOT = join(import.meta.dirname, '../../..');
const EXAMPLE = 'examples/koordinator-plugin.js';
const OPTED_IN = { 'ray.io/gang-scheduling-enabled': 'true' };
const NONE = 'default-scheduler';

/** One workload of each kind, under an operator with these flags. */
async function simulate(flags, labels = OPTED_IN) {
  const families = [rayFamily, mpiFamily];
  const settings = await withPlugins({ flags, env: {} });
  const controllers = families.flatMap((family) => family.controllers(settings));
  const sim = new Simulation({
    controllers,
    definitions: families.flatMap(({ definitions }) => definitions),
  });
  for (const [index, workload] of WORKLOADS.entries()) {
    const manifest = workload.manifest(`gang-${index}`, labels);
    sim.apply({ ...manifest, metadata: { ...manifest.metadata, namespace: 'default' } });
  }
  sim.settle();
  const groups = sim.store.all().filter(({ kind }) => kind === 'PodGroup');
  for (const group of groups) sim.store.patch(group, { status: { phase: 'Inqueue' } });
  sim.settle();
  const podsOf = (index) =>
    sim.store.list(pods).filter(({ metadata }) => metadata.labels.gang === `gang-${index}`);
  const schedulers = WORKLOADS.map((_, index) =>
    [...new Set(podsOf(index).map(({ spec }) => spec.schedulerName ?? NONE))].join(),
  );
  return { groups, podsOf, schedulers };
}

describe('the scheduler of RayCluster, RayJob, MPIJob v1 and MPIJob v2beta1', () => {
  const all = (name) => Array(4).fill(name);

  test.for([
    [{}, all(NONE)],
    [{ batchScheduler: 'volcano' }, all('volcano')],
    [{ batchScheduler: 'scheduler-plugins' }, all('scheduler-plugins-scheduler')],
    [{ batchScheduler: 'scheduler-plugins', coschedulerName: 'only' }, all('only')],
    [{ batchScheduler: 'yunikorn' }, all('yunikorn')],
    [{ batchScheduler: 'kai-scheduler' }, all('kai-scheduler')],
    [{ batchScheduler: 'volcano,mpi=default' }, ['volcano', 'volcano', NONE, NONE]],
    [{ batchScheduler: 'mpi=yunikorn' }, [NONE, NONE, 'yunikorn', 'yunikorn']],
    [{ gangSchedulerName: 'Volcano' }, [NONE, NONE, 'volcano', 'volcano']],
    [{ gangScheduling: 'mine', batchScheduler: 'yunikorn' }, ['yunikorn', 'yunikorn', 'mine', 'mine']],
    [{ gangSchedulerName: 'volcano', gangScheduling: 'mine' }, [NONE, NONE, 'volcano', 'mine']],
    [{ enableBatchScheduler: true }, all(NONE)],
  ])('with %j is %j', async ([flags, expected]) => {
    expect((await simulate(flags)).schedulers).toEqual(expected);
  });

  test('with --enable-batch-scheduler is what a Ray resource names, and an unknown name starts no pod', async () => {
    const named = async (name) =>
      (await simulate({ enableBatchScheduler: true }, { 'ray.io/scheduler-name': name })).schedulers;
    expect(await named('volcano')).toEqual(['volcano', 'volcano', NONE, NONE]);
    expect(await named('vulcano')).toEqual(['', '', NONE, NONE]);
  });

  test('makes no Ray gang when the label that opts in is "false"', async () => {
    const { groups } = await simulate(
      { batchScheduler: 'scheduler-plugins' },
      { 'ray.io/gang-scheduling-enabled': 'false' },
    );
    expect(groups.map(({ metadata }) => metadata.ownerReferences[0].kind)).toEqual(['MPIJob', 'MPIJob']);
  });

  test.for([
    [{ batchScheduler: 'vulcano' }, 'no scheduler "vulcano"; choose from default, volcano'],
    [{ batchScheduler: 'kubernetes' }, "Kubernetes' own gang scheduling API is not supported yet"],
    [{ featureGates: 'KubernetesWAS=true' }, "Kubernetes' own gang scheduling API is not supported yet"],
    [{ batchScheduler: 'spark=volcano' }, '"spark" cannot be set here'],
    [{ batchScheduler: 'ray=volcano,ray=yunikorn' }, 'ray is set twice'],
    [{ batchScheduler: 'volcano', enableBatchScheduler: true }, 'both choose for Ray'],
    [{ batchScheduler: 'mpi=volcano', gangScheduling: 'volcano' }, 'both choose for MPIJob'],
    [{ gangScheduling: 'two words' }, '--gang-scheduling: "two words" is not a scheduler\'s name'],
    [{ coschedulerName: 'two words' }, '--coscheduler-name: "two words" is not a scheduler\'s name'],
    [{ coschedulerName: 'volcano' }, 'is the name of another gang scheduler'],
    [{ clusterDomain: 'a;b' }, '--cluster-domain: "a;b" is not a DNS name'],
  ])('cannot be %j', async ([flags, words]) => {
    await expect(simulate(flags)).rejects.toThrow(words);
  });
});

describe('--plugin', () => {
  test('with the example gangs every kind', async () => {
    const { groups, schedulers, podsOf } = await simulate({
      plugin: [join(ROOT, EXAMPLE)],
      batchScheduler: 'koordinator',
    });
    expect(schedulers).toEqual(Array(4).fill('koord-scheduler'));
    expect(groups).toHaveLength(4);
    for (const index of WORKLOADS.keys()) {
      const [{ metadata }] = podsOf(index);
      expect(
        groups.find((group) => group.metadata.name === metadata.labels['pod-group.scheduling.sigs.k8s.io']),
      ).toMatchObject({
        apiVersion: 'scheduling.sigs.k8s.io/v1alpha1',
        spec: { minMember: 4, minResources: { 'nvidia.com/gpu': '3' } },
      });
    }
  });

  test("has an example that checks against the package's built types", async () => {
    const options = [
      '--ignoreConfig',
      '--noEmit',
      '--strict',
      '--checkJs',
      '--skipLibCheck',
      '--module',
      'nodenext',
    ];
    const checked = await promisify(execFile)('node_modules/.bin/tsc', [...options, EXAMPLE], {
      cwd: ROOT,
    }).catch((error) => error);
    expect([checked.stdout, checked.code]).toEqual(['', undefined]);
  });

  const scheduler = (fields) =>
    `export default { schedulers: [{ name: 'mine', schedulerName: 'mine', kinds: [], features: [], objects() {}, podChanges() {}, ${fields} }] }`;

  test.for([
    ['throw new Error("broken")', 'cannot load it: broken'],
    ['export const schedulers = []', 'export default'],
    [scheduler('objects: 1'), 'default.schedulers[0].objects: must be a function'],
    [scheduler("name: 'volcano'"), 'there already is a scheduler named volcano'],
  ])('refuses %s', async ([source, words]) => {
    const plugin = [join(folderWith({ 'plugin.mjs': source }), 'plugin.mjs')];
    await expect(simulate({ plugin })).rejects.toThrow(words);
  });
});
