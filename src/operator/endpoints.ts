import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';
import { messageOf, UserError } from '../lib/user-error.ts';

export type Routes = Record<string, () => Promise<{ status: number; body: string; type?: string }>>;

export function healthRoutes(isReady: () => boolean): Routes {
  const answer = (ok: boolean) =>
    Promise.resolve(ok ? { status: 200, body: 'ok' } : { status: 503, body: 'not ready' });
  return { '/healthz': () => answer(true), '/readyz': () => answer(isReady()) };
}

export function metricsRoutes(registry: Registry): Routes {
  return {
    '/metrics': async () => ({ status: 200, body: await registry.metrics(), type: registry.contentType }),
  };
}

/** Reads an address as Go writes them: `:8080`, `127.0.0.1:8080` or `[::1]:8080`. `0` means none. */
export function parseBindAddress(flag: string, address: string): { host?: string; port: number } | undefined {
  if (address === '0' || address === '') return undefined;
  const [, bracketed, host, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(address) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new UserError(`${flag}: "${address}" is not host:port, :port or 0`);
  return { port: Number(port), host: bracketed ?? (host || undefined) };
}

export async function serve(flag: string, address: string, routes: Routes): Promise<Server | undefined> {
  const listen = parseBindAddress(flag, address);
  if (!listen) return undefined;

  const server = createServer((request, response) => {
    const route =
      routes[request.url?.split('?')[0] ?? ''] ??
      (() => Promise.resolve({ status: 404, body: 'not found', type: undefined }));
    route().then(
      ({ status, body, type = 'text/plain' }) =>
        response.writeHead(status, { 'content-type': type }).end(body),
      (error: unknown) => response.writeHead(500).end(messageOf(error)),
    );
  });
  try {
    await once(server.listen(listen), 'listening');
  } catch (error) {
    throw new UserError(`${flag}: ${messageOf(error)}; choose another address, or 0 for none`);
  }
  return server;
}
