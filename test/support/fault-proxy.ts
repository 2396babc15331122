// Stands between an operator and the real API server, on loopback, and misbehaves on request.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { inject, onTestFinished } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import { writeKubeconfig } from './files.ts';

/**
 * `fault(request)` may return `{ status, headers }` to answer in the server's place, or `'lose-answer'` to let the
 * request through and hang up. `holdWatches(plural)` keeps that kind's events back until its result is called.
 */
export async function faultProxy() {
  const upstream = connect({ kubeconfig: inject('operatorKubeconfig') });
  const watches = new Set();
  const held = new Set();
  const proxy = {
    requests: [],
    /** Requests that the API server has yet to answer. */
    inFlight: 0,
    fault: (_request) => undefined,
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
      for (const { stream, response } of watches) {
        stream.unpipe(response);
        response.end(last);
      }
      watches.clear();
    },
  };

  async function relay(incoming, response) {
    const request = {
      method: incoming.method,
      path: incoming.url,
      body: (await text(incoming)) || undefined,
    };
    proxy.requests.push(request);
    const fault = proxy.fault(request);
    if (fault?.status)
      return response
        .writeHead(fault.status, fault.headers)
        .end(JSON.stringify({ kind: 'Status', message: 'injected' }));
    const headers = { 'content-type': incoming.headers['content-type'] ?? 'application/json' };
    proxy.inFlight++;
    const stream = await upstream.transport
      .open({ ...request, headers, once: true, timeout: 600_000 })
      .finally(() => proxy.inFlight--);
    stream.on('error', () => response.destroy());
    response.on('close', () => stream.destroy());
    if (fault === 'lose-answer') return response.destroy();
    response.writeHead(stream.statusCode, { 'content-type': 'application/json' }).flushHeaders();
    const plural = /(\w+)\?watch=true/.exec(request.path)?.[1];
    if (plural) {
      const watch = { plural, stream, response };
      watches.add(watch);
      response.on('close', () => watches.delete(watch));
    }
    return held.has(plural) ? undefined : stream.pipe(response);
  }

  const server = createServer(
    (incoming, response) => void relay(incoming, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    upstream.close();
  });
  proxy.kubeconfig = writeKubeconfig({ server: `http://127.0.0.1:${server.address().port}` });
  return proxy;
}
