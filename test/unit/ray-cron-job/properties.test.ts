import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { rayCronJob, raySimulation } from '../../support/ray-job.ts';
import { expectAlways } from '../../support/seeded.ts';
import { storiesOf, tell } from '../../support/stories.ts';

const PERIODS = [5, 10, 15, 20, 30];
const every = (minutes) => ({ schedule: `*/${minutes} * * * *` });
const tickOf = (job) => Date.parse(job.metadata.annotations['ray.io/cronjob-scheduled-timestamp']);
const edit =
  (spec) =>
  ({ sim, made }, n) =>
    sim.store.patch(made, { spec: spec(n) });

const MISHAPS = {
  reschedule: edit((n) => every(PERIODS[n])),
  suspend: edit((n) => ({ suspend: n === 0 })),
  spoil: edit(() => ({ schedule: '61 * * * *' })),
  wait: ({ sim }, n) => (sim.now += n * 7 * MINUTE),
  outage: ({ sim }, n) => (sim.now += n * 1000 * MINUTE),
  // A job deleted before its tick is recorded would rightly be made again.
  tidy({ sim: { store }, made }) {
    const recorded = Date.parse(store.find(made).status?.lastScheduleTime);
    for (const job of store.list(rayJobs)) if (tickOf(job) <= recorded) store.delete(job);
  },
};

test('whatever the edits, outages and crashes, only the latest due tick gets a job, and only once', () => {
  const zone = fc.constantFrom('UTC', 'America/New_York', 'Europe/Paris');
  const property = fc.asyncProperty(
    fc.nat(4),
    zone,
    storiesOf(MISHAPS, 16),
    async (first, timeZone, story) => {
      // The evening before New York's clocks go forward.
      const sim = await raySimulation({ now: Date.UTC(2026, 2, 8, 5) });
      const made = sim.apply(rayCronJob({ ...every(PERIODS[first]), timeZone }));
      const ticks = [];
      tell(story, MISHAPS, { sim, made }, (action) => {
        if (action?.type !== 'keep') return;
        const { suspend = false, schedule } = sim.store.find(made).spec;
        const period = Number(/^\*\/(\d+)/.exec(schedule)?.[1]) * MINUTE;
        expect([suspend, tickOf(action.draft)]).toEqual([false, sim.now - (sim.now % period)]);
        expect(ticks).not.toContain(tickOf(action.draft));
        ticks.push(tickOf(action.draft));
      });

      sim.store.patch(made, { spec: { ...every(10), suspend: false } });
      sim.settle();
      const before = ticks.length;
      sim.advance(30 * MINUTE);
      expect(ticks.length - before).toBe(3);
      sim.restart();
      expect(sim.round()).toBe(false);
    },
  );
  return expectAlways(property, 25);
});
