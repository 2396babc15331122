import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { endSubmitter, jobClusterSpec, simulatedJob } from '../../support/ray-job.ts';
import { expectAlways } from '../../support/seeded.ts';
import { expectOneHeadEach, expectQuiet, POD_MISHAPS, storiesOf, tell } from '../../support/stories.ts';

const isOver = ({ phase }) => phase === 'Complete' || phase === 'Failed';

/** Plays the submitter, a Job or a sidecar, which submits once unless Ray has the job. */
function submit(run) {
  const submitter = run.submitter ?? (run.head?.spec.containers[1] && run.head);
  if (!submitter || run.head?.status.phase !== 'Running' || run.submitted.has(submitter.metadata.uid)) return;
  run.submitted.add(submitter.metadata.uid);
  const { env } = (submitter.spec.template ?? submitter).spec.containers.at(-1);
  const id = env.find(({ name }) => name === 'RAY_JOB_SUBMISSION_ID').value;
  if (!run.ray.jobs.has(id)) run.ray.setJob(id, 'RUNNING');
}

function end(run, status) {
  if (!run.head || run.ray.jobs.get(run.status.jobId)?.end_time !== null) return;
  run.ray.setJob(run.status.jobId, status);
  endSubmitter(run);
}

const edit = (spec) => (run, n) => run.store.patch(run.job, { spec: spec(n) });
const MISHAPS = {
  ...POD_MISHAPS,
  submit,
  submitToo: submit,
  end: (run, n) => end(run, n === 0 ? 'SUCCEEDED' : 'FAILED'),
  suspend: edit((n) => ({ suspend: n % 2 === 0 })),
  reword: edit((n) => ({ entrypoint: `python ${n}.py` })),
  loseCluster: (run) => run.cluster && run.store.delete(run.cluster),
  loseSubmitter: (run) => run.submitter && run.store.delete(run.submitter),
  dashboard(run, n) {
    if (run.head) run.ray.intercept = n < 2 ? () => ({ status: [200, 503][n], body: 'garbage' }) : undefined;
  },
  wait: ({ sim }, n) => (sim.now += n * 15 * SECOND),
};

/** A head that is lost before Muster has seen the job there leaves no trace of it, so only that may be submitted again. */
function submissionCheck(run) {
  const [heads, recorded] = [new Set(), new Set()];
  return () => {
    const { jobId, jobStatus } = run.status;
    const isNewRun = Boolean(run.head) && run.ray.jobs.has(jobId) && !heads.has(run.ray);
    expect(isNewRun && recorded.has(jobId), `${jobId} ran again`).toBe(false);
    if (isNewRun) heads.add(run.ray);
    if (jobStatus) recorded.add(jobId);
  };
}

test.for(['HTTPMode', 'K8sJobMode', 'SidecarMode'])(
  'in %s an attempt has one cluster and is submitted once, and the job ends for good, whatever happens',
  (submissionMode) => {
    const shape = fc.record({ backoffLimit: fc.nat(2), workers: fc.nat(2) });
    const property = fc.asyncProperty(
      shape,
      storiesOf(MISHAPS, 16),
      async ({ backoffLimit, workers }, story) => {
        const rayClusterSpec = jobClusterSpec({ workers });
        const run = await simulatedJob({
          submissionMode,
          backoffLimit,
          rayClusterSpec,
          shutdownAfterJobFinishes: true,
        });
        run.submitted = new Set();
        const expectSubmittedOnce = submissionCheck(run);
        expectSubmittedOnce();
        const check = () => {
          expectSubmittedOnce();
          expectOneHeadEach(run.sim);
          expect(run.store.list(rayClusters).length).toBeLessThanOrEqual(1);
        };
        tell(story, MISHAPS, run, check);

        run.edit({ suspend: false });
        for (let minutes = 0; minutes < 30 && !isOver(run); minutes++) {
          MISHAPS.dashboard(run, 4);
          submit(run);
          check();
          end(run, 'SUCCEEDED');
          // Its submitter gives up on a job that Ray has lost.
          if (run.submitter && minutes % 5 === 4) endSubmitter(run, true);
          run.sim.settle();
          run.sim.advance(MINUTE);
        }
        run.sim.advance(10 * MINUTE);

        const { phases, status } = run;
        expect(phases.findIndex((phase) => isOver({ phase }))).toBe(phases.length - 1);
        expect(status.failed ?? 0).toBeLessThanOrEqual(backoffLimit + 1);
        expect(run.store.list(rayClusters)).toEqual([]);
        expectQuiet(run.sim);
      },
    );
    return expectAlways(property, 25);
  },
);
