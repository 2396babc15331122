// Asks Ray whether anything uses the cluster. Whatever cannot be understood throws, so it is never taken for idleness.
import * as z from 'zod';
import type { Reason } from '../../../api/conditions.ts';
import { parseJson } from '../../../lib/json.ts';
import { SECOND } from '../../../lib/time.ts';
import type { Reply } from '../../../plan/probe.ts';
import { describeError } from '../replies.ts';

export interface Activity {
  /** What uses the cluster, if anything. */
  busy?: Reason;
  /** When something last did, in milliseconds. */
  lastAt?: number;
}

const LATEST = Date.UTC(9999, 0);

function parse<S extends z.ZodType>(reply: Reply, schema: S, what: string): z.output<S> {
  if (reply.status !== 200) throw new Error(describeError(reply));
  const result = schema.safeParse(parseJson(reply.body));
  if (!result.success) throw new Error(`Ray's answer does not describe ${what}`);
  return result.data;
}

const latest = (times: readonly number[]) => times.reduce((a, b) => Math.max(a, b), 0);

const component = z.object({
  is_active: z.enum(['ACTIVE', 'INACTIVE', 'ERROR']),
  last_activity_at: z
    .number()
    .max(LATEST / SECOND)
    .nullish(),
});
/** Beside the drivers, it lists whatever the head's RAY_CLUSTER_ACTIVITY_HOOK reports. */
const components = z.object({ driver: component }).catchall(component);

function readDrivers(reply: Reply): Activity {
  const all = Object.entries(parse(reply, components, 'activity'));
  const thatIs = (state: string) => all.find(([, { is_active }]) => is_active === state)?.[0];
  const [active, failed] = [thatIs('ACTIVE'), thatIs('ERROR')];
  if (active === 'driver') return { busy: { reason: 'DriverConnected', message: 'A driver is connected' } };
  if (active !== undefined)
    return { busy: { reason: 'HookActive', message: "The head's activity hook reports activity" } };
  if (failed !== undefined) throw new Error('Ray could not tell its activity');
  return { lastAt: latest(all.map(([, each]) => (each.last_activity_at ?? 0) * SECOND)) };
}

const jobs = z.array(
  z.object({
    submission_id: z.string().nullish(),
    status: z.string(),
    end_time: z.number().max(LATEST).nullish(),
  }),
);
const ENDED = new Set(['SUCCEEDED', 'FAILED', 'STOPPED']);

/** A job has no driver while it waits for resources or installs packages, and none at all unless it calls `ray.init`. */
function readJobs(reply: Reply): Activity {
  const submitted = parse(reply, jobs, 'jobs').filter((job) => job.submission_id);
  if (submitted.some(({ status }) => !ENDED.has(status)))
    return { busy: { reason: 'JobNotFinished', message: 'A submitted job has not ended' } };
  return { lastAt: latest(submitted.map((job) => job.end_time ?? 0)) };
}

const serve = z.object({ applications: z.record(z.string(), z.unknown()) });

function readServe(reply: Reply): Activity {
  if (reply.status === 501 && reply.body.includes('Serve dependencies are not installed')) return {};
  if (Object.keys(parse(reply, serve, 'Serve applications').applications).length === 0) return {};
  return { busy: { reason: 'ServeApplications', message: 'Serve has applications' } };
}

/** The cheapest first, since a later one is asked only while the earlier find nothing. */
export const ACTIVITY_QUERIES = [
  { path: '/api/component_activities', read: readDrivers },
  { path: '/api/jobs/', read: readJobs },
  { path: '/api/serve/applications/', read: readServe },
];
