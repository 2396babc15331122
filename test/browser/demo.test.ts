// It starts a sandbox of its own, so it is a project of its own.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, expectText, startUi, useBrowser } from '../support/browser.ts';

const open = useBrowser();

test('muster ui --demo shows healthy and stuck workloads, and Ctrl-C removes its sandbox', async () => {
  const ui = await startUi('--demo');
  const page = await open(ui.link);
  await expectText(page, 'all namespaces');
  const namesOf = (health) => eventually(() => page.locator(`tr.${health} a`).allInnerTexts());
  await namesOf('stuck').toEqual(expect.arrayContaining(['pretrain-70b', 'reranker']));
  await namesOf('running').toEqual(expect.arrayContaining(['chat', 'notebook']));
  await page.getByLabel('Namespace').selectOption('serving');
  await namesOf('stuck').toEqual(['reranker']);

  const [, kubeconfig] = await ui.said(/KUBECONFIG=(\S+)/);
  expect(existsSync(kubeconfig)).toBe(true);
  ui.child.kill('SIGINT');
  expect((await ui.result).code).toBe(0);
  expect(existsSync(kubeconfig)).toBe(false);
});
