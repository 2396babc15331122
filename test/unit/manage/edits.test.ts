import { expect, test } from 'vitest';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { OwnerGraph } from '../../../src/inspect/owner-graph.ts';
import { editFor, verbsFor } from '../../../src/manage/edits.ts';
import { endingOf } from '../../../src/manage/wait.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { modelServing } from '../../support/model-serving.ts';
import { ON_SHARED, rayCronJob, simulatedJob } from '../../support/ray-job.ts';

const planners = await plannersFor({}, {});
const SHUTS_DOWN = { shutdownAfterJobFinishes: true };

test('a job is suspended and resumed, and once it has ended can only be run again', async () => {
  const run = await simulatedJob(SHUTS_DOWN);
  expect(verbsFor(run.job, planners)).toEqual(['suspend']);
  expect(() => editFor('suspend', run.cluster, planners)).toThrow('belongs to rayjob/train');
  run.edit(editFor('suspend', run.job, planners).patch.spec);
  expect([run.phase, verbsFor(run.job, planners)]).toEqual(['Suspended', ['resume']]);
  expect(() => editFor('rerun', run.job, planners)).toThrow('muster resume rayjob/train');
  run.edit(editFor('resume', run.job, planners).patch.spec);
  run.ends('FAILED');
  expect([run.phase, verbsFor(run.job, planners)]).toEqual(['Failed', ['rerun']]);
  expect(() => editFor('resume', run.job, planners)).toThrow('muster rerun rayjob/train');
});

test.each([
  [{}, {}, 'kubectl patch rayjob/train'],
  [ON_SHARED, {}, 'its cluster is not its own'],
  [SHUTS_DOWN, { labels: { 'kueue.x-k8s.io/queue-name': 'q' } }, '"active":false'],
])(
  'a suspension that would be refused or undone says what to do instead: %o %o',
  async (spec, metadata, advice) => {
    const run = await simulatedJob(spec, { metadata });
    expect(() => editFor('suspend', run.job, planners)).toThrow(advice);
  },
);

test('a ModelServing comes back with as many groups as it had', () => {
  const serving = modelServing({ replicas: 3 });
  const suspended = editFor('suspend', serving, planners).manifest;
  expect([suspended.spec.replicas, editFor('suspend', suspended, planners).isNeeded]).toEqual([0, false]);
  expect(editFor('resume', suspended, planners).manifest).toMatchObject({ spec: { replicas: 3 } });
});

test("a rerun starts afresh, with none of the first run's state or GitOps marks", async () => {
  const labels = { team: 'nlp', 'app.kubernetes.io/instance': 'app' };
  const run = await simulatedJob({ jobId: 'once' }, { metadata: { labels } });
  run.ends('FAILED');
  const { manifest } = editFor('rerun', run.job, planners);
  expect(manifest.metadata).toEqual({
    name: expect.stringMatching(/^train-\w{5}$/),
    namespace: 'ml',
    labels: { team: 'nlp' },
    annotations: { 'muster.dev/name-stem': 'train', 'muster.dev/rerun-of': 'train' },
  });
  run.sim.apply(manifest);
  run.sim.settle();
  const { status } = run.store.get(rayJobs, manifest.metadata.name, 'ml');
  expect([status.jobDeploymentStatus, status.jobId === 'once', run.phase]).toEqual([
    'Running',
    false,
    'Failed',
  ]);
  expect(editFor('rerun', rayCronJob(), planners).manifest).toMatchObject({
    kind: 'RayJob',
    spec: ON_SHARED,
  });
});

test('an edit that a finished job ignores draws one warning, and one of its clean-up none', async () => {
  const run = await simulatedJob();
  const warnings = () =>
    run.sim.events.filter(({ reason }) => reason === 'EditIgnored').map(({ message }) => message);
  run.edit({ backoffLimit: 0, activeDeadlineSeconds: 9999 });
  run.ends('SUCCEEDED');
  run.edit({ shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 60 });
  expect(warnings()).toEqual([]);
  run.edit({ entrypoint: 'python fixed.py' });
  run.wait(120);
  expect(warnings()).toEqual([
    expect.stringMatching(/edit of spec\.entrypoint has no effect.*muster rerun rayjob\/train$/),
  ]);
  expect(editFor('rerun', run.job, planners).manifest.spec.entrypoint).toBe('python fixed.py');
});

test('a wait ends with the outcome of a job that deleted itself, and at an invalid spec', async () => {
  const ending = (last, workload?) => endingOf({ last, workload, graph: new OwnerGraph([]) }, planners);
  const run = await simulatedJob();
  expect([ending(run.job, run.job), ending(run.job).result]).toEqual([undefined, 'deleted']);
  expect(ending(run.cluster, run.cluster).result).toBe('ready');
  const edited = { ...run.cluster, metadata: { ...run.cluster.metadata, generation: 99 } };
  expect(ending(edited, edited)).toBeUndefined();
  run.ends('SUCCEEDED');
  expect(ending(run.job).result).toBe('succeeded');
  const { job } = await simulatedJob({ entrypoint: '' });
  expect(ending(job, job)).toMatchObject({
    result: 'invalid',
    cause: expect.stringContaining('spec.entrypoint'),
  });
});
