// Simulated pods print nothing and serve nothing, so stand-ins answer for the kubelet and for Ray's dashboard.
import { createServer } from 'node:https';
import { expect, onTestFinished, test } from 'vitest';
import { nodes, pods } from '../../src/api/core-kinds.ts';
import { createAuthority } from '../../src/kube/certificates.ts';
import { listenOnLoopback, SIMULATED_HOST_ADDRESS } from '../../src/sandbox/addresses.ts';
import { simulatedNode } from '../../src/sandbox/node/simulated-node.ts';
import { eventually, expectText, press, uiFor, useBrowser } from '../support/browser.ts';
import { testBed, until } from '../support/cluster.ts';
import { rayCluster, rayTemplate, workerGroup } from '../support/ray-cluster.ts';
import { StandInDashboard } from '../support/stand-in-dashboard.ts';

const open = useBrowser();

/** Returns the answers that are open, by pod, for the test to write to. */
async function standInKubelet(bed) {
  const authority = await createAuthority('test', { notBefore: new Date(0), notAfter: new Date('2100') });
  const logs = new Map();
  const server = createServer(await authority.issue('kubelet'), ({ url }, response) => {
    const pod = url.split('/')[3];
    logs.set(
      pod,
      response.on('close', () => logs.delete(pod)),
    );
    response.write(`this is ${pod}\n`);
  });
  const report = (status) =>
    bed.client.patch(nodes, { name: 'simulated-1' }, { status }, { subresource: 'status' });
  await report({
    addresses: [{ type: 'InternalIP', address: SIMULATED_HOST_ADDRESS }],
    daemonEndpoints: { kubeletEndpoint: { Port: await listenOnLoopback(server) } },
  });
  onTestFinished(async () => {
    await report(simulatedNode('simulated-1').status);
    server.close().closeAllConnections();
  });
  return logs;
}

test("logs are followed and shown as text, and Ray's dashboard opens apart from the page", async () => {
  const bed = await testBed();
  const logs = await standInKubelet(bed);
  await bed.create(rayCluster({ groups: [workerGroup('small', 1)] }));
  const { link, origin } = await uiFor(bed);
  const page = await open(link);
  await expectText(page, '2/2');
  const [head] = await bed.list(pods, 'ray.io/node-type=head');
  const [worker] = await bed.list(pods, 'ray.io/node-type=worker');
  await page.getByRole('link', { name: 'demo' }).click();

  await page.getByRole('link', { name: `Log of ${worker.metadata.name}` }).click();
  const log = page.getByRole('log');
  await expectText(log, `this is ${worker.metadata.name}`);
  logs.get(worker.metadata.name).write('<img src=x> \u001b[31mloss\u001b[0m \u202e0.25\n');
  await expectText(log, String.raw`<img src=x> loss \u202e0.25`);
  expect(await log.locator('img').count()).toBe(0);
  await page.getByLabel('Filter the lines').fill('LOSS');
  await eventually(() => log.innerText()).not.toContain('this is');
  await page.getByLabel('Filter the lines').fill('');
  await page.getByLabel('Pod', { exact: true }).selectOption('All pods');
  await expectText(log, `${head.metadata.name} this is ${head.metadata.name}`);
  await press(page, 'Objects');
  await until(() => logs.size === 0);

  const dashboard = await new StandInDashboard().listen(head);
  dashboard.intercept = () => ({ status: 200, body: 'the dashboard' });
  const [tab] = await Promise.all([page.context().waitForEvent('page'), press(page, 'Ray dashboard')]);
  await expectText(tab, 'the dashboard');
  expect(new URL(tab.url()).origin).not.toBe(origin);
  expect((await fetch(tab.url())).status, 'without the cookie').toBe(403);
  expect(await tab.evaluate('[window.opener, localStorage.length]')).toEqual([null, 0]);
});

test('the GPU page maps nodes by holder, charts time by cause, and leads to the timeline', async () => {
  const bed = await testBed();
  const node = simulatedNode('gpu-1', { capacity: { 'nvidia.com/gpu': '8' } });
  const page = await open((await uiFor(bed)).link);
  await page.getByRole('link', { name: 'GPUs', exact: true }).click();
  await expectText(page, 'No GPUs');

  await bed.client.create(nodes, node);
  onTestFinished(() => bed.client.delete(nodes, node.metadata));
  const template = rayTemplate({ resources: { limits: { 'nvidia.com/gpu': 3 } } });
  await bed.create(rayCluster({ groups: [workerGroup('gpu', 3, { template })] }));
  const figures = () => page.locator('.figure b').allInnerTexts();
  await eventually(async () => (await figures()).slice(0, 3)).toEqual(['6', '2', '3']);
  const map = page.getByRole('listitem', { name: 'gpu-1' });
  await eventually(() => map.locator('.cells [data-holder] i').count()).toBe(6);
  expect(await map.locator('.cells .free i').count()).toBe(2);
  await press(page, 'namespace');
  await expectText(page.getByRole('row', { name: bed.namespace }), '1 workload');

  await press(page, '1h');
  const chart = page.getByRole('img', { name: /In the last 1h: \d+ GPU-/ });
  const hasBars = (canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return data.some((red, at) => at % 4 === 0 && data[at + 3] === 255 && Math.abs(red - data[at + 2]) > 60);
  };
  await eventually(() => chart.evaluate(hasBars)).toBe(true);

  await map.getByRole('link', { name: 'demo' }).click();
  await page
    .getByRole('img', { name: /GPUs: 6 / })
    .first()
    .waitFor();
});
