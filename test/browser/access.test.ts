import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, inject, onTestFinished, test } from 'vitest';
import { listenOnLoopback } from '../../src/sandbox/addresses.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { expectText, listed, press, uiFor, useBrowser } from '../support/browser.ts';
import { testBed } from '../support/cluster.ts';
import { writeKubeconfig } from '../support/files.ts';
import { adminEntries, kubeconfigFor } from '../support/identity.ts';
import { rayCluster } from '../support/ray-cluster.ts';

const open = useBrowser();

test('a shared address needs the link, and --read-only offers no action and refuses any', async () => {
  const bed = await testBed({ operator: false });
  const { metadata } = await bed.create(rayCluster());
  const { link, origin, token } = await uiFor(bed, inject('kubeconfig'), '--read-only');
  const path = `/workloads/${bed.namespace}/raycluster/demo`;
  const page = await open(`${origin}${path}`);
  await expectText(page, 'Open the link that muster ui printed');
  expect(await page.locator('body').innerText()).not.toContain('demo');

  const other = await page.context().newPage();
  await other.goto(link);
  await page.getByRole('heading', { name: 'demo' }).waitFor();
  await expectText(page, 'Read-only');
  expect(await page.getByRole('button', { name: /Suspend|dashboard/ }).count()).toBe(0);
  expect(await page.context().cookies()).toEqual([]);

  const statusOf = async (request, headers) => {
    const body = JSON.stringify({ uid: metadata.uid, generation: 1 });
    return (await fetch(`${origin}/api${path}/${request}`, { method: 'POST', headers, body })).status;
  };
  const authorization = `Bearer ${token}`;
  expect(await statusOf('actions/suspend', {})).toBe(401);
  expect(await statusOf('actions/suspend', { authorization })).toBe(403);
  expect(await statusOf('dashboard', { authorization })).toBe(403);
  expect((await bed.get(rayClusters, 'demo')).metadata.generation).toBe(1);
});

test("the page has the user's rights and no more, and notices when they are granted", async () => {
  const bed = await testBed();
  await bed.create(rayCluster());
  const page = await open((await uiFor(bed, await kubeconfigFor(bed, 'viewer'))).link);
  await expectText(page, `You may not list workloads in namespace ${bed.namespace}`);

  const resources = 'rayclusters.ray.io,pods,services';
  await bed.kubectl('create', 'role', 'viewer', '--verb=get,list,watch', `--resource=${resources}`);
  await bed.kubectl(
    'create',
    'rolebinding',
    'viewer',
    '--role=viewer',
    `--serviceaccount=${bed.namespace}:viewer`,
  );
  await expectText(page, 'Something may be missing');
  await page.getByRole('link', { name: 'demo' }).click();
  await press(page, 'Events');
  await expectText(page, 'You may not read its Events');

  const dialog = page.getByRole('dialog');
  await press(page, 'Suspend');
  await press(dialog, 'Suspend');
  await expectText(dialog, 'You may not patch rayclusters.ray.io');
  expect((await bed.get(rayClusters, 'demo')).spec.suspend).toBeFalsy();
});

/** A way to the sandbox's API server that the test can cut. */
async function cuttableKubeconfig() {
  const { cluster, user } = adminEntries();
  const sockets = new Set();
  const relay = { isCut: false };
  const server = createServer((socket) => {
    if (relay.isCut) return socket.destroy();
    sockets.add(socket);
    pipeline(socket, connect(Number(new URL(cluster.server).port), '127.0.0.1'), socket, () => {});
  });
  const port = await listenOnLoopback(server);
  onTestFinished(() => void server.close());
  return {
    kubeconfig: writeKubeconfig({ ...cluster, server: `https://127.0.0.1:${port}` }, user),
    cut: (isCut) => {
      relay.isCut = isCut;
      if (isCut) for (const socket of sockets) socket.destroy();
    },
  };
}

test('it says when the cluster or muster ui is gone, keeps what it had, and catches up', async () => {
  const bed = await testBed({ operator: false });
  await bed.create(rayCluster());
  const { kubeconfig, cut } = await cuttableKubeconfig();
  const ui = await uiFor(bed, kubeconfig);
  const page = await open(ui.link);
  await listed(page).toEqual(['demo']);

  cut(true);
  await expectText(page.getByRole('alert'), 'The cluster cannot be followed');
  await bed.create(rayCluster({ metadata: { name: 'later' } }));
  await listed(page).toEqual(['demo']);
  cut(false);
  await listed(page).toEqual(['demo', 'later']);
  await page.getByText('Live', { exact: true }).waitFor();

  ui.child.kill('SIGINT');
  expect(await once(ui.child, 'exit')).toEqual([0, null]);
  await expectText(page.getByRole('alert'), 'Disconnected from muster ui');
  await listed(page).toEqual(['demo', 'later']);

  const again = await uiFor(bed, kubeconfig, `--port=${new URL(ui.origin).port}`);
  await expectText(page, 'Open the link that muster ui printed');
  await page.goto(again.link);
  await listed(page).toEqual(['demo', 'later']);
});
