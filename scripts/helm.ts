import { join } from 'node:path';
import { fetchPrograms } from '../src/sandbox/conda.ts';
import { cacheDir, packageFile } from '../src/sandbox/paths.ts';
import { run } from '../src/sandbox/programs.ts';
import { progressOn } from '../src/sandbox/progress.ts';

export const CHART = packageFile('charts/muster');

const RELEASES = { 3: '3.19.0', 4: '4.2.0' };

/** A pinned Helm, which keeps its files apart from the user's own. */
export async function helmOf(major: keyof typeof RELEASES, ...args: string[]): Promise<string> {
  const bin = await fetchPrograms(
    'helm',
    'Helm',
    [`kubernetes-helm=${RELEASES[major]}`],
    progressOn(process.stderr),
  );
  const home = join(cacheDir(), 'helm-home');
  const env = { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home };
  return run([join(bin, 'helm'), ...args], { env });
}

export const helm = (...args: string[]): Promise<string> => helmOf(4, ...args);

export async function plainManifest(): Promise<string> {
  return [
    '# Written by `npm run chart`. Do not edit.',
    '# It holds no CRD, so that deleting it deletes no workload. See docs/install.md.',
    'apiVersion: v1',
    'kind: Namespace',
    'metadata:',
    '  name: muster-system',
    '  labels:',
    '    pod-security.kubernetes.io/enforce: restricted',
    await helm('template', 'muster', CHART, '--namespace=muster-system'),
  ].join('\n');
}
