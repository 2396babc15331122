import { expect, test } from 'vitest';
import { modelServings } from '../../src/workloads/model-serving/api.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { eventually, expectText, listed, press, uiFor, useBrowser } from '../support/browser.ts';
import { testBed } from '../support/cluster.ts';
import { modelServing, role } from '../support/model-serving.ts';
import { rayCluster } from '../support/ray-cluster.ts';

const open = useBrowser();
const unplaceable = (name) =>
  modelServing({
    name,
    schedulerName: 'default-scheduler',
    roles: [role('decode', { workers: 0, podSpec: { nodeSelector: { zone: 'nowhere' } } })],
  });

test('the list follows the cluster, puts trouble first, and keeps its search and filters in the address', async () => {
  const bed = await testBed();
  const { link, origin } = await uiFor(bed);
  const page = await open(link);
  await expectText(page, `No workloads in namespace ${bed.namespace}`);
  expect(page.url()).toBe(`${origin}/`);

  await bed.create(rayCluster({ metadata: { name: 'a-paused' }, suspend: true }));
  await bed.create(rayCluster({ metadata: { name: 'b-healthy' } }));
  await bed.create(unplaceable('c-stuck'));
  await expectText(page, '3/3');
  await expectText(page, 'Unschedulable');
  await listed(page).toEqual(['c-stuck', 'b-healthy', 'a-paused']);
  await eventually(() => page.title()).toBe('(1) Workloads · Muster');

  await page.keyboard.press('/');
  await page.keyboard.type('unschedulable stuck');
  await listed(page).toEqual(['c-stuck']);
  await page.keyboard.type(' and so on');
  await page.getByRole('link', { name: 'Clear the search' }).click();
  await page.getByLabel('Kind').selectOption('RayCluster');
  await listed(page).toEqual(['b-healthy', 'a-paused']);
  await page.getByRole('button', { name: /^Suspended/ }).click();
  await listed(page).toEqual(['a-paused']);
  expect(page.url()).toBe(`${origin}/?kind=RayCluster&show=suspended`);
  await page.reload();
  await listed(page).toEqual(['a-paused']);

  await page.keyboard.press('w');
  await bed.delete(rayClusters, 'a-paused');
  await listed(page).toEqual(['c-stuck', 'b-healthy']);

  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  await eventually(background).not.toBe(light);
  await press(page, 'Switch between light and dark');
  await eventually(background).toBe(light);
});

test('the keyboard leads to a stuck workload, whose page has the cause, the next step, its objects and Events', async () => {
  const bed = await testBed();
  await bed.create(unplaceable('llm'));
  const { link, origin } = await uiFor(bed);
  const page = await open(link);
  await expectText(page, 'Unschedulable');
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');

  const cause = page.getByRole('region', { name: 'Cause' });
  await expectText(cause, 'Its nodeSelector is zone=nowhere.');
  await expectText(cause, 'Next:');
  expect(page.url()).toBe(`${origin}/workloads/${bed.namespace}/modelserving/llm`);
  await expectText(page.getByRole('row', { name: /^Pod llm-0-decode/ }), 'Pending');
  await page.keyboard.press('3');
  await expectText(page.getByRole('row', { name: /FailedScheduling/ }), 'Pod/llm-0-decode');
  await page.keyboard.press('?');
  await expectText(page.getByRole('dialog'), 'Search the workloads');
  await page.keyboard.press('Escape');

  await bed.delete(modelServings, 'llm');
  await expectText(page, 'llm has been deleted');
  await page.goto(`${origin}/workloads/elsewhere/rayjob/train`);
  await expectText(page, 'start muster ui -n elsewhere');
});
