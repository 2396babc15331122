// How quickly `muster ui` lists many workloads in a real browser, and shows a change to one of them.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pods } from '../../src/api/core-kinds.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { findChromium, INSTALL_CHROMIUM, launchBrowser } from '../browser.ts';
import { KUBERAY } from '../contenders.ts';
import { numbered, rayCluster } from '../manifests.ts';
import { Processes } from '../processes.ts';
import { type Scenario, sidesOf } from '../scenario.ts';
import { secondsSince, type Stage } from '../stage.ts';
import { median } from '../statistics.ts';

const CHANGES = 10;
const CRASHING = {
  conditions: [{ type: 'Ready', status: 'False' }],
  containerStatuses: [
    {
      name: 'ray-head',
      image: '',
      imageID: '',
      ready: false,
      restartCount: 3,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } },
    },
  ],
};

async function startUi(stage: Stage) {
  const log = join(dirname(stage.adminKubeconfig), 'ui.log');
  const command = musterCommand('ui', '--port=0', `--kubeconfig=${stage.adminKubeconfig}`);
  const ui = new Processes([command], {}, log);
  stage.onEnd(() => ui.stop());
  const link = () => /http:\S+/.exec(readFileSync(log, 'utf8'))?.[0];
  await stage.until('the link of muster ui', () => ui.failed.throwIfAborted() ?? link());
  return { ui, link: link() ?? '' };
}

export const page: Scenario = {
  name: 'page',
  title: 'The web page, with 1,000 RayClusters',
  peers: [KUBERAY],
  sides: sidesOf('muster'),
  figures: {
    first: { title: 'From the command to a usable list', unit: 's' },
    usable: { title: 'From opening a tab to a usable list', unit: 's' },
    change: { title: 'From a pod’s crash to its row, median', unit: 's' },
    slowestChange: { title: 'From a pod’s crash to its row, slowest', unit: 's' },
    memory: { title: 'Peak memory of muster ui', unit: 'MiB' },
  },
  targets: [
    { figure: 'usable', limit: 2 },
    { figure: 'slowestChange', limit: 1 },
  ],
  obstacle: () => (findChromium() ? undefined : INSTALL_CHROMIUM),
  async measure(stage, { small }) {
    const [shape, names] = [rayCluster(0), numbered('ray', small ? CHANGES : 1000)];
    stage.startOperator();
    await stage.launch(shape, names);
    await stage.untilQuiet();
    const browser = await launchBrowser();
    stage.onEnd(() => browser.close());
    const newTab = async () => (await browser.newContext()).newPage();
    const rowOf = (name: string) => `tr:has(a[href$="/${name}"])`;

    /** Usable: all are counted, and a search has found the last of them. */
    async function openList(tab: Awaited<ReturnType<typeof newTab>>, link: string): Promise<void> {
      await tab.goto(link);
      await tab.getByText(`${names.length.toLocaleString('en')} workloads`, { exact: true }).waitFor();
      await tab.getByLabel('Search').fill(names.at(-1) ?? '');
      await tab.locator(rowOf(names.at(-1) ?? '')).waitFor();
    }

    const firstTab = await newTab();
    let start = performance.now();
    const { ui, link } = await startUi(stage);
    await openList(firstTab, link);
    const first = secondsSince(start);
    await firstTab.close();

    const tab = await newTab();
    start = performance.now();
    await openList(tab, link);
    const usable = secondsSince(start);
    await tab.getByLabel('Search').fill('');

    // A stuck pod makes its workload need attention, which brings the row from the end of the list to the top.
    const changes: number[] = [];
    for (const name of names.slice(-CHANGES)) {
      const [head] = await stage.client.list(pods, { labelSelector: `${shape.podLabel}=${name}` });
      if (!head) throw new Error(`${name} has no pod`);
      start = performance.now();
      await stage.client.patch(pods, head.metadata, { status: CRASHING }, { subresource: 'status' });
      await stage.until(`the row of ${name}`, () => tab.locator(`${rowOf(name)}.stuck`).count());
      changes.push(secondsSince(start));
    }
    return {
      first,
      usable,
      change: median(changes),
      slowestChange: Math.max(...changes),
      memory: ui.memory('peak'),
    };
  },
};
