// Connections through a proxy. The usual agent packages check the certificate of a server that has only an address
// against the wrong name, pass a proxy's refusal off as the server's answer, and end a quiet watch.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { unescape } from 'node:querystring';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import { SocksClient } from 'socks';
import { SECOND } from '../lib/time.ts';
import { hostOf, portOf } from './proxy.ts';

const HANDSHAKE_TIMEOUT = 30 * SECOND;

export interface Route {
  proxy: URL;
  server: URL;
  /** As in kubectl, an HTTPS proxy is trusted on the same terms as the server. */
  trust: Pick<tls.ConnectionOptions, 'secureContext' | 'rejectUnauthorized'>;
  closing: AbortSignal;
}

function authorization({ username, password }: URL): http.OutgoingHttpHeaders {
  if (!username && !password) return {};
  return {
    'proxy-authorization': `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`,
  };
}

function dial({ proxy, trust }: Route): net.Socket {
  const address = { host: hostOf(proxy), port: portOf(proxy) };
  if (proxy.protocol !== 'https:') return net.connect(address);
  return tls.connect({ ...address, ...trust, servername: net.isIP(address.host) ? '' : address.host });
}

async function askHttp(socket: net.Socket, { proxy, server }: Route): Promise<void> {
  const path = `${server.hostname}:${portOf(server)}`;
  const headers = { host: path, ...authorization(proxy) };
  const request = http.request({ method: 'CONNECT', path, headers, createConnection: () => socket });
  const [{ statusCode }] = (await once(request.end(), 'connect')) as [http.IncomingMessage];
  if (statusCode !== 200)
    throw new Error(`the proxy answered ${statusCode} ${http.STATUS_CODES[statusCode ?? 0] ?? ''}`);
}

/** The proxy resolves the server's name, which may exist only on its side. */
async function askSocks(socket: net.Socket, { proxy, server }: Route): Promise<void> {
  const user = { userId: unescape(proxy.username), password: unescape(proxy.password) };
  await SocksClient.createConnection({
    command: 'connect',
    existing_socket: socket,
    proxy: { type: 5, host: hostOf(proxy), port: portOf(proxy), ...user },
    destination: { host: hostOf(server), port: portOf(server) },
  });
}

async function openTunnel(route: Route): Promise<net.Socket> {
  const socket = dial(route).on('error', () => {});
  const giveUp = () => socket.destroy(new Error('the proxy did not answer'));
  const deadline = setTimeout(giveUp, HANDSHAKE_TIMEOUT);
  route.closing.addEventListener('abort', giveUp);
  try {
    await once(socket, 'connect');
    await (route.proxy.protocol.startsWith('socks') ? askSocks : askHttp)(socket, route);
    return socket.setNoDelay();
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(deadline);
    route.closing.removeEventListener('abort', giveUp);
  }
}

/** Makes the agent open each of its connections through the proxy. */
export function tunnel(agent: http.Agent, route: Route): void {
  const createConnection = (
    options: tls.ConnectionOptions,
    done: (error: unknown, socket?: Duplex) => void,
  ) =>
    void openTunnel(route)
      .then((socket) => (agent instanceof https.Agent ? tls.connect({ ...options, socket }) : socket))
      .then((socket) => done(null, socket), done);
  Object.assign(agent, { createConnection });
}
