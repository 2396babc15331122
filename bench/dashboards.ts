// Stand-ins for the Jobs API of many Ray dashboards. They run nothing: the scenario says when a job ends or hangs.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { pods } from '../src/api/core-kinds.ts';
import { listenOnLoopback, loopbackOf } from '../src/sandbox/addresses.ts';
import { DASHBOARD_PORT } from '../src/workloads/ray/cluster/spec.ts';
import type { Stage } from './stage.ts';

interface Job {
  submission_id: string;
  status: 'RUNNING' | 'SUCCEEDED';
  start_time: number;
  end_time?: number;
}

export class StandInDashboards {
  /** Requests about these jobs are never answered. */
  readonly hung = new Set<string>();
  readonly #jobs = new Map<string, Job>();

  /** Answers at each pod's address, and as an HTTP proxy for operators that call Services by name. Returns its URL. */
  async serve(stage: Stage): Promise<string> {
    const newServer = (): Server => {
      const server = createServer(
        (request, response) => void this.#answer(request, response).catch(stage.fail),
      );
      stage.onEnd(() => server.close().closeAllConnections());
      return server;
    };
    const addresses = new Set<string>();
    await stage.follow(pods, ({ status }) => {
      const address = loopbackOf(status?.podIP ?? '');
      if (!address || addresses.has(address)) return;
      addresses.add(address);
      once(newServer().listen(DASHBOARD_PORT, address), 'listening').catch(stage.fail);
    });
    return `http://127.0.0.1:${await listenOnLoopback(newServer())}`;
  }

  end(id: string): void {
    const job = this.#jobs.get(id);
    if (!job) throw new Error(`no job ${id} was submitted`);
    this.#jobs.set(id, { ...job, status: 'SUCCEEDED', end_time: Date.now() });
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method === 'POST') {
      const { submission_id } = (await json(request)) as Job;
      this.#jobs.set(submission_id, { submission_id, status: 'RUNNING', start_time: Date.now() });
      return void response.end(JSON.stringify({ job_id: submission_id, submission_id }));
    }
    const id = request.url?.split('/').at(-1) ?? '';
    if (this.hung.has(id)) return;
    const job = this.#jobs.get(id);
    response.writeHead(job ? 200 : 404).end(job ? JSON.stringify(job) : `Job ${id} does not exist`);
  }
}
