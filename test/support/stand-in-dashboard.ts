// A stand-in for the Jobs API of Ray's dashboard, for faults and scale. It runs nothing: a test says how each job ends.
// The replies have the shape of Ray 2.54's, against which test/e2e/ray-job.test.ts checks them.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { loopbackOf } from '../../src/sandbox/addresses.ts';

const MESSAGES = {
  PENDING: 'Job has not started yet.',
  RUNNING: 'Job is currently running.',
  SUCCEEDED: 'Job finished successfully.',
  FAILED: 'Job entrypoint command failed with exit code 1',
  STOPPED: 'Job was intentionally stopped.',
};

const json = (value) => ({ status: 200, body: JSON.stringify(value) });

/** One head's dashboard. Use `reply` as a Simulation's, or `listen` beside a simulated pod. */
export class StandInDashboard {
  jobs = new Map();
  /** Every request, as `{ method, path, body, headers }`. */
  requests = [];
  /** Asked before the Jobs API. It may give `{ status, body }`, `'hang'` or nothing, or throw to drop the connection. */
  intercept;
  #now;

  constructor(now = () => Date.now()) {
    this.#now = now;
  }

  get submissions() {
    return this.requests.filter(({ path }) => path === '/api/jobs/').map(({ body }) => body);
  }

  /** Adds a job, as a submitter would, or changes its status. */
  setJob(id, status, message = MESSAGES[status]) {
    const { start_time = this.#now() } = this.jobs.get(id) ?? {};
    const end_time = status === 'PENDING' || status === 'RUNNING' ? null : this.#now();
    this.jobs.set(id, { type: 'SUBMISSION', submission_id: id, status, message, start_time, end_time });
  }

  /** Undefined for a request that hangs. */
  reply({ method = 'GET', path, body, headers }) {
    const request = { method, path, body, headers };
    this.requests.push(request);
    const intercepted = this.intercept?.(request);
    if (intercepted) return intercepted === 'hang' ? undefined : intercepted;
    if (method === 'POST' && path === '/api/jobs/') return this.#submit(body.submission_id);

    const [, encoded, stop] = /^\/api\/jobs\/([^/]+)(\/stop)?$/.exec(path) ?? [];
    if (!encoded) return { status: 404, body: '404: Not Found' };
    const id = decodeURIComponent(encoded);
    const job = this.jobs.get(id);
    if (!job) return { status: 404, body: `Job ${id} does not exist` };
    if (!stop) return json(job);
    const stopped = job.end_time === null;
    if (stopped) this.setJob(id, 'STOPPED');
    return json({ stopped });
  }

  /** Answers for a simulated pod that has an address, until the test ends. */
  async listen(pod, port = 8265) {
    const address = loopbackOf(pod.status.podIP);
    if (!address) throw new Error(`${pod.metadata.name} is not a running simulated pod`);
    const server = createServer(async (request, response) => {
      try {
        const sent = await text(request);
        const { method, url: path, headers } = request;
        const reply = this.reply({ method, path, headers, body: sent ? JSON.parse(sent) : undefined });
        if (reply) response.writeHead(reply.status).end(reply.body);
      } catch {
        response.destroy();
      }
    });
    await once(server.listen(port, address), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return this;
  }

  #submit(id) {
    if (this.jobs.has(id)) {
      const error = `ValueError: Job with submission_id ${id} already exists. Please use a different submission_id.`;
      return { status: 500, body: `Traceback (most recent call last):\n${error}\n.` };
    }
    this.setJob(id, 'RUNNING');
    return json({ job_id: id, submission_id: id });
  }
}

/** Gives each head pod of a Simulation its own dashboard, so that a new head knows no job. Returns `pod => dashboard`. */
export function standInDashboards(simulation) {
  const byPod = new Map();
  const dashboardOf = ({ metadata: { uid } }) => {
    if (!byPod.has(uid)) byPod.set(uid, new StandInDashboard(() => simulation.now));
    return byPod.get(uid);
  };
  simulation.assume.reply = (request) => dashboardOf(request.endpoint.pod).reply(request);
  return dashboardOf;
}
