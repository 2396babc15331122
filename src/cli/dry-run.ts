import { clusterClock } from '../inspect/live/presence.ts';
import { rehearse, type Rehearsed } from '../inspect/live/rehearsal.ts';
import { World } from '../inspect/live/world.ts';
import { counted } from '../inspect/print/text.ts';
import { connect } from '../kube/client.ts';
import { UserError } from '../lib/user-error.ts';
import { choose } from '../operator/families.ts';
import { migrationWarnings } from '../operator/migration-checks.ts';
import { paint, printLines } from './inspect-setup.ts';

function titleOf({ workload: { kind, metadata } }: Rehearsed): string {
  return paint('bold', `${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`);
}

function report(all: readonly Rehearsed[], warnings: readonly string[]): string[] {
  const troubled = all.filter(({ concerns }) => concerns.length > 0);
  const verdict = troubled.length > 0 ? `${troubled.length} would not` : 'all would';
  const sections = [
    all.map((each) => `${titleOf(each)}: ${paint(undefined, each.changes.join('; ') || 'no change')}`),
    warnings.map((warning) => `${paint('yellow', 'Warning:')} ${paint(undefined, warning)}`),
    troubled.flatMap((each) => [
      titleOf(each),
      ...each.concerns.map((concern) => `  ${paint('red', concern)}`),
    ]),
    [`Nothing was written. Of ${counted(all.length, 'workload')}, ${verdict} go on as before.`],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}

export async function dryRun(flags: Record<string, unknown>): Promise<void> {
  const chosen = await choose({ flags, env: process.env });
  const controllers = [...chosen.controllersOf.values()].flat();
  const client = connect(chosen.flags);
  try {
    const now = await clusterClock(client);
    const world = new World(client, {
      controllers,
      definitions: chosen.families.flatMap(({ definitions }) => definitions),
    });
    for (const namespace of chosen.flags.watchNamespace ?? [undefined]) {
      for (const controller of controllers) await world.loadAround(controller, namespace);
    }
    // An all-clear from a partial view would be worse than none.
    if (world.gaps.size > 0)
      throw new UserError(`--dry-run must see all that the operator would: ${[...world.gaps].join('; ')}`);
    const all = await rehearse(world, now());
    const warnings = await migrationWarnings(world, chosen);
    printLines(
      report(all, [...warnings, ...[...world.gaps].map((gap) => `a check was skipped, since ${gap}.`)]),
    );
    if (all.some(({ concerns }) => concerns.length > 0)) process.exitCode = 1;
  } finally {
    client.close();
  }
}
