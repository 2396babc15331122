// The simulated sandbox, and a way for tests, which run in another process, to restart its API server.
import { createServer } from 'node:http';
import { listenOnLoopback } from '../../src/sandbox/addresses.ts';
import { provideSandbox } from '../support/sandbox-project.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** A request to it is answered once the API server has been killed, and is ready again. */
    restartUrl: string;
  }
}

const options = {
  simulate: 1,
  podsAnswerOnLoopback: true,
  // Its 429s would be faults that no plan asked for, and it costs processor time.
  apiServerFlags: [
    '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
    '--enable-priority-and-fairness=false',
    '--max-requests-inflight=0',
    '--max-mutating-requests-inflight=0',
  ],
};

export default function setup(project) {
  return provideSandbox(project, options, async (sandbox) => {
    const server = createServer((_, response) => {
      sandbox.restartApiServer().then(
        () => response.end(),
        (error) => response.writeHead(500).end(error.message),
      );
    });
    project.provide('restartUrl', `http://127.0.0.1:${await listenOnLoopback(server.unref())}`);
  });
}
