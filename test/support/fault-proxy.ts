// Stands between an operator and the real API server, on loopback, and misbehaves on request.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:http2';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { inject, onTestFinished } from 'vitest';
import { linesOf } from '../../src/kube/http.ts';
import { writeKubeconfig } from './files.ts';

/** The last line of a watch whose version is too old. */
export const EXPIRED = `${JSON.stringify({ type: 'ERROR', object: { kind: 'Status', code: 410, message: 'too old' } })}\n`;

/**
 * The API server as the operator's user, on one connection. With one for each watch, as the operator has, TLS
 * handshakes would be much of what a test that keeps restarting operators costs.
 */
function apiServer() {
  const { clusters, users } = JSON.parse(readFileSync(inject('operatorKubeconfig'), 'utf8'));
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const tls = {
    ca: atob(cluster['certificate-authority-data']),
    cert: atob(user['client-certificate-data']),
    key: atob(user['client-key-data']),
  };
  let session;
  return {
    send({ method, path, body }, type = 'application/json') {
      if (!session || session.closed || session.destroyed)
        session = connect(cluster.server, tls).on('error', () => {});
      const headers = { ':method': method, ':path': path, 'content-type': type, 'impersonate-user': user.as };
      const stream = session.request(headers, { endStream: body === undefined });
      if (body !== undefined) stream.end(body);
      return new Promise((resolve, reject) => {
        stream.on('response', (answer) => resolve({ stream, status: answer[':status'] }));
        stream.on('error', reject).on('close', reject);
      });
    },
    close: () => session?.destroy(),
  };
}

/**
 * `fault(request)` may take its time, and return `{ status, headers }` to answer in the server's place, `'lose-answer'`
 * to let the request through and hang up, or `'drop'` to hang up at once. A request that the server answered gets its
 * `status`. `tamper(lines, watch)` may delay a watch's events, and return other text to send in their place.
 * `holdWatches(plural)` keeps that kind's events back until its result is called.
 */
export async function faultProxy({ user = {} } = {}) {
  const upstream = apiServer();
  const watches = new Set();
  const held = new Set();
  const proxy = {
    requests: [],
    /** Requests that the API server has yet to answer. */
    inFlight: 0,
    fault: (_request): unknown => undefined,
    tamper: (_lines, _watch): unknown => undefined,
    kubeconfig: '',
    count: (method, pattern) =>
      proxy.requests.filter((each) => each.method === method && pattern.test(each.path)).length,
    holdWatches(plural) {
      held.add(plural);
      for (const watch of watches) if (watch.plural === plural) watch.stream.unpipe(watch.response);
      return () => {
        held.delete(plural);
        for (const watch of watches) if (watch.plural === plural) watch.stream.pipe(watch.response);
      };
    },
    /** Ends every watch with these bytes. */
    endWatches(last) {
      for (const watch of watches) watch.end(last);
    },
    /** Drops every connection, with whatever was sent on it and not yet read. */
    hangUp: () => server.closeAllConnections(),
    close() {
      server.close().closeAllConnections();
      upstream.close();
    },
  };

  function relayWatch(plural, events, response) {
    async function* tampered() {
      for await (const lines of linesOf(events.setEncoding('utf8'))) {
        if (lines.length > 0) yield (await proxy.tamper(lines, watch)) ?? `${lines.join('\n')}\n`;
      }
    }
    const stream = Readable.from(tampered()).on('error', () => response.destroy());
    const watch = {
      plural,
      stream,
      response,
      /** Sends nothing more, and does not hang up either. */
      silence() {
        stream.unpipe(response);
        watches.delete(watch);
      },
      end(last) {
        watch.silence();
        response.end(last);
      },
    };
    watches.add(watch);
    response.on('close', () => watches.delete(watch));
    if (!held.has(plural)) stream.pipe(response);
  }

  async function relay(incoming, response) {
    const { method, url: path, headers } = incoming;
    const body = (await text(incoming)) || undefined;
    const request = { method, path, body, authorization: headers.authorization, status: undefined };
    proxy.requests.push(request);
    const fault = await proxy.fault(request);
    if (fault === 'drop') return response.destroy();
    if (fault?.status)
      return response
        .writeHead(fault.status, fault.headers)
        .end(JSON.stringify({ kind: 'Status', message: 'injected' }));
    proxy.inFlight++;
    const { stream, status } = await upstream
      .send(request, headers['content-type'])
      .finally(() => proxy.inFlight--);
    request.status = status;
    stream.on('error', () => response.destroy());
    if (response.destroyed) return stream.destroy();
    response.on('close', () => stream.destroy());
    if (fault === 'lose-answer') return response.destroy();
    response.writeHead(status, { 'content-type': 'application/json' }).flushHeaders();
    const plural = /(\w+)\?watch=true/.exec(request.path)?.[1];
    return plural && status === 200 ? relayWatch(plural, stream, response) : stream.pipe(response);
  }

  const server = createServer(
    (incoming, response) => void relay(incoming, response).catch(() => response.destroy()),
  );
  // A connection that the proxy closed for being idle would be a fault that no test asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close());
  proxy.kubeconfig = writeKubeconfig({ server: `http://127.0.0.1:${server.address().port}` }, user);
  return proxy;
}
