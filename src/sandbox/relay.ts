import type { Server } from 'node:net';
import { promisify } from 'node:util';
import type { Site } from './site.ts';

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

/** Gives `server` away, to become the only door into the sandbox's network. It leads to the API server. */
export async function relayToApiServer({ daemons, inNetwork, port }: Site, server: Server): Promise<void> {
  const relay = daemons.start('relay', [...inNetwork, process.execPath, '--eval', RELAY], { ipc: true });
  await promisify((sent: (error: Error | null) => void) => relay.send({ port }, server, sent))();
  server.close();
}
