import { createServer } from 'node:net';
import { listenOnLoopback } from './addresses.ts';
import { flags, type SandboxContext } from './daemons.ts';
import { musterCommand } from './paths.ts';

export async function freeAddress(): Promise<string> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  server.close();
  return `127.0.0.1:${port}`;
}

/** Runs `muster run` on the host, from where its metrics can be read, and returns once it is ready. */
export async function startOperator({ credentials, daemons }: SandboxContext, extraFlags: readonly string[]) {
  const health = await freeAddress();
  const settings = flags({
    kubeconfig: await credentials.kubeconfig('muster'),
    'enable-leader-election': false,
    'metrics-addr': await freeAddress(),
    'health-probe-bind-address': health,
  });
  daemons.start('operator', musterCommand('run', ...settings, ...extraFlags));
  await daemons.waitFor('the operator', async () => (await fetch(`http://${health}/readyz`)).ok);
}
