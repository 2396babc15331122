import { expect, test } from 'vitest';
import { timestamp } from '../../../src/lib/time.ts';
import { simulatedJob } from '../../support/ray-job.ts';

const SIDECAR = 'ray-job-submitter';

async function restarting(spec = {}) {
  const flags = { featureGates: 'SidecarSubmitterRestart=true' };
  const run = await simulatedJob({ submissionMode: 'SidecarMode', ...spec }, { flags });
  /** As the kubelet reports a container that has just failed and waits to be restarted. */
  const failsAfter = (restartCount) => {
    const lastState = { terminated: { exitCode: 1, finishedAt: timestamp(run.sim.now) } };
    const failed = {
      ready: false,
      restartCount,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState,
    };
    const containerStatuses = run.head.status.containerStatuses.map((each) =>
      each.name === SIDECAR ? { ...each, ...failed } : each,
    );
    run.store.patch(run.head, { status: { containerStatuses } });
    run.sim.settle();
  };
  return Object.assign(run, { failsAfter });
}

test('the sidecar alone restarts, and does not fail with its job', async () => {
  const { spec } = (await restarting()).head;
  const sidecar = spec.containers.find(({ name }) => name === SIDECAR);
  expect([spec.restartPolicy, sidecar.restartPolicy]).toEqual(['Never', 'OnFailure']);
  expect(sidecar.args[0]).toMatch(/ '?0'?$/);
});

test.for([
  [2, {}],
  [4, { submitterConfig: { backoffLimit: 4 } }],
])('the submission fails once %i restarts have failed too', async ([limit, spec]) => {
  const run = await restarting(spec);
  run.failsAfter(limit - 1);
  expect(run.phase).toBe('Running');
  run.failsAfter(limit);
  expect(run.status).toMatchObject({ jobDeploymentStatus: 'Failed', reason: 'SubmissionFailed' });
});

test("a job that Ray has goes by Ray's result, whatever its sidecar does", async () => {
  const run = await restarting();
  run.raySays('RUNNING');
  run.failsAfter(5);
  expect(run.phase).toBe('Running');
  run.raySays('FAILED');
  expect(run.status).toMatchObject({ jobDeploymentStatus: 'Failed', reason: 'AppFailed' });
});
