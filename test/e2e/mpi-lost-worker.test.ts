import { describe, expect, inject, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { pathOf } from '../../src/kube/client.ts';
import { RAY_IMAGE } from '../../src/sandbox/image/contents.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { testBed, until } from '../support/cluster.ts';
import { conditionOf, mpiJob, statesOf, VERSIONS } from '../support/mpi.ts';

/** Takes steps until rank 0 finds /tmp/finish. */
const PROGRAM = `
import os, time, uuid
from mpi4py import MPI
world = MPI.COMM_WORLD
world.barrier()
if world.rank == 0: print("run", uuid.uuid4(), flush=True)
while not world.bcast(os.path.exists("/tmp/finish")):
    world.allreduce(1)
    time.sleep(0.2)
if world.rank == 0: print("last step", flush=True)`;

function training(version) {
  const serve = version === 'v1' ? 'sleep 365d' : '/usr/sbin/sshd -De';
  const command = ['mpirun', '--mca', 'mpi_yield_when_idle', '1', 'python', '-c', PROGRAM];
  return mpiJob(version, {
    name: version,
    runPolicy: { cleanPodPolicy: 'Running', backoffLimit: 10 },
    launcher: { restartPolicy: 'OnFailure', container: { image: RAY_IMAGE, command } },
    worker: {
      restartPolicy: 'OnFailure',
      container: { image: RAY_IMAGE, command: ['sh', '-c', `trap 'exit 143' TERM; ${serve} & wait`] },
    },
  });
}

const launcherOf = async (bed, name) =>
  (await bed.list(pods)).find(({ metadata }) => metadata.name.startsWith(`${name}-launcher`));
const logOf = async (bed, name) => bed.podLog((await launcherOf(bed, name)).metadata.name, 'launcher');
const each = (act) => Promise.all(VERSIONS.map(act));

describe.runIf(inject('realPods'))('real mpirun that loses a worker', () => {
  test('is run again, in both versions, and succeeds only at its last step', async () => {
    const bed = await testBed();
    const runs = new Set();
    const untilNextRun = async (name) => {
      const next = await until(async () => {
        const job = await bed.get(mpiJobs, name);
        if (job.status.completionTime) return statesOf(job).at(-1);
        const [run] = (await logOf(bed, name)).match(/^run \S+$/m);
        return !runs.has(run) && run;
      });
      expect(next).toMatch(/^run /);
      runs.add(next);
    };
    await each((version) => bed.create(training(version)));
    await each(untilNextRun);

    await each(async (version) => {
      const metadata = { namespace: bed.namespace, name: `${version}-worker-1` };
      const body = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata });
      await bed.client.json({ method: 'POST', path: pathOf(pods, metadata, 'eviction'), body });
      await untilNextRun(version);

      // The container may end before kubectl has its answer.
      await bed.kubectl('exec', metadata.name, '--', 'sh', '-c', 'kill 1').catch(String);
      await untilNextRun(version);
    });

    await bed.operator.stop();
    await each(async (name) => {
      await bed.delete(pods, `${name}-worker-0`);
      await until(async () => !(await bed.get(pods, `${name}-worker-0`)));
      await until(async () => {
        const [{ state, lastState }] = (await launcherOf(bed, name)).status.containerStatuses;
        return state.terminated ?? lastState.terminated;
      });
    });
    await bed.startOperator();

    await each(async (name) => {
      await untilNextRun(name);
      await bed.kubectl('exec', `${name}-worker-0`, '--', 'touch', '/tmp/finish');
      await until(async () => (await bed.get(mpiJobs, name)).status.completionTime);
      expect(conditionOf(await bed.get(mpiJobs, name), 'Succeeded')).toBeDefined();
      expect(await logOf(bed, name)).toContain('last step');
      // Or mpirun never exited with 0, and this test proves less than it says.
      const warnings = (await bed.events(name)).filter(({ reason }) => reason === 'WorkerLost');
      expect(warnings).not.toEqual([]);
    });
  });
});

describe.runIf(inject('realPods'))('what Muster adds to a launcher', () => {
  test('passes Pod Security, and goes on when it cannot reach ready workers', async () => {
    const bed = await testBed();
    await bed.kubectl('label', 'namespace', bed.namespace, 'pod-security.kubernetes.io/enforce=restricted');
    const securityContext = {
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      runAsUser: 1000,
    };
    const spec = {
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
      terminationGracePeriodSeconds: 1,
    };
    const role = (command) => ({ container: { image: RAY_IMAGE, securityContext, command }, spec });
    await bed.create(
      mpiJob('v1', { name: 'v1', launcher: role(['mpirun', 'hostname']), worker: role(undefined) }),
    );
    // No sshd listens, as it seems to an init container in a service mesh.
    await bed.create(
      mpiJob('v2beta1', { name: 'v2beta1', launcher: role(['true']), worker: role(['sleep', '1d']) }),
    );
    await each(async (name) => {
      await until(async () => (await bed.get(mpiJobs, name)).status.completionTime);
      expect(statesOf(await bed.get(mpiJobs, name)).at(-1)).toBe('Succeeded');
    });
    expect(await logOf(bed, 'v1')).toContain('v1-worker-1\n');
    const { metadata } = await launcherOf(bed, 'v2beta1');
    expect(await bed.podLog(metadata.name, 'wait-for-workers')).toContain('warning: going on');
  });
});
