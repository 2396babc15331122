import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder that lasts for the current test. A value that is not text or bytes is written as JSON, and every file is executable. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const text = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
    writeFileSync(join(folder, name), text, { mode: 0o700 });
  }
  return folder;
}

export function kubeconfigOf(cluster, user = {}, name = 'test') {
  return {
    'current-context': name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
}

export const writeKubeconfig = (cluster, user = {}) =>
  join(folderWith({ kubeconfig: kubeconfigOf(cluster, user) }), 'kubeconfig');
