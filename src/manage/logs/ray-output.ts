// A RayJob without a submitter logs its output in no pod, so Ray is asked for it.
import { isOfKind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import type { OwnerGraph } from '../../inspect/owner-graph.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { readReply } from '../../kube/http.ts';
import { parseJson, valueAt } from '../../lib/json.ts';
import { modeNamed, type RayJob, rayJobs } from '../../workloads/ray/job/api.ts';
import { dashboardOf, RayHeads } from '../ray-head.ts';
import { ownLineFilter } from './submitter-lines.ts';

const MAX_BYTES = 256 * 2 ** 20;

export function hasNoSubmitter(workload: KubeObject): workload is RayJob {
  const mode = isOfKind(rayJobs, workload) && modeNamed(workload.spec?.submissionMode);
  return mode === 'HTTPMode' || mode === 'InteractiveMode';
}

export class RayOutput {
  readonly #heads: RayHeads;
  /** By head and job, since a retry starts a new log. */
  readonly #linesGiven = new Map<string, number>();

  constructor(client: Client) {
    this.#heads = new RayHeads(client);
  }

  /** The lines that are new, or undefined if no Ray has the job. A line without its newline waits for the `last` call. */
  async next(job: RayJob, graph: OwnerGraph, how: { tail?: number; isLast: boolean; signal: AbortSignal }) {
    const [endpoint, { jobId, jobStatus } = {}] = [dashboardOf(job, graph), job.status];
    if (!endpoint || !jobId || !jobStatus) return undefined;
    const path = `/api/jobs/${encodeURIComponent(jobId)}/logs`;
    const { status, body } = await readReply(
      await this.#heads.open(endpoint, { path, signal: how.signal }),
      MAX_BYTES,
    );
    if (status === 404) return undefined;
    const text = valueAt(parseJson(body), ['logs']);
    if (status !== 200 || typeof text !== 'string') throw new ApiError(status, body);
    const lines = text.split('\n');
    if (!how.isLast || lines.at(-1) === '') lines.pop();
    const all = lines.filter(ownLineFilter(job));
    const key = `${endpoint.pod.metadata.uid}/${jobId}`;
    const from = this.#linesGiven.get(key) ?? Math.max(all.length - (how.tail ?? Infinity), 0);
    this.#linesGiven.set(key, Math.max(all.length, from));
    return { pod: endpoint.pod, lines: all.slice(from) };
  }
}
