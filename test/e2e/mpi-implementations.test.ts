// The sandbox's image has Open MPI 5. Each other MPI comes from conda-forge, and is mounted into the pods.
import { dirname } from 'node:path';
import { expect, inject, test } from 'vitest';
import { fetchPrograms } from '../../src/sandbox/conda.ts';
import { RAY_IMAGE } from '../../src/sandbox/image/contents.ts';
import { progressOn } from '../../src/sandbox/progress.ts';
import { testBed } from '../support/cluster.ts';
import { outputOf } from '../support/mpi-bed.ts';
import { mpiJob } from '../support/mpi.ts';

const ALLREDUCE = `
from mpi4py import MPI
world = MPI.COMM_WORLD
hosts = world.gather(MPI.Get_processor_name().split(".")[0])
total = world.allreduce(world.rank + 1)
if world.rank == 0:
    name, version = MPI.get_vendor()
    print("result:", name, version[0], total, *sorted(hosts))`;

/** In v1 the launcher has no name in DNS, and only Open MPI can read the hostfile. */
const V1_HOSTS = ['-iface', 'eth0', '-hosts', 'v1-worker-0,v1-worker-1', '-ppn', '2', '-n', '4'];

/** `v1` is what mpirun needs there. In v2beta1 it needs no flag. */
const IMPLEMENTATIONS = [
  { vendor: 'Open MPI 4', conda: 'openmpi=4.1', mpiImplementation: 'OpenMPI', v1: [] },
  {
    vendor: 'MPICH 4',
    conda: 'mpich=4.3',
    mpiImplementation: 'MPICH',
    v1: ['-launcher', 'rsh', '-launcher-exec', '/etc/mpi/kubexec.sh', ...V1_HOSTS],
  },
  { vendor: 'Intel MPI 2021', conda: 'impi_rt=2021.17', mpiImplementation: 'Intel', v1: V1_HOSTS },
];

test.runIf(inject('realPods')).for(IMPLEMENTATIONS)(
  '$vendor adds up four ranks on two workers at the first try',
  async ({ vendor, conda, mpiImplementation, v1 }) => {
    const flags = { v1, v2beta1: [] };
    const packages = [conda, 'python=3.11', 'mpi4py=4.1'];
    const bin = await fetchPrograms('mpi', vendor, packages, progressOn(process.stderr));
    const path = dirname(bin);
    const container = { image: RAY_IMAGE, volumeMounts: [{ name: 'mpi', mountPath: path, readOnly: true }] };
    const spec = { volumes: [{ name: 'mpi', hostPath: { path } }], terminationGracePeriodSeconds: 1 };
    const env = [
      { name: 'PATH', value: `${bin}:/usr/local/bin:/bin` },
      // What activating Intel's package sets.
      { name: 'I_MPI_ROOT', value: path },
      { name: 'FI_PROVIDER_PATH', value: `${path}/lib` },
    ];

    const bed = await testBed({ flags: { controllers: 'mpi' } });
    for (const [version, own] of Object.entries(flags)) {
      const command = [`${bin}/mpirun`, ...own, `${bin}/python`, '-c', ALLREDUCE];
      await bed.create(
        mpiJob(version, {
          name: version,
          slotsPerWorker: 2,
          ...(version === 'v2beta1' && { mpiImplementation }),
          runPolicy: { backoffLimit: 0, cleanPodPolicy: 'Running' },
          launcher: { restartPolicy: 'Never', container: { ...container, command, env }, spec },
          worker: { container, spec },
        }),
      );
    }
    for (const name of Object.keys(flags)) {
      const hosts = [0, 0, 1, 1].map((index) => `${name}-worker-${index}`);
      expect(await outputOf(bed, name)).toContain(`result: ${vendor} 10 ${hosts.join(' ')}`);
    }
  },
);
