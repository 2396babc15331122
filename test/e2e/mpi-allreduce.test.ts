import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { RAY_IMAGE } from '../../src/sandbox/image/contents.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { testBed, until } from '../support/cluster.ts';
import { launchersOf, outputOf } from '../support/mpi-bed.ts';
import { conditionOf, mpiJob, VERSIONS } from '../support/mpi.ts';
import { readManifests } from '../support/upstream.ts';

const [example] = readManifests(join(import.meta.dirname, '../../examples/mpi-job.yaml'));
const GATE = 'example.com/hold';

describe.runIf(inject('realPods'))('MPIJob on real pods', () => {
  test('an allreduce across two workers gives the right sum under both versions at once', async () => {
    const bed = await testBed();
    for (const version of VERSIONS)
      await bed.create({ ...example, apiVersion: `kubeflow.org/${version}`, metadata: { name: version } });

    for (const version of VERSIONS) {
      expect((await outputOf(bed, version)).filter((line) => line.startsWith('rank')).toSorted()).toEqual([
        `rank 0 of 2 on ${version}-worker-0 gave 20; the sum is 42`,
        `rank 1 of 2 on ${version}-worker-1 gave 22; the sum is 42`,
      ]);
    }
    const made = await bed.kubectl('get', 'secrets,roles', '--output=name');
    expect(made.trim().split('\n')).toEqual([
      'secret/v2beta1-ssh',
      'role.rbac.authorization.k8s.io/v1-launcher',
    ]);
    await until(async () => (await bed.list(pods)).length === VERSIONS.length);
  });

  test('with a worker pending and no retries, mpirun starts once all are reachable and needs no flags', async () => {
    const bed = await testBed();
    const shape = {
      slotsPerWorker: 2,
      runPolicy: { backoffLimit: 0, cleanPodPolicy: 'Running' },
      launcher: { restartPolicy: 'Never', container: { image: RAY_IMAGE, command: ['mpirun', 'hostname'] } },
      worker: {
        container: { image: RAY_IMAGE },
        spec: { schedulingGates: [{ name: GATE }], terminationGracePeriodSeconds: 1 },
      },
    };
    const release = (pod) => until(() => bed.patch(pods, pod, { spec: { schedulingGates: null } }));
    for (const name of VERSIONS) await bed.create(mpiJob(name, { name, ...shape }));
    for (const name of VERSIONS) await release(`${name}-worker-0`);

    for (const name of VERSIONS) {
      await until(async () => {
        const [{ metadata }] = await launchersOf(bed, name);
        return (await bed.podLog(metadata.name, 'wait-for-workers')).includes(`waiting for ${name}-worker-1`);
      });
      expect(conditionOf(await bed.get(mpiJobs, name), 'Running')).toBeUndefined();
    }
    for (const name of VERSIONS) await release(`${name}-worker-1`);

    for (const name of VERSIONS) {
      const hosts = (await outputOf(bed, name)).filter((line) => /^[\w-]+$/.test(line));
      expect(hosts.toSorted()).toEqual([0, 0, 1, 1].map((index) => `${name}-worker-${index}`));
    }
  });

  test('a launcher that is a worker too does not wait for itself, and runs rank 0', async () => {
    const bed = await testBed();
    await bed.create(
      mpiJob('v2beta1', {
        runLauncherAsWorker: true,
        launcher: {
          container: {
            image: RAY_IMAGE,
            command: ['mpirun', 'sh', '-c', 'echo $OMPI_COMM_WORLD_RANK `hostname`'],
          },
        },
        worker: { replicas: 1, container: { image: RAY_IMAGE } },
      }),
    );
    expect(await outputOf(bed, 'pi')).toEqual(expect.arrayContaining(['0 pi-launcher', '1 pi-worker-0']));
  });
});
