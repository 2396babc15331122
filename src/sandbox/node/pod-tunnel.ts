import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import { loopbackOf } from '../addresses.ts';

const SOCKET = 'pods.sock';

/**
 * Without a network namespace, the API server would dial pod, node and Service addresses on the user's real
 * network. This egress proxy takes those connections instead, and refuses them or, with `answerOnLoopback`,
 * hands the ones for simulated pods to whatever listens at the pod's loopback address.
 */
export async function openPodTunnel(dir: string, answerOnLoopback: boolean) {
  const clients = new Set<Duplex>();
  const server = createServer().on('connect', (request, client) => {
    clients.add(client);
    client.on('close', () => clients.delete(client)).on('error', () => {});
    const refuse = (why: string) => client.end(`HTTP/1.1 502 ${why}\r\nContent-Length: 0\r\n\r\n`);

    const [address = '', port = ''] = (request.url ?? '').split(':');
    const host = answerOnLoopback ? loopbackOf(address) : undefined;
    if (!host || !(Number(port) < 65536)) return void refuse('Pods are only simulated in this sandbox');
    const refused = () => refuse('Connection refused');
    const pod = connect(Number(port), host).once('error', refused);
    pod.once('connect', () => {
      pod.off('error', refused);
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(client, pod, client, () => {});
    });
  });

  // A socket's path may be only 107 bytes long, which the folder's own could exceed.
  const folder = openSync(dir, 'r');
  await once(server.listen(`/proc/self/fd/${folder}/${SOCKET}`), 'listening');
  const configFile = join(dir, 'egress.json');
  const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: SOCKET } } };
  await writeFile(
    configFile,
    JSON.stringify({
      apiVersion: 'apiserver.k8s.io/v1beta1',
      kind: 'EgressSelectorConfiguration',
      egressSelections: [{ name: 'cluster', connection }],
    }),
  );
  return {
    configFile,
    close() {
      server.close(() => closeSync(folder));
      for (const client of clients) client.destroy();
    },
  };
}
