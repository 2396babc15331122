// Ray's Jobs API, as questions and calls for the engine to carry out.
import * as z from 'zod';
import { SECOND, timestamp } from '../../../lib/time.ts';
import { type Call, call } from '../../../plan/actions.ts';
import type { Endpoint, Probe, Reply } from '../../../plan/probe.ts';
import { describeError, withoutMiddle } from '../replies.ts';
import { JOB_STATUSES, type JobStatus } from './api.ts';
import type { SubmitRequest } from './request.ts';

export interface JobInfo {
  status: JobStatus;
  message?: string;
  startTime?: string;
  endTime?: string;
}

/** Ray appends the end of a failed job's log, and the error is usually last. */
const MESSAGE_HEAD = 1000;
const MESSAGE_TAIL = 20_000;

const time = z
  .number()
  .max(Date.UTC(9999, 0))
  .nullish()
  .transform((milliseconds) => (milliseconds ? timestamp(milliseconds) : undefined));
const jobReply = z.object({
  status: z.enum(JOB_STATUSES),
  message: z.string().nullish(),
  start_time: time,
  end_time: time,
});

/** The API server's proxy also answers 404, for a pod that is gone, which says nothing of the job. */
function isUnknownJob({ status, body }: Reply): boolean {
  return status === 404 && !/"kind":\s*"Status"/.test(body);
}

function readJob(reply: Reply): JobInfo | 'unknown' {
  if (isUnknownJob(reply)) return 'unknown';
  if (reply.status !== 200) throw new Error(describeError(reply));
  const { data } = jobReply.safeParse(JSON.parse(reply.body));
  if (!data) throw new Error("Ray's answer does not describe a job");
  const message = data.message ? withoutMiddle(data.message, MESSAGE_HEAD, MESSAGE_TAIL) : undefined;
  return { status: data.status, message, startTime: data.start_time, endTime: data.end_time };
}

const pathOf = (jobId: string) => `/api/jobs/${encodeURIComponent(jobId)}`;

export function jobProbe(endpoint: Endpoint, jobId: string, epoch: string): Probe<JobInfo | 'unknown'> {
  return {
    endpoint,
    path: pathOf(jobId),
    every: SECOND,
    epoch,
    read: readJob,
    assumed: { status: 'RUNNING' },
  };
}

const succeeded = ({ status }: Reply) => status >= 200 && status < 300;

export function submitJob(endpoint: Endpoint, request: SubmitRequest): Call {
  const isDuplicate = ({ body }: Reply) => body.includes('use a different submission_id');
  return call({
    purpose: 'submit the job',
    endpoint,
    method: 'POST',
    path: '/api/jobs/',
    body: request,
    whyFailed: (reply) => (succeeded(reply) || isDuplicate(reply) ? undefined : describeError(reply)),
  });
}

export function stopJob(endpoint: Endpoint, jobId: string): Call {
  return call({
    purpose: 'stop the job',
    endpoint,
    method: 'POST',
    path: `${pathOf(jobId)}/stop`,
    whyFailed: (reply) => (succeeded(reply) || isUnknownJob(reply) ? undefined : describeError(reply)),
    bestEffort: true,
  });
}
