// The page's API. Only a POST changes anything.
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import * as z from 'zod';
import type { KubeObject } from '../../api/objects.ts';
import { controllerFor } from '../../inspect/planners.ts';
import { diagnose } from '../../inspect/why/diagnose.ts';
import { readLogs } from '../../manage/logs/read.ts';
import { aboutOf } from '../../plan/cause.ts';
import { NO_NAMESPACE, type Range, RANGES, type Settings, workloadPath } from '../api.ts';
import { act, forecast } from './actions.ts';
import type { Dashboards } from './dashboards.ts';
import { gpuReport, gpuSummary } from './gpus.ts';
import { workloadsByPath } from './items.ts';
import type { LiveCluster } from './live.ts';
import { reply, replyWithLines } from './replies.ts';
import { sendUpdates } from './updates.ts';
import { detailOf, eventsOf } from './workload.ts';

const WORKLOAD = '/workloads/:namespace/:kind/:name';
const QUOTED_LINES = 10;
const LOG_LINES = 1000;

const count = z.coerce.number().int().min(1);
const name = z.string().min(1).max(253).optional();
const actionSchema = z.object({ action: z.enum(['suspend', 'resume', 'rerun', 'undo']) });
const basisSchema = z.object({
  uid: z.string(),
  generation: count.optional(),
  name,
  revisions: z.object({ from: count, to: count }).optional(),
});
const logsSchema = z.object({ pod: name, container: name, all: z.stringbool().optional() });
const rangeSchema = z.object({ range: z.enum(Object.keys(RANGES) as Range[]).optional() });

function checked<S extends z.ZodType>(schema: S, value: unknown): z.output<S> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new HTTPException(400, { message: `${issue?.path.join('.') || 'the body'}: ${issue?.message}` });
}

export function apiRoutes(live: LiveCluster, dashboards: Dashboards, settings: Settings): Hono {
  const { client, planners, leaseName, now } = live.source;
  // The demo's pods have no logs.
  const tail = settings.isDemo ? 0 : QUOTED_LINES;

  function mirrored({ req }: Context): KubeObject {
    const { namespace, kind = '', name = '' } = req.param();
    const found = workloadsByPath(live.graph(), planners).get(workloadPath({ namespace, kind, name }));
    if (found) return found;
    const { namespace: only } = live.state;
    const where = namespace === NO_NAMESPACE ? '' : ` in namespace ${namespace}`;
    const message =
      only && where && namespace !== only
        ? `this page shows only namespace ${only}; for this address, start muster ui -n ${namespace}`
        : `there is no ${kind} "${name}"${where} that you may see`;
    throw new HTTPException(404, { message });
  }

  /** An action goes by the API server, which the mirror may lag behind. */
  async function current(context: Context) {
    const [seen, snapshot] = [mirrored(context), live.snapshot()];
    const wanted = controllerFor(planners, seen)?.kind;
    const kind = wanted && (await snapshot.served(wanted));
    const workload = kind && (await client.get(kind, seen.metadata));
    if (!workload) throw new HTTPException(404, { message: 'it has just been deleted' });
    return { workload, snapshot };
  }

  const api = new Hono();
  api.use(bodyLimit({ maxSize: 4096 }));
  api.get('/updates', (context) =>
    replyWithLines(context, (send, signal) => sendUpdates(live, settings, send, signal)),
  );
  api.get('/gpus', ({ req }) => reply(gpuReport(live, checked(rangeSchema, req.query()).range)));
  api.get('/gpus/summary', () => reply(gpuSummary(live)));

  api.get(WORKLOAD, (context) => reply(detailOf(mirrored(context), live.graph(), planners, now())));
  api.get(`${WORKLOAD}/why`, async (context) =>
    reply(await diagnose(mirrored(context), live.snapshot(), { leaseName, now, tail })),
  );
  api.get(`${WORKLOAD}/events`, async (context) =>
    reply(await eventsOf(mirrored(context), live.graph(), client)),
  );
  api.get(`${WORKLOAD}/logs`, (context) => {
    const workload = mirrored(context);
    const { all: allPods, ...choice } = checked(logsSchema, context.req.query());
    const options = { ...choice, allPods, follow: true, tail: LOG_LINES };
    return replyWithLines(context, (send, signal) =>
      readLogs(live.snapshot(), workload, { ...options, signal }, send),
    );
  });

  api.on(['GET', 'POST'], [`${WORKLOAD}/actions/*`, `${WORKLOAD}/dashboard`], (_, next) => {
    if (settings.readOnly) throw new HTTPException(403, { message: 'muster ui runs with --read-only' });
    return next();
  });
  api.post(`${WORKLOAD}/dashboard`, async (context) =>
    reply({ url: await dashboards.urlOf(mirrored(context)) }),
  );
  api.get(`${WORKLOAD}/actions/:action`, async (context) => {
    const { action } = checked(actionSchema, context.req.param());
    const { toRevision } = checked(z.object({ toRevision: count.optional() }), context.req.query());
    const { workload, snapshot } = await current(context);
    return reply(await forecast(action, workload, snapshot, { now: now(), toRevision }));
  });
  api.post(`${WORKLOAD}/actions/:action`, async (context) => {
    const { action } = checked(actionSchema, context.req.param());
    const basis = checked(basisSchema, await context.req.json().catch(() => undefined));
    const { workload, snapshot } = await current(context);
    return reply({ path: workloadPath(aboutOf(await act(action, workload, snapshot, basis))) });
  });

  api.all('*', () => {
    throw new HTTPException(404, { message: 'there is no such request' });
  });
  return api;
}
