import { readFiles } from '../inspect/files/read.ts';
import { compare } from '../inspect/live/compare.ts';
import type { Impact } from '../inspect/live/impact.ts';
import { clusterClock } from '../inspect/live/presence.ts';
import { World } from '../inspect/live/world.ts';
import { surroundings } from '../inspect/offline/outcome.ts';
import { reviewShapes } from '../inspect/offline/review.ts';
import { diffLines, skippedLines } from '../inspect/print/diff.ts';
import { valueAt } from '../lib/json.ts';
import { type Flags, paint, printAs, withCluster } from './inspect-setup.ts';
import { passOrRefuse } from './render.ts';

export async function diff(flags: Flags): Promise<void> {
  const reading = await readFiles(flags.filename, flags);
  await withCluster(flags, async ({ client, planners }, namespace = client.namespace) => {
    const { findings, workloads, others } = reviewShapes(reading, planners, namespace);
    passOrRefuse(findings, workloads.length);
    const now = await clusterClock(client);
    const around = surroundings(others, planners, namespace);
    const skipped = others.map(({ value }) =>
      [value.kind, valueAt(value, ['metadata', 'name'])].filter((part) => typeof part === 'string').join('/'),
    );
    const items: Impact[] = [];
    for (const { manifest } of workloads)
      items.push(await compare(manifest, new World(client, planners), { ...flags, now: now(), around }));
    printAs(flags, { items, skipped }, () => [
      ...items.flatMap((impact, index) => [...(index > 0 ? [''] : []), ...diffLines(impact, paint)]),
      ...skippedLines(skipped, paint),
    ]);
    if (items.some(({ change }) => change !== 'none')) process.exitCode = 1;
  });
}
