import type { Server } from 'node:net';
import { promisify } from 'node:util';
import type { SandboxContext } from './daemons.ts';

// A listening socket keeps its network namespace in whichever process holds it. So this program, inside the
// sandbox, accepts on the host's loopback and connects on the sandbox's.
const RELAY = `
  const { connect } = require('node:net');
  const { pipeline } = require('node:stream');
  process.on('message', ({ port }, server) =>
    server.on('connection', (client) => {
      const apiServer = connect({ port, host: '127.0.0.1', noDelay: true });
      pipeline(client.setNoDelay(), apiServer, client, () => {});
    }),
  );`;

/** Hands `server` to the relay, which forwards it to the API server. Nothing else reaches the sandbox's network. */
export async function relayToApiServer(
  { daemons, inNetwork, port }: SandboxContext,
  server: Server,
): Promise<void> {
  const relay = daemons.start('relay', [...inNetwork, process.execPath, '--eval', RELAY], { ipc: true });
  await promisify((sent: (error: Error | null) => void) => relay.send({ port }, server, sent))();
  server.close();
}
