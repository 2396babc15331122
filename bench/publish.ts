import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { packageFile } from '../src/sandbox/paths.ts';
import { drawChart } from './chart.ts';
import type { Results } from './results.ts';
import { SECTIONS } from './scenarios/all.ts';
import { tablesOf } from './tables.ts';

/** Puts the tables and charts into the manual. A section of which nothing was run stays as it is. */
export async function publish(results: Results): Promise<void> {
  const filepath = packageFile('docs/performance.md');
  let page = readFileSync(filepath, 'utf8');
  for (const [section, scenarios] of Object.entries(SECTIONS)) {
    if (scenarios.every((scenario) => results.verdicts(scenario).length === 0)) continue;
    const between = new RegExp(`(?<=<!-- ${section} -->\\n).*(?=<!-- end of ${section} -->)`, 's');
    page = page.replace(between, () => `\n${tablesOf(scenarios, results)}\n\n`);
    const chart = `performance-${section}.svg`;
    if (page.includes(chart)) writeFileSync(packageFile(`docs/${chart}`), drawChart(scenarios, results));
  }
  writeFileSync(filepath, await format(page, { ...(await resolveConfig(filepath)), filepath }));
}
