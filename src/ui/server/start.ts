import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { packageFile } from '../../sandbox/paths.ts';
import type { Settings } from '../api.ts';
import { Dashboards } from './dashboards.ts';
import { onlyLoopbackNames, onlyOwnPage, pageHeaders } from './guard.ts';
import { LiveCluster, type Source } from './live.ts';
import { replyWithFailure } from './replies.ts';
import { apiRoutes } from './routes.ts';

/** The same for everybody, so that one user's address works for another. */
const USUAL_PORT = 8677;

export interface RunningUi {
  /** With the token, which is in the fragment so that no request carries it in its address. */
  link: string;
  /** Rejects if following the cluster ends in a fault of Muster's own. */
  stopped: Promise<void>;
  stop(): Promise<void>;
}

function pageFiles(): (name: string) => Response | undefined {
  const folder = packageFile('dist/ui');
  if (!existsSync(folder))
    throw new UserError('this copy of Muster has no web page; run npm run build in a checkout');
  const files = new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
  return (name) =>
    files.has(name)
      ? new Response(files.get(name), { headers: { 'content-type': getMimeType(name) ?? '' } })
      : undefined;
}

async function listen(server: Server, port: number | undefined): Promise<number> {
  try {
    await once(server.listen(port ?? USUAL_PORT, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (port === undefined) return listen(server, 0);
    throw new UserError(`--port: ${messageOf(error)}; choose another, or 0 for any`);
  }
}

export async function startUi(source: Source, options: Settings & { port?: number }): Promise<RunningUi> {
  const token = randomBytes(24).toString('base64url');
  const file = pageFiles();
  const live = new LiveCluster(source);
  const dashboards = new Dashboards(live);
  const app = new Hono()
    .onError(replyWithFailure)
    .use(pageHeaders, onlyLoopbackNames, async ({ header }, next) => {
      await next();
      header('cache-control', 'no-store');
    })
    .use('/api/*', onlyOwnPage(token))
    .route('/api', apiRoutes(live, dashboards, options))
    .get('/assets/:name', (context) => file(context.req.param('name')) ?? context.notFound())
    .get('*', (context) => file('index.html') ?? context.notFound());

  const answer = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void answer(request, response));
  const port = await listen(server, options.port);
  const stopping = new AbortController();
  const stopped = live.follow(stopping.signal);
  return {
    link: `http://127.0.0.1:${port}/#token=${token}`,
    stopped,
    async stop() {
      stopping.abort();
      server.close().closeAllConnections();
      await Promise.all([once(server, 'close'), dashboards.closeAll()]);
    },
  };
}
