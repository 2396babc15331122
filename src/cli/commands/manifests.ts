// The commands that read manifests: check, render and diff.
import { checkLines, checkReport, problemLines } from '../../inspect/check/print.ts';
import { relatedObjects } from '../../inspect/check/render.ts';
import { type Review, review, reviewSchemas } from '../../inspect/check/review.ts';
import { compare } from '../../inspect/diff/apply.ts';
import type { Impact } from '../../inspect/diff/impact.ts';
import { diffLines, skippedLines } from '../../inspect/diff/print.ts';
import { clusterClock } from '../../inspect/live/operator-lease.ts';
import { Snapshot } from '../../inspect/live/snapshot.ts';
import { isError, type Manifests, readFiles } from '../../inspect/manifests/read.ts';
import { printYaml } from '../../inspect/terminal/escape.ts';
import { counted, paintFor, paragraphs } from '../../inspect/terminal/text.ts';
import { valueAt } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { type Flags, namespaceOf, paint, plannersFor, printAs, printLines, withCluster } from './setup.ts';

async function reviewOffline(manifests: Manifests, flags: Flags): Promise<Review> {
  const namespace = namespaceOf(flags, 'default');
  return review(manifests, await plannersFor(flags), namespace, flags.maxPods);
}

/** Prints the problems on stderr, and throws if there is an error among them or no workload to go on with. */
function requireValid({ problems, workloads }: Review): void {
  printLines(problemLines(problems, paintFor(process.stderr, process.env)), process.stderr);
  const errors = problems.filter(isError).length;
  if (errors > 0) throw new UserError(`stopped at ${counted(errors, 'problem')}`);
  if (workloads.length === 0) throw new UserError('the files hold no object of a kind that Muster runs');
}

export async function check(flags: Flags): Promise<void> {
  const manifests = await readFiles(flags.filename, flags);
  // A repeated key is an error here, because kubectl silently drops the first.
  for (const problem of manifests.problems) problem.severity = 'error';
  const report = checkReport(await reviewOffline(manifests, flags));
  printAs(flags, report, () => checkLines(report, paint));
  if (report.problems.some(isError)) process.exitCode = 1;
}

export async function render(flags: Flags): Promise<void> {
  const reviewed = await reviewOffline(await readFiles(flags.filename, flags), flags);
  requireValid(reviewed);
  const items = reviewed.workloads.flatMap(({ rendered }) => rendered?.objects ?? []);
  if (items.length === 0) console.error('Muster would create nothing for these manifests as they are.');
  if (flags.output === 'yaml') printYaml(items);
  else printAs(flags, { apiVersion: 'v1', kind: 'List', items }, () => []);
}

export async function diff(flags: Flags): Promise<void> {
  const manifests = await readFiles(flags.filename, flags);
  await withCluster(flags, async ({ client, planners }, namespace = client.namespace) => {
    const reviewed = reviewSchemas(manifests, planners, namespace);
    requireValid(reviewed);
    const now = await clusterClock(client);
    const related = relatedObjects(reviewed.others, planners, namespace);
    const skipped = reviewed.others.map(({ value }) =>
      [value.kind, valueAt(value, ['metadata', 'name'])].filter((part) => typeof part === 'string').join('/'),
    );
    const items: Impact[] = [];
    for (const { manifest } of reviewed.workloads)
      items.push(await compare(manifest, new Snapshot(client, planners), { ...flags, now: now(), related }));
    printAs(flags, { items, skipped }, () =>
      paragraphs(...items.map((impact) => diffLines(impact, paint)), skippedLines(skipped, paint)),
    );
    if (items.some(({ change }) => change !== 'none')) process.exitCode = 1;
  });
}
