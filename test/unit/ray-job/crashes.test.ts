import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jobs, pods } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { endSubmitter, rayJob, raySimulation } from '../../support/ray-job.ts';
import { expectAlways } from '../../support/seeded.ts';
import { standInDashboards } from '../../support/stand-in-dashboard.ts';

/** Plays the submitter and Ray: whatever has been submitted ends at once, with the next of `outcomes`. Returns the runs so far. */
function world(sim, mode, outcomes) {
  const { store } = sim;
  const dashboardOf = standInDashboards(sim);
  const runs = [];
  return () => {
    const head = store.list(pods).find(({ metadata }) => metadata.labels['ray.io/node-type'] === 'head');
    if (!head) return runs;
    const ray = dashboardOf(head);
    const [submitter] = store.list(jobs);
    const container = submitter?.spec.template.spec.containers[0] ?? head.spec.containers[1];
    const id =
      container?.env.find(({ name }) => name === 'RAY_JOB_SUBMISSION_ID').value ??
      [...ray.jobs.keys()].at(-1);
    if (!id || ray.jobs.get(id)?.end_time) return runs;
    ray.setJob(id, outcomes[runs.length]);
    runs.push(id);
    if (mode !== 'HTTPMode') endSubmitter({ sim, store, submitter, head });
    return runs;
  };
}

test('wherever the operator crashes, each attempt has one cluster and runs once', async () => {
  const scenario = fc.record({
    submissionMode: fc.constantFrom('K8sJobMode', 'HTTPMode', 'SidecarMode'),
    backoffLimit: fc.nat(2),
    failures: fc.nat(2),
    crashesAfter: fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 60, size: 'max' }),
  });
  const holds = async ({ submissionMode, backoffLimit, failures, crashesAfter }) => {
    const sim = await raySimulation();
    const play = world(sim, submissionMode, [...Array(failures).fill('FAILED'), 'SUCCEEDED']);
    sim.apply(rayJob({ submissionMode, backoffLimit, shutdownAfterJobFinishes: true }));
    for (const writes of crashesAfter) {
      sim.round(writes);
      sim.restart();
      play();
      expect(sim.store.list(rayClusters).length).toBeLessThanOrEqual(1);
    }
    for (let attempt = 0; attempt <= backoffLimit; attempt++) {
      sim.settle();
      play();
    }
    sim.settle();

    const attempts = Math.min(failures, backoffLimit) + 1;
    const { status } = sim.store.list(rayJobs)[0];
    expect(status.jobDeploymentStatus).toBe(failures > backoffLimit ? 'Failed' : 'Complete');
    expect((status.failed ?? 0) + (status.succeeded ?? 0)).toBe(attempts);
    expect(play()).toHaveLength(attempts);
    expect(
      sim.writes.filter(({ verb, object }) => verb === 'create' && object.kind === 'RayCluster'),
    ).toHaveLength(attempts);
    expect(sim.store.list(rayClusters)).toEqual([]);
  };
  await expectAlways(fc.asyncProperty(scenario, holds), 25);
});
