import { expect, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { modelServings } from '../../src/workloads/model-serving/api.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { eventually, expectText, press, uiFor, useBrowser } from '../support/browser.ts';
import { testBed, until } from '../support/cluster.ts';
import { imageOf, modelServing, role } from '../support/model-serving.ts';
import { exited, mpiJob } from '../support/mpi.ts';
import { rayCluster } from '../support/ray-cluster.ts';

const open = useBrowser();

async function pageOf(bed, manifest) {
  await bed.create(manifest);
  const { link } = await uiFor(bed);
  const page = await open(link);
  await page.getByRole('link', { name: manifest.metadata.name }).click();
  return { page, dialog: page.getByRole('dialog'), state: page.locator('.title .pill') };
}

test('suspend and resume act only once their forecast is confirmed, and not on a stale one', async () => {
  const bed = await testBed();
  const { page, dialog, state } = await pageOf(bed, rayCluster());
  const isSuspended = async () => (await bed.get(rayClusters, 'demo')).spec.suspend ?? false;
  await expectText(state, 'Ready');

  await press(page, 'Suspend');
  await expectText(dialog, '3 pods deleted');
  await press(dialog, 'Cancel');
  expect(await isSuspended()).toBe(false);

  await press(page, 'Suspend');
  await expectText(dialog, '3 pods deleted');
  const scale = [{ op: 'replace', path: '/spec/workerGroupSpecs/0/replicas', value: 3 }];
  await bed.patch(rayClusters, 'demo', scale, { type: 'json' });
  await until(async () => (await bed.list(pods)).length === 4);
  await press(dialog, 'Suspend');
  await expectText(dialog, 'It has changed since the forecast, so nothing was done');
  expect(await isSuspended()).toBe(false);
  await expectText(dialog, '4 pods deleted');
  await press(dialog, 'Suspend');
  await expectText(state, 'Suspended');
  await eventually(() => bed.list(pods)).toEqual([]);

  await press(page, 'Resume');
  await expectText(dialog, '4 pods created');
  await press(dialog, 'Resume');
  await expectText(state, 'Ready');
  expect(await bed.list(pods)).toHaveLength(4);
});

test('a failed job shows its attempt, and a rerun makes the job that was forecast and goes to it', async () => {
  const bed = await testBed();
  const job = mpiJob('v2beta1', { runPolicy: { backoffLimit: 0 }, launcher: { restartPolicy: 'Never' } });
  const { page, dialog, state } = await pageOf(bed, job);
  await expectText(state, 'Running');
  const [launcher] = await bed.list(pods, 'job-name');
  await bed.patch(pods, launcher.metadata.name, { status: exited(launcher, 3) }, { subresource: 'status' });
  await expectText(state, 'Failed');
  await page.getByRole('img', { name: /Attempt 1 failed/ }).waitFor();
  await press(page, 'History');
  await expectText(page.locator('.history'), 'Attempt 1');

  await press(page, 'Rerun');
  await expectText(dialog, '3 pods created');
  const [, name] = /MPIJob\/(\S+) is new/.exec(await dialog.innerText());
  await press(dialog, 'Rerun');
  await page.getByRole('heading', { name }).waitFor();
  await expectText(state, 'Running');
  expect((await bed.list(mpiJobs)).map(({ metadata }) => metadata.name)).toEqual(['pi', name]);
});

test('undo forecasts the restart, and returns to the earlier revision', async () => {
  const bed = await testBed();
  const roles = (image) => [role('decode', { image, workers: 0 })];
  const serving = modelServing({ schedulerName: 'default-scheduler', roles: roles('v1') });
  const { page, dialog } = await pageOf(bed, serving);
  const images = () => eventually(async () => (await bed.list(pods)).map(imageOf));
  await page.getByRole('img', { name: /Revision 1: rolled out/ }).waitFor();
  expect(await page.getByRole('button', { name: 'Undo' }).count()).toBe(0);
  await bed.patch(modelServings, 'llm', { spec: { template: { roles: roles('v2') } } });
  await page.getByRole('img', { name: /Revision 2: rolled out/ }).waitFor();

  await press(page, 'Undo');
  await expectText(dialog, 'image: v2 → v1');
  await expectText(dialog, '1 pod restarted');
  await images().toEqual(['v2']);
  await press(dialog, 'Undo');
  await images().toEqual(['v1']);

  await press(page, 'History');
  await expectText(page, 'the same as revision 1');
  await press(page, 'Return to revision 2');
  await expectText(dialog, 'image: v1 → v2');
  await press(dialog, 'Undo');
  await images().toEqual(['v2']);
});
