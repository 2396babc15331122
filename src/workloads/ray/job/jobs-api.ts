// Ray's Jobs API: the body of a submission, and the probe and calls for the engine to carry out.
import * as z from 'zod';
import { isObject, type JsonObject, parseJson } from '../../../lib/json.ts';
import { SECOND, timestamp } from '../../../lib/time.ts';
import { type Call, call } from '../../../plan/actions.ts';
import { type Endpoint, isOk, type Probe, type Reply } from '../../../plan/probe.ts';
import { readYamlField } from '../fields.ts';
import { describeError, withoutMiddle } from '../replies.ts';
import type { RayJobSpec } from './api.ts';

/** A field that holds an object as text. Both are missing for one that is blank. */
interface ParsedField {
  value?: JsonObject;
  error?: string;
}

export function readRuntimeEnv(text = ''): ParsedField {
  const { value, error } = readYamlField(text);
  if (error !== undefined) return { error };
  if (value === null) return {};
  return isObject(value) ? { value } : { error: 'must be a YAML mapping, such as "pip: [numpy]"' };
}

export function readResources(text = ''): ParsedField {
  if (text.trim() === '') return {};
  const error = 'must be a JSON object of numbers, such as {"TPU": 1}';
  const value = parseJson(text);
  const valid = isObject(value) && Object.values(value).every((amount) => typeof amount === 'number');
  return valid ? { value } : { error };
}

const unlessEmpty = <T extends object>(map?: T) => (map && Object.keys(map).length > 0 ? map : undefined);
const ifPositive = (amount = 0) => (amount > 0 ? amount : undefined);

/** The body of a submission. Its keys are also the keywords of `submit_job` in Ray's Python client. */
export function submitRequest(spec: RayJobSpec, jobId: string) {
  return {
    entrypoint: spec.entrypoint?.trim() ?? '',
    submission_id: jobId,
    runtime_env: unlessEmpty(readRuntimeEnv(spec.runtimeEnvYAML).value),
    metadata: unlessEmpty(spec.metadata),
    entrypoint_num_cpus: ifPositive(spec.entrypointNumCpus),
    entrypoint_num_gpus: ifPositive(spec.entrypointNumGpus),
    entrypoint_resources: unlessEmpty(readResources(spec.entrypointResources).value),
  };
}

export type SubmitRequest = ReturnType<typeof submitRequest>;

/** What Ray reports of a job, as the fields of the status that hold it. */
export interface JobInfo {
  jobStatus: string;
  message: string | undefined;
  rayJobInfo: { startTime?: string; endTime?: string };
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
  status: z.enum(['PENDING', 'RUNNING', 'STOPPED', 'SUCCEEDED', 'FAILED']),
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
  const rayJobInfo = { startTime: data.start_time, endTime: data.end_time };
  return { jobStatus: data.status, message, rayJobInfo };
}

const pathOf = (jobId: string) => `/api/jobs/${encodeURIComponent(jobId)}`;

/** Answers from before a change of `epoch` are discarded. */
export function jobProbe(endpoint: Endpoint, jobId: string, epoch: string): Probe<JobInfo | 'unknown'> {
  const assumed = { jobStatus: 'RUNNING', message: undefined, rayJobInfo: {} };
  return { endpoint, path: pathOf(jobId), every: SECOND, epoch, read: readJob, assumed };
}

export function submitJob(endpoint: Endpoint, body: SubmitRequest): Call {
  const isDuplicate = (reply: Reply) => reply.body.includes('use a different submission_id');
  const whyFailed = (reply: Reply) => (isOk(reply) || isDuplicate(reply) ? undefined : describeError(reply));
  return call({ purpose: 'submit the job', endpoint, method: 'POST', path: '/api/jobs/', body, whyFailed });
}

export function stopJob(endpoint: Endpoint, jobId: string): Call {
  const path = `${pathOf(jobId)}/stop`;
  const whyFailed = (reply: Reply) => (isOk(reply) || isUnknownJob(reply) ? undefined : describeError(reply));
  return call({ purpose: 'stop the job', endpoint, method: 'POST', path, whyFailed, bestEffort: true });
}
