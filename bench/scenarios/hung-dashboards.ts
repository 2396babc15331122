// How soon the end of a healthy job shows in its status, while the dashboards of other jobs hang.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../src/lib/time.ts';
import { KUBERAY } from '../contenders.ts';
import { StandInDashboards } from '../dashboards.ts';
import { NAMESPACE, numbered, rayJob } from '../manifests.ts';
import { type Scenario, sidesOf } from '../scenario.ts';
import { secondsSince } from '../stage.ts';
import { median } from '../statistics.ts';

/** Every operator has given up on each hung dashboard by then, at least once. */
const HUNG_FOR = 12 * SECOND;
/** Spread over several polls, so that the median does not depend on when they fall. */
const ENDS_SPREAD_OVER = 6 * SECOND;

export const hungDashboards: Scenario = {
  name: 'hung',
  title: '100 RayJobs, 20 with a hung dashboard',
  peers: [KUBERAY],
  sides: [{ name: 'none hung', contender: 'muster' }, ...sidesOf('muster', 'tuned', 'defaults')],
  figures: {
    notice: { title: 'Median time to notice an end', unit: 's' },
    polling: { title: 'CPU while all run', unit: 'millicores' },
  },
  targets: [
    { figure: 'notice', against: 'tuned', limit: 0.4 },
    { figure: 'notice', against: 'none hung', limit: 1 },
    { figure: 'polling', against: 'tuned', limit: 1 },
  ],
  async measure(stage, { side, small }) {
    const [shape, names] = [rayJob(), numbered('job', small ? 5 : 100)];
    const dashboards = new StandInDashboards();
    const operator = stage.startOperator({ env: { HTTP_PROXY: await dashboards.serve(stage) } });
    await stage.launch(shape, names);
    await stage.untilQuiet();
    const jobs = await stage.client.list(shape.kind, { namespace: NAMESPACE });
    const ids = jobs.map(({ status }) => status?.jobId ?? '');
    const healthy = ids.filter((_, index) => index % 5 > 0);
    if (side !== 'none hung') for (const id of ids) if (!healthy.includes(id)) dashboards.hung.add(id);

    const endedAt = new Map<string, number>();
    const delays = new Map<string, number>();
    await stage.follow(shape.kind, ({ status: { jobId = '', jobStatus } = {} }) => {
      if (jobStatus === 'SUCCEEDED' && !delays.has(jobId))
        delays.set(jobId, secondsSince(endedAt.get(jobId) ?? NaN));
    });
    const pace = small ? 0.1 : 1;
    const [start, cpuBefore] = [performance.now(), operator.cpu()];
    await sleep(HUNG_FOR * pace);
    const cores = (operator.cpu() - cpuBefore) / secondsSince(start);
    for (const id of healthy) {
      endedAt.set(id, performance.now());
      dashboards.end(id);
      await sleep((ENDS_SPREAD_OVER * pace) / healthy.length);
    }
    await stage.until('the ends to be noticed', () => delays.size === healthy.length);
    return { notice: median([...delays.values()]), polling: cores * 1000 };
  },
};
