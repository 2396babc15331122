import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { packageFile } from '../src/sandbox/paths.ts';

const RESULTS = /(?<=<!-- results -->\n).*(?=<!-- end of results -->)/s;

/** Puts the tables and the chart into the manual. */
export async function publish(tables: string, chart: string): Promise<void> {
  const filepath = packageFile('docs/performance.md');
  const page = readFileSync(filepath, 'utf8').replace(RESULTS, () => `\n${tables}\n\n`);
  writeFileSync(filepath, await format(page, { ...(await resolveConfig(filepath)), filepath }));
  writeFileSync(packageFile('docs/performance.svg'), chart);
}
