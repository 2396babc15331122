// Chromium, for the benchmark and the browser tests.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

export const INSTALL_CHROMIUM = 'install Chromium (apt-get install chromium), or set MUSTER_CHROMIUM';

export function findChromium(): string | undefined {
  const { MUSTER_CHROMIUM, PATH = '' } = process.env;
  const candidates = ['chromium', 'google-chrome', 'chromium-browser'].flatMap((name) =>
    PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  return MUSTER_CHROMIUM || candidates.find(existsSync);
}

/** It can resolve no name, so nothing that it does leaves the machine. */
export function launchBrowser(): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error(INSTALL_CHROMIUM);
  const offline =
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost';
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic', offline] });
}
