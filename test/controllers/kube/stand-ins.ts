// Stand-ins, on loopback, for what lies between a user and a cluster: proxies, and a server with a chain of certificates.
import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import * as x509 from '@peculiar/x509';
import { onTestFinished } from 'vitest';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** With `hosts` it is a server's, and without them an authority's. */
async function certificate(name, issuer?, hosts?) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const names = hosts?.map((value) => ({ type: net.isIP(value) ? 'ip' : 'dns', value }));
  const made = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: ALGORITHM,
    extensions: [
      names ? new x509.SubjectAlternativeNameExtension(names) : new x509.BasicConstraintsExtension(true),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { name, keys, key, cert: `${made.toString('pem')}\n` };
}

export const root = await certificate('root');
export const intermediate = await certificate('intermediate', root);

async function identityFor(hosts) {
  const { cert, key } = await certificate('server', intermediate, hosts);
  return { cert: cert + intermediate.cert, key };
}

async function listen(server) {
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** A cluster that has the RayCluster CRD and no objects. Its certificate is for `host` alone. */
export async function standInApiServer(host = '127.0.0.1') {
  const requests = [];
  const answer = { resources: [{ name: 'rayclusters' }], items: [], metadata: { resourceVersion: '1' } };
  const server = https.createServer(await identityFor([host]), ({ headers }, response) => {
    requests.push(headers);
    response.end(JSON.stringify(answer));
  });
  const port = await listen(server);
  const cluster = { server: `https://${host}:${port}`, 'certificate-authority-data': btoa(root.cert) };
  return { port, cluster, requests };
}

/** Whatever it is `asked` for, and as whom, it connects to that server. A `refusal` is an HTTP status. */
export async function standInProxy(scheme, { port }, refusal?) {
  const asked = new Set();
  function join(socket, answer) {
    const onward = net.connect(port, '127.0.0.1', () => socket.write(answer));
    socket.pipe(onward.on('error', () => {})).pipe(socket);
  }

  function onConnect({ url, headers }, socket) {
    socket.on('error', () => {});
    asked.add(`${atob(headers['proxy-authorization']?.slice('Basic '.length) ?? '')}@${url}`);
    if (refusal) socket.end(`HTTP/1.1 ${refusal} No\r\n\r\n`);
    else join(socket, 'HTTP/1.1 200 OK\r\n\r\n');
  }

  /** RFC 1928, with the password of RFC 1929. */
  async function onSocks(socket) {
    const reply = async (...bytes) => (socket.write(Buffer.from(bytes)), (await once(socket, 'data'))[0]);
    await once(socket, 'data');
    const login = await reply(5, 2);
    const user = `${login.subarray(2, 2 + login[1])}:${login.subarray(3 + login[1])}`;
    const request = await reply(1, 0);
    const host = request[3] === 3 ? request.subarray(5, -2) : request.subarray(4, -2).join('.');
    asked.add(`${user}@${host}:${request.readUInt16BE(request.length - 2)}`);
    join(socket, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  }

  const servers = {
    http: () => http.createServer().on('connect', onConnect),
    https: async () => https.createServer(await identityFor(['127.0.0.1'])).on('connect', onConnect),
    socks5: () => net.createServer((socket) => void onSocks(socket).catch(() => {})),
  };
  return { url: `${scheme}://me:s3%40cret@127.0.0.1:${await listen(await servers[scheme]())}`, asked };
}
