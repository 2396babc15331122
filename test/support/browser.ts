// `muster ui` from the bundle, and Chromium on its page.
import { afterAll, beforeAll, expect, inject, onTestFailed, onTestFinished, vi } from 'vitest';
import { launchBrowser } from '../../bench/browser.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { launch } from './sandbox-commands.ts';

const PATIENCE = 15_000;

/** Returns the process, and the link that it printed. */
export async function startUi(...flags) {
  const ui = launch(musterCommand('ui', '--port=0', ...flags));
  await ui.said(/Open this link/);
  const link = await vi.waitFor(() => new URL(ui.output.stdout.trim()), PATIENCE);
  return { ...ui, link: link.href, origin: link.origin, token: link.hash.replace('#token=', '') };
}

export const uiFor = (bed, kubeconfig = inject('kubeconfig'), ...flags) =>
  startUi(`--kubeconfig=${kubeconfig}`, `--namespace=${bed.namespace}`, ...flags);

/** Call it at the top of a file. Each page is of a new user, and fails its test if it throws or asks another server. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser?.close());
  return async function open(address, options = {}) {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    const faults = [];
    let lastSeen;
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on(
      'console',
      (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
    );
    page.on(
      'request',
      (request) => request.url().startsWith(new URL(address).origin) || faults.push(request.url()),
    );
    onTestFailed(() => console.error(`${page.url()}\n${lastSeen}`));
    onTestFinished(async () => {
      lastSeen = await page.locator('body').innerText();
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(address);
    return page;
  };
}

export const eventually = (read) => expect.poll(read, { timeout: PATIENCE });
export const expectText = (within, text) => within.getByText(text).first().waitFor();
export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();
export const listed = (page) => eventually(() => page.locator('.workloads tbody a').allInnerTexts());
