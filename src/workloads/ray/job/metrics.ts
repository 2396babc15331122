import { annotationOf } from '../../../api/objects.ts';
import { parseTimestamp, SECOND } from '../../../lib/time.ts';
import type { Gauge } from '../../../plan/controller.ts';
import { rayGauge } from '../metrics.ts';
import type { RayJob } from './api.ts';
import { RETRIED } from './names.ts';

const REMEMBERED_ATTEMPTS = 20;

function retriedAttempts(job: RayJob) {
  return [...(annotationOf(job, RETRIED) ?? '').matchAll(/(\d+)=(\d+)/g)]
    .slice(-REMEMBERED_ATTEMPTS)
    .map((match) => ({ phase: 'Retrying', retries: Number(match[1]), seconds: Number(match[2]) }));
}

/** The annotation's value once the present attempt is added, which may be done twice after a crash. */
export function withRetriedAttempt(job: RayJob, now: number): string {
  const { failed: retries = 0, startTime } = job.status ?? {};
  const seconds = Math.max(Math.floor((now - (parseTimestamp(startTime) ?? now)) / SECOND), 0);
  return [...retriedAttempts(job).filter((earlier) => earlier.retries < retries), { retries, seconds }]
    .map((attempt) => `${attempt.retries}=${attempt.seconds}`)
    .join(',');
}

function endedAttempts(job: RayJob) {
  const { startTime, endTime, failed = 0, jobDeploymentStatus: phase = '' } = job.status ?? {};
  const [start, end] = [parseTimestamp(startTime), parseTimestamp(endTime)];
  if (start === undefined || end === undefined) return retriedAttempts(job);
  const retries = phase === 'Failed' ? Math.max(failed - 1, 0) : failed;
  return [...retriedAttempts(job), { phase, retries, seconds: (end - start) / SECOND }];
}

export const rayJobGauges: readonly Gauge<RayJob>[] = [
  rayGauge('kuberay_job_info', 'One series for each RayJob.'),
  rayGauge(
    'kuberay_job_deployment_status',
    'The phase that a RayJob is in.',
    ['deployment_status'],
    (job) => [{ labels: { deployment_status: job.status?.jobDeploymentStatus ?? '' } }],
  ),
  rayGauge(
    'kuberay_job_execution_duration_seconds',
    "How long each attempt that has ended took, its cluster's start included.",
    ['job_deployment_status', 'retry_count'],
    (job) =>
      endedAttempts(job).map(({ phase, retries, seconds }) => ({
        labels: { job_deployment_status: phase, retry_count: String(retries) },
        value: seconds,
      })),
  ),
];
