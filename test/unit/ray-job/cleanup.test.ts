import { expect, test } from 'vitest';
import { pods, services } from '../../../src/api/core-kinds.ts';
import { ON_SHARED, simulatedJob } from '../../support/ray-job.ts';

const rule = (policy, ttlSeconds, on = { jobStatus: 'SUCCEEDED' }) => ({
  policy,
  condition: { ...on, ttlSeconds },
});
const withRules = (...deletionRules) => ({ deletionStrategy: { deletionRules } });
const keptWarnings = (run) => run.sim.events.filter(({ reason }) => reason === 'RayClusterKept');

test('by default nothing is deleted, and nothing is said of it', async () => {
  const run = await simulatedJob();
  run.ends('SUCCEEDED');
  run.wait(100_000);
  expect(run.cluster).toBeDefined();
  expect(keptWarnings(run)).toEqual([]);
});

test('the cluster goes exactly at its TTL, and the submitter and the Service stay', async () => {
  const run = await simulatedJob({ shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 60 });
  run.ends('FAILED');
  run.sim.advance(59_999);
  expect(run.cluster).toBeDefined();
  run.sim.advance(1);
  expect(run.cluster).toBeUndefined();
  expect([run.submitter, run.store.get(services, 'train-head-svc', 'ml')]).not.toContain(undefined);
});

test("the operator's switch has shutdownAfterJobFinishes delete the RayJob", async () => {
  const env = { DELETE_RAYJOB_CR_AFTER_JOB_FINISHES: 'true' };
  const run = await simulatedJob({ shutdownAfterJobFinishes: true }, { env });
  run.ends('SUCCEEDED');
  expect(run.store.all()).toEqual([]);
});

test('rules delete in stages', async () => {
  const others = rule('DeleteSelf', 0, { jobStatus: 'FAILED' });
  const run = await simulatedJob(
    withRules(rule('DeleteSelf', 30), rule('DeleteWorkers', 10), rule('DeleteCluster', 20), others),
  );
  run.ends('SUCCEEDED');
  const left = [1, 2, 3, 4].map(() => {
    const groups = run.store.list(pods).map(({ metadata }) => metadata.labels['ray.io/group'] ?? 'submitter');
    run.sim.advance(10_000);
    return groups.toSorted((a, b) => a.localeCompare(b));
  });
  expect(left).toEqual([['headgroup', 'submitter', 'work'], ['headgroup', 'submitter'], ['submitter'], []]);
  expect(run.job).toBeUndefined();
});

test('of several overdue rules only the most destructive runs', async () => {
  const run = await simulatedJob(withRules(rule('DeleteWorkers', 10), rule('DeleteCluster', 20)));
  run.ends('SUCCEEDED');
  run.sim.restart();
  run.wait(60);
  expect(run.events).toContain('DeletedRayCluster');
  expect(run.events).not.toContain('UpdatedRayCluster');
});

test.for([
  ['SUCCEEDED', false],
  ['FAILED', true],
])('the older form chooses by the outcome %s', async ([outcome, kept]) => {
  const deletionStrategy = { onSuccess: { policy: 'DeleteCluster' }, onFailure: { policy: 'DeleteNone' } };
  const run = await simulatedJob({ deletionStrategy });
  run.ends(outcome);
  expect(run.cluster !== undefined).toBe(kept);
  expect(keptWarnings(run)).toEqual([]);
});

test('a rule on jobDeploymentStatus matches a deadline', async () => {
  const run = await simulatedJob({
    activeDeadlineSeconds: 5,
    ...withRules(rule('DeleteCluster', 0, { jobDeploymentStatus: 'Failed' })),
  });
  run.raySays('RUNNING');
  run.wait(5);
  expect([run.cluster, run.submitterPod.spec.activeDeadlineSeconds]).toEqual([undefined, 1]);
  run.submitterEnds(true);
  expect(run.status.jobStatus).toBe('STOPPED');
});

test.for([
  ['a stopped job', (run) => run.ends('STOPPED')],
  ['a failed submission', (run) => run.submitterEnds(true)],
])(
  '%s matches no jobStatus rule, and one warning says that the cluster was kept (kuberay#5184)',
  async ([, end]) => {
    const run = await simulatedJob(
      withRules(rule('DeleteCluster', 0), rule('DeleteCluster', 0, { jobStatus: 'FAILED' })),
    );
    end(run);
    run.sim.restart();
    run.wait(60);
    expect(run.cluster).toBeDefined();
    expect(keptWarnings(run)).toMatchObject([
      { type: 'Warning', message: expect.stringContaining(run.status.rayClusterName) },
    ]);
  },
);

test('DeleteSelf runs on a shared cluster, once the Ray job is stopped', async () => {
  const deletesSelf = withRules(rule('DeleteSelf', 0, { jobDeploymentStatus: 'Failed' }));
  const run = await simulatedJob({
    ...ON_SHARED,
    submissionMode: 'HTTPMode',
    activeDeadlineSeconds: 5,
    ...deletesSelf,
  });
  run.ray.intercept = ({ method }) => method === 'POST' && { status: 503, body: 'busy' };
  run.wait(30);
  expect(run.phase).toBe('Failed');
  run.ray.intercept = undefined;
  run.wait(3);
  expect(run.job).toBeUndefined();
  expect([...run.ray.jobs.values()]).toMatchObject([{ status: 'STOPPED' }]);
});
