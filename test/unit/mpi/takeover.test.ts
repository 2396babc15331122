import { describe, expect, test } from 'vitest';
import { jobs, pods } from '../../../src/api/core-kinds.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { timestamp } from '../../../src/lib/time.ts';
import { assumeHealthy } from '../../../src/simulate/assumed-health.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { childrenFrom, mpiJob, upstreamStatus, VERSIONS } from '../../support/mpi.ts';
import { describeWithUpstream, upstreamSamples } from '../../support/upstream.ts';

const samples = ['training-operator', 'mpi-operator'].flatMap((folder) => upstreamSamples(folder));
const runtimeOf = (world) => (world.launcherJob ? 'v2beta1' : 'v1');

/** The sample as its own operator left it running, on its own CRD. `meanwhile` happens before Muster starts. */
function takeOver({ manifests: [manifest], recorded }, meanwhile = (_sim, _job) => {}) {
  const before = (sim) => {
    const [job] = sim.store.list(mpiJobs);
    for (const child of childrenFrom(recorded, ownerReferenceTo(job), 'default'))
      assumeHealthy(sim.store.create(child), sim.store, sim.now, () => true);
    meanwhile(sim, sim.store.patch(job, { status: upstreamStatus(manifest) }));
  };
  return simulateMpi(manifest, { definitions: [], before });
}

describeWithUpstream('a job that the upstream operator started', () => {
  test.for(samples)('$name runs on with nothing made or deleted, and ends as usual', (sample) => {
    const world = takeOver(sample);
    expect(world.sim.writes.filter(({ verb }) => /create|delete|status/.test(verb))).toEqual([]);
    expect(world.writes('update')).toEqual([]);
    expect(world.noise()).toEqual([]);
    world.finish();
    expect(world.states).toEqual(['Created', 'Running=False', 'Succeeded']);
  });

  const withTtl = samples.find(({ name }) => name === 'v2beta1_pi_pi');

  test("has its Job's TTL taken off, and nothing else of it changed", () => {
    const { ttlSecondsAfterFinished, ...rest } = withTtl.recorded.find(({ kind }) => kind === 'Job').spec;
    expect(ttlSecondsAfterFinished).toBe(60);
    expect(takeOver(withTtl).launcherJob.spec).toEqual(rest);
  });

  test('is not run again if its Job ended and expired while no operator ran', () => {
    const world = takeOver(withTtl, (sim) => sim.store.delete(sim.store.list(jobs)[0]));
    expect(world.condition('Failed').reason).toBe('LauncherLost');
    expect(world.writes('create', 'Job')).toEqual([]);
  });

  test('that upstream failed for an eviction keeps its pods until its launcher ends', () => {
    const conditions = [{ type: 'Failed', status: 'True', reason: 'MPIJobEvicted' }];
    const world = takeOver(withTtl, (sim, job) => sim.store.patch(job, { status: { conditions } }));
    // The one write keeps the final status for backups.
    expect(world.sim.writes.map(({ verb }) => verb)).toEqual(['commit']);
    world.finish();
    expect([world.states, world.podNames]).toEqual([['Failed'], ['launcher']]);
  });
});

test('a v1 job that upstream left Restarting is retried only once its spec is edited', () => {
  const world = simulateMpi(mpiJob('v1', { launcher: { restartPolicy: 'ExitCode' } }));
  world.finish(137, { settle: false });
  const conditions = [{ type: 'Restarting', status: 'True', reason: 'MPIJobRestarting' }];
  world.patch(world.job, { metadata: { annotations: null }, status: { conditions } });
  expect([world.cause.reason, world.writes('delete'), world.noise()]).toEqual(['RestartOnHold', [], []]);
  world.edit({ runPolicy: { backoffLimit: 3 } });
  expect([world.writes('delete'), world.states.at(-1)]).toEqual([['pi-launcher'], 'Running']);
});

describe.for(VERSIONS)('the runtime of a %s job', (version) => {
  const other = VERSIONS.find((each) => each !== version);

  test('is saved with the first child, and then on the job', () => {
    const { sim, job } = simulateMpi(mpiJob(version), { definitions: [] });
    expect(sim.writes[0].object.kind).toBe('ConfigMap');
    for (const { metadata } of [sim.writes[0].object, job])
      expect(metadata.annotations['muster.dev/mpi-runtime']).toMatch(`${version}@`);
  });

  test('stays, as does the start time, when the operator stops after that child and the CRD changes', () => {
    let startTime;
    const before = (sim) => {
      sim.round(1);
      sim.restart();
      startTime = timestamp(sim.now);
      sim.now += 60_000;
      const [job] = sim.store.list(mpiJobs);
      expect([job.status, job.metadata.annotations]).toEqual([undefined, undefined]);
      sim.store.patch(job, { apiVersion: `kubeflow.org/${other}`, spec: { runtime: other } });
    };
    const world = simulateMpi(mpiJob(version), { definitions: [], before });
    expect([runtimeOf(world), world.job.status.startTime]).toEqual([version, startTime]);
  });

  test('is the one it was written in, whichever it is read in, and its children name that one', () => {
    const world = simulateMpi(mpiJob(other, { runtime: version }));
    expect(runtimeOf(world)).toBe(version);
    expect(world.worker(0).metadata.ownerReferences[0].apiVersion).toBe(`kubeflow.org/${version}`);
  });

  test('stays when the CRD changes under a job without pods', () => {
    const world = simulateMpi(mpiJob(version, { runPolicy: { suspend: true } }), { definitions: [] });
    world.patch(world.job, {
      apiVersion: `kubeflow.org/${other}`,
      spec: { runtime: other, runPolicy: { suspend: false } },
    });
    expect(runtimeOf(world)).toBe(version);
  });

  test('is that of its pods when all else says otherwise', () => {
    const world = simulateMpi(mpiJob(version));
    world.patch(world.job, { metadata: { annotations: null }, spec: { runtime: other } });
    expect([runtimeOf(world), world.sim.store.list(pods).length]).toEqual([version, 3]);
  });

  test('does not bind a copy that is moved to the other version', () => {
    const { annotations } = simulateMpi(mpiJob(version)).job.metadata;
    expect(runtimeOf(simulateMpi(mpiJob(other, { metadata: { annotations, uid: 'copy' } })))).toBe(other);
  });
});
