import { expect, test } from 'vitest';
import { isOwnedBy } from '../../../src/api/objects.ts';
import { rayFamily } from '../../../src/workloads/ray/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { copyOf, orphan, rayCronJob, raySimulation, restore } from '../../support/ray-job.ts';

const HOUR = 3_600_000;

/** Created at midnight UTC on 1 January 2026. Its jobs wait for a cluster that never comes. */
async function cronJob(spec = {}, metadata = {}) {
  const sim = await raySimulation();
  const made = sim.apply(rayCronJob(spec, metadata));
  sim.settle();
  return {
    sim,
    made,
    ticks: () =>
      sim.store.list(rayJobs).map((job) => job.metadata.annotations['ray.io/cronjob-scheduled-timestamp']),
    edit: (changes) => {
      sim.store.patch(made, { spec: changes });
      sim.settle();
    },
  };
}

test('each tick gets an owned job named after it', async () => {
  const annotations = { 'muster.dev/expand-in-submitter': 'true' };
  const { sim, made, ticks } = await cronJob({}, { labels: { team: 'a' }, annotations });
  sim.advance(HOUR - 1);
  expect(ticks()).toEqual([]);
  sim.advance(HOUR + 1);
  expect(ticks()).toEqual(['2026-01-01T01:00:00Z', '2026-01-01T02:00:00Z']);
  const [first] = sim.store.list(rayJobs);
  expect(first).toMatchObject({
    metadata: { name: 'report-29453820', annotations, ownerReferences: [{ kind: 'RayCronJob' }] },
    spec: made.spec.jobTemplate,
  });
  expect(first.metadata.labels).toEqual({ 'ray.io/cronjob-name': 'report' });
  expect(sim.store.find(made).status).toEqual({ lastScheduleTime: '2026-01-01T02:00:00Z' });
});

const JOB_SPEC = rayCronJob().spec.jobTemplate;

test("a template with metadata and spec gives each job labels and annotations, but not the schedule's own", async () => {
  const metadata = { labels: { queue: 'a', 'ray.io/cronjob-name': 'other' }, annotations: { note: 'b' } };
  const { sim, made } = await cronJob({ jobTemplate: { metadata, spec: JOB_SPEC } });
  sim.advance(HOUR);
  const [job] = sim.store.list(rayJobs);
  expect(job.metadata).toMatchObject({
    ...metadata,
    labels: { queue: 'a', 'ray.io/cronjob-name': 'report' },
  });
  expect(job.spec).toEqual(made.spec.jobTemplate.spec);
});

test.for([
  ['entrypoint', { spec: JOB_SPEC, entrypoint: 'python other.py' }],
  ['spec.backoffLimit', { spec: { ...JOB_SPEC, backoffLimit: -1 } }],
  ['metadata', { ...JOB_SPEC, metadata: { labels: { queue: 'a' } } }],
  ['metadata', { spec: JOB_SPEC, metadata: { name: 'fixed' } }],
  ['metadata.labels.queue', { spec: JOB_SPEC, metadata: { labels: { queue: 'a b' } } }],
] as const)('jobTemplate.%s is named (%#)', async ([field, jobTemplate]) => {
  const { sim, made } = await cronJob({ jobTemplate });
  expect(sim.causeOf(made).problems[0].field).toBe(`spec.jobTemplate.${field}`);
});

test('the schedule is read in its time zone', async () => {
  const { sim, ticks } = await cronJob({ schedule: '30 9 * * *', timeZone: 'Asia/Tokyo' });
  sim.advance(24 * HOUR);
  expect(ticks()).toEqual(['2026-01-01T00:30:00Z']);
});

test('after downtime only the latest missed tick starts', async () => {
  const { sim, ticks } = await cronJob();
  sim.now += 100.5 * HOUR;
  sim.settle();
  expect(ticks()).toEqual(['2026-01-05T04:00:00Z']);
});

test('a suspended schedule starts nothing, says so once, and resumes with the latest tick', async () => {
  const { sim, ticks, edit } = await cronJob({ suspend: true });
  sim.restart();
  sim.advance(5.5 * HOUR);
  sim.settle();
  expect(ticks()).toEqual([]);
  expect(sim.events.map(({ reason }) => reason)).toEqual(['SuspendedRayCronJob']);
  edit({ suspend: false });
  expect(ticks()).toEqual(['2026-01-01T05:00:00Z']);
});

test('a crash between creating the job and recording the tick makes no second job', async () => {
  const { sim, made, ticks } = await cronJob();
  sim.now += HOUR;
  sim.round(1);
  expect([ticks().length, sim.store.find(made).status]).toEqual([1, undefined]);
  sim.restart();
  sim.settle();
  sim.store.delete(sim.store.list(rayJobs)[0]);
  sim.settle();
  expect(ticks()).toEqual([]);
});

test('a tick whose job is refused is reported, and not recorded until it exists', async () => {
  const { sim, made, ticks } = await cronJob();
  sim.assume.refuse = () => ({ problem: 'quota', message: 'exceeded quota' });
  sim.advance(HOUR);
  expect(sim.store.find(made).status).toEqual({
    conditions: [expect.objectContaining({ reason: 'QuotaExceeded' })],
  });
  sim.assume.refuse = undefined;
  sim.settle();
  expect(ticks()).toHaveLength(1);
});

test.for<[string, object, object?]>([
  ['metadata.name', {}, { name: 'a'.repeat(37) }],
  ['spec.schedule', { schedule: '61 * * * *' }],
  ['spec.schedule', { schedule: 'CRON_TZ=UTC 0 * * * *' }],
  ['spec.timeZone', { timeZone: 'Mars/Olympus' }],
  ['spec.jobTemplate.rayClusterSpec', { jobTemplate: { entrypoint: 'true' } }],
])('a bad %s is named in the status, and starts nothing', async ([field, spec, metadata]) => {
  const { sim, made, ticks } = await cronJob(spec, metadata);
  sim.advance(2 * HOUR);
  sim.settle();
  expect(sim.store.find(made).status.conditions).toMatchObject([
    { type: 'Stalled', reason: 'InvalidRayCronJobSpec', message: expect.stringMatching(`^${field}: `) },
  ]);
  expect(ticks()).toEqual([]);
});

test('the gate turns the controller off', async () => {
  const controllers = rayFamily.controllers({ flags: { featureGates: 'RayCronJob=false' }, env: {} });
  expect(controllers.map(({ name }) => name)).not.toContain('raycronjob');
});

test.for([
  ['a restore', (sim) => restore(sim)],
  [
    'an orphaning delete',
    (sim, made) => {
      orphan(sim, made);
      sim.apply(rayCronJob());
    },
  ],
])("after %s it adopts its jobs but not a user's copy, and repeats no tick", async ([, mishap]) => {
  const { sim, made } = await cronJob();
  sim.advance(HOUR);
  sim.apply(copyOf(sim.store.list(rayJobs)[0], { name: 'mine' }));
  mishap(sim, made);
  sim.settle();
  sim.advance(HOUR);
  const { metadata } = sim.store.find(made);
  expect(sim.store.list(rayJobs).map((job) => [job.metadata.name, isOwnedBy(job, metadata)])).toEqual([
    ['report-29453820', true],
    ['mine', false],
    ['report-29453880', true],
  ]);
});

test('a local path in the template draws a warning before the first tick', async () => {
  const { sim, edit } = await cronJob();
  edit({ jobTemplate: { runtimeEnvYAML: 'working_dir: .' } });
  expect(sim.events).toMatchObject([
    { message: expect.stringMatching(/^spec.jobTemplate.runtimeEnvYAML: /) },
  ]);
});
