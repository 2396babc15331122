import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { customResourceDefinitions as crds, jobs, pods } from '../../../src/api/core-kinds.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { isRunning } from '../../../src/common/pods/state.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { testBed, until, untilIdle } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { childrenFrom, mpiJob, statesOf, upstreamStatus } from '../../support/mpi.ts';
import { describeWithUpstream, upstreamCrd, upstreamSamples } from '../../support/upstream.ts';

const MUSTER = join(import.meta.dirname, '../../../dist/muster.js');
const OPERATORS = [
  { version: 'v1', folder: 'training-operator', sample: 'tensorflow-mnist', label: 'mpijob-controller' },
  { version: 'v2beta1', folder: 'mpi-operator', sample: 'v2beta1_pi_pi', label: 'mpi-operator' },
];
const UPGRADES = [
  { ...OPERATORS[0], storage: 'v1' },
  { ...OPERATORS[1], storage: 'v1' },
  { ...OPERATORS[1], storage: 'v2beta1' },
];

const podsOf = (bed, name) => bed.list(pods, `training.kubeflow.org/job-name=${name}`);
const untilRunning = (bed, name) =>
  until(async () => {
    const running = (await podsOf(bed, name)).filter(isRunning);
    return running.length === 3 && running;
  });

/** Creates a sample, and the children and status that its own operator gave it. */
async function leaveRunning(bed, kind, { manifests: [manifest], recorded }) {
  const job = await bed.create(manifest);
  // Recordings list the pods first, and a pod needs its ServiceAccount.
  for (const child of childrenFrom(recorded, ownerReferenceTo(job), bed.namespace).toReversed()) {
    if (child.kind === 'Job') child.spec = { ...child.spec, selector: undefined };
    await bed.create(child);
  }
  await bed.patch(kind, job.metadata.name, { status: upstreamStatus(manifest) }, { subresource: 'status' });
  return job.metadata.name;
}

describeWithUpstream("on an MPI operator's own CRD", () => {
  test.for(UPGRADES)(
    "$version jobs are taken over and run, and keep their runtime under Muster's CRD that stores $storage",
    async (upstream) => {
      const other = OPERATORS.find((each) => each.version !== upstream.version);
      const kind = { ...mpiJobs, version: upstream.version };
      await useCrds(upstreamCrd(`kubeflow.org_mpijobs.${upstream.version}`));
      const bed = await testBed({ operator: false });
      const name = await leaveRunning(
        bed,
        kind,
        upstreamSamples(upstream.folder).find((each) => each.name === upstream.sample),
      );
      const before = await untilRunning(bed, name);
      const expectOwnRuntime = async (job, { label } = upstream) => {
        const labels = (await untilRunning(bed, job)).map(
          ({ metadata }) => metadata.labels['training.kubeflow.org/operator-name'],
        );
        expect(labels).toEqual(Array(3).fill(label));
      };

      await bed.startOperator();
      await bed.create(mpiJob(upstream.version, { name: 'new' }));
      await expectOwnRuntime('new');
      await until(async () => statesOf(await bed.get(kind, 'new')).includes('Running'));
      await untilIdle(bed.operator);
      await bed.expectQuiet();
      expect(await podsOf(bed, name)).toEqual(before);
      expect((await bed.list(jobs)).filter(({ spec }) => 'ttlSecondsAfterFinished' in spec)).toEqual([]);

      // Muster has never seen this one, so only the version that it is stored in tells its runtime.
      await bed.operator.stop();
      await bed.create(mpiJob(upstream.version, { name: 'unseen' }));
      const flags = ['crds', '--controllers=mpi', `--storage-version=${upstream.storage}`];
      const { stdout } = await promisify(execFile)(process.execPath, [MUSTER, ...flags]);
      await bed.client.apply(crds, parse(stdout));
      await until(async () => (await bed.get(mpiJobs, 'unseen')).spec.runtime);
      await bed.startOperator();
      await expectOwnRuntime('unseen');
      expect((await bed.client.get(crds, { name: 'mpijobs.kubeflow.org' })).status.storedVersions).toEqual([
        ...new Set([upstream.version, upstream.storage]),
      ]);
      await bed.create(mpiJob(other.version, { name: 'other' }));
      await expectOwnRuntime('other', other);
      expect(await podsOf(bed, name)).toEqual(before);

      const launcher = before.find(({ metadata }) => metadata.name.includes('-launcher'));
      await bed.patch(
        pods,
        launcher.metadata.name,
        { status: { phase: 'Succeeded' } },
        { subresource: 'status' },
      );
      await until(async () => statesOf(await bed.get(kind, name)).at(-1) === 'Succeeded');
    },
  );
});
