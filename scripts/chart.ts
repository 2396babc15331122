// Rewrites what is generated in charts/muster, and the plain manifest that Helm renders from it.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { chartFiles } from './chart-files.ts';
import { CHART, plainManifest } from './helm.ts';

rmSync(join(CHART, 'charts'), { recursive: true, force: true });
for (const [path, text] of await chartFiles()) {
  mkdirSync(dirname(join(CHART, path)), { recursive: true });
  writeFileSync(join(CHART, path), text);
}
writeFileSync('deploy/muster.yaml', await plainManifest());
