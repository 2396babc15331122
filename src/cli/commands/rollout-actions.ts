// `muster rollout`: finds the workloads, and prints what src/manage/rollout says of them.
import { createInterface } from 'node:readline/promises';
import type { KubeObject } from '../../api/objects.ts';
import { describeField, diffLines } from '../../inspect/diff/print.ts';
import { clusterClock } from '../../inspect/live/operator-lease.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { titleOf } from '../../inspect/planners.ts';
import { ageOf, paintFor, paragraphs, table } from '../../inspect/terminal/text.ts';
import { UserError } from '../../lib/user-error.ts';
import { findRollouts } from '../../manage/rollout/find.ts';
import { followRollout } from '../../manage/rollout/follow.ts';
import {
  type RevisionRow,
  revisionsOf,
  rolloutOf,
  type RolloutStatus,
} from '../../manage/rollout/history.ts';
import { setPaused } from '../../manage/rollout/pause.ts';
import { planUndo, undo as applyUndo } from '../../manage/rollout/undo.ts';
import { type Flags, paint, printAs, printLines, withCluster } from './setup.ts';

export interface RolloutFlags extends Flags {
  timeout?: number;
  stuckFor: number;
  revision?: number;
  toRevision?: number;
  dryRun?: boolean;
  yes?: boolean;
}

const EXIT_CODES = { Complete: 0, Stuck: 1, RolledBack: 1, Progressing: 2, Waiting: 3 };
const STATES = {
  Complete: ['green', 'is complete'],
  Progressing: [undefined, 'is under way'],
  Waiting: ['yellow', 'waits for you'],
  Stuck: ['red', 'is stuck'],
  RolledBack: ['red', 'was rolled back'],
} as const;

function withWorkloads(
  words: readonly string[],
  flags: RolloutFlags,
  use: (workloads: [KubeObject, ...KubeObject[]], snapshot: Snapshot) => Promise<void>,
): Promise<void> {
  return withCluster(flags, async (snapshot, namespace) =>
    use(await findRollouts(snapshot, words, { namespace, labelSelector: flags.selector }), snapshot),
  );
}

const addressOf = ({ kind, metadata: { name, namespace } }: KubeObject) => ({ kind, name, namespace });

/** As the user would name it in the next command. */
function argumentFor({ kind, metadata }: KubeObject, { namespace }: Flags): string {
  return `${kind.toLowerCase()}/${metadata.name}${namespace && metadata.namespace ? ` -n ${namespace}` : ''}`;
}

function statusLine(workload: KubeObject, { revision, state, message, paused }: RolloutStatus): string {
  const [style, words] = STATES[state];
  const pause = paused && state !== 'Waiting' ? ' (paused)' : '';
  return `${titleOf(workload)}: revision ${revision} ${paint(style, words)}${pause}: ${paint(undefined, message)}`;
}

function advice(workload: KubeObject, { state, paused, revision }: RolloutStatus, flags: Flags): string[] {
  const name = argumentFor(workload, flags);
  if (state === 'Waiting' && paused) return [`To go on: muster rollout resume ${name}`];
  if (EXIT_CODES[state] !== 1) return [];
  return [
    `To see why: muster why ${name}`,
    ...(revision > 1 ? [`To go back: muster rollout undo ${name}`] : []),
  ];
}

export function status(words: readonly string[], flags: RolloutFlags): Promise<void> {
  return withWorkloads(words, flags, async (workloads, snapshot) => {
    const say = (lines: string[]) => flags.output === 'text' && printLines(lines);
    const options = { stuckFor: flags.stuckFor, until: performance.now() + (flags.timeout ?? Infinity) };
    const items = [];
    for (const workload of workloads) {
      const changed = (now: RolloutStatus) => say([statusLine(workload, now)]);
      const outage = (message: string) => console.error(paint(undefined, `muster: ${message}; trying again`));
      const last = flags.watch
        ? await followRollout(snapshot, workload, { ...options, changed, outage })
        : rolloutOf(workload, snapshot.planners);
      if (!flags.watch) changed(last);
      else if (last.state === 'Progressing')
        console.error(`muster: timed out waiting for ${titleOf(workload)}`);
      say(advice(workload, last, flags));
      items.push({ ...addressOf(workload), ...last });
    }
    printAs(flags, { items }, () => []);
    const codes = items.map(({ state }) => EXIT_CODES[state]).filter(Boolean);
    if (codes.length > 0) process.exitCode = Math.min(...codes);
  });
}

function summaryOf({ sameAs, changes, changeCause }: RevisionRow): string {
  const [first] = changes;
  // The last two steps of a path say enough here. --revision gives it whole.
  const brief = first && describeField({ ...first, field: first.field.split('.').slice(-2).join('.') });
  const more = changes.length > 1 ? `, and ${changes.length - 1} more` : '';
  const change = sameAs ? `same as ${sameAs}` : brief && brief + more;
  return [changeCause, change].filter(Boolean).join('; ');
}

function historyLines(rows: readonly RevisionRow[], current: RolloutStatus, now: number): string[] {
  const cells = rows.map((row) => [
    `${row.number}${row.current ? ' (current)' : ''}`,
    row.createdAt ? ageOf(row.createdAt, now) : '-',
    row.current ? current.state : row.completed ? 'Complete' : 'Incomplete',
    paint(undefined, summaryOf(row)),
  ]);
  return table([['REVISION', 'AGE', 'ROLLOUT', 'CHANGE'], ...cells]);
}

function revisionLines({ number, createdAt, changeCause, changes }: RevisionRow): string[] {
  const head = `Revision ${number}${createdAt ? `, of ${createdAt}` : ''}${changeCause ? `: ${changeCause}` : ''}`;
  const body =
    changes.length > 0 ? changes.map(describeField) : ['No earlier revision is kept to compare it with.'];
  return [head, ...body.map((line) => `  ${line}`)].map((line) => paint(undefined, line));
}

export function history(words: readonly string[], flags: RolloutFlags): Promise<void> {
  return withWorkloads(words, flags, async (workloads, { client, planners }) => {
    const now = (await clusterClock(client))();
    const all = workloads.map((workload) => {
      const kept = revisionsOf(workload, planners);
      const revisions = kept.filter(({ number }) => number === (flags.revision ?? number));
      const numbers = kept.map(({ number }) => number).join(', ');
      if (revisions.length === 0)
        throw new UserError(`${titleOf(workload)} has no revision ${flags.revision}; it has ${numbers}`);
      const lines = flags.revision
        ? revisions.flatMap(revisionLines)
        : historyLines(revisions, rolloutOf(workload, planners), now);
      return {
        item: { ...addressOf(workload), revisions },
        lines: [paint('bold', titleOf(workload)), ...lines],
      };
    });
    printAs(flags, { items: all.map(({ item }) => item) }, () =>
      paragraphs(...all.map(({ lines }) => lines)),
    );
  });
}

async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ''), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

export function undo(words: readonly string[], flags: RolloutFlags): Promise<void> {
  return withWorkloads(words, flags, async ([workload], snapshot) => {
    const now = (await clusterClock(snapshot.client))();
    const plan = await planUndo(snapshot, workload, { toRevision: flags.toRevision, now });
    const say = (lines: string[]) => flags.output === 'text' && printLines(lines);
    say([`From revision ${plan.from} back to ${plan.to}:`, '', ...diffLines(plan.impact, paint), '']);
    const warn = paintFor(process.stderr, process.env);
    for (const warning of plan.warnings)
      console.error(`${warn('yellow', 'Warning:')} ${warn(undefined, warning)}`);

    if (flags.dryRun) say(['Nothing was changed, since this is a dry run.']);
    else {
      const asks = !flags.yes && flags.output === 'text' && process.stdin.isTTY && process.stderr.isTTY;
      if (asks && !(await confirm('Go back?'))) throw new UserError('nothing was changed');
      await applyUndo(snapshot, workload, plan);
      say([
        `${titleOf(workload)} has the spec of revision ${plan.to} again, as revision ${plan.from + 1}.`,
        `To follow it: muster rollout status ${argumentFor(workload, flags)}`,
      ]);
    }
    printAs(flags, { ...plan, applied: !flags.dryRun }, () => []);
  });
}

export function pause(words: readonly string[], flags: RolloutFlags, paused: boolean): Promise<void> {
  return withWorkloads(words, flags, async (workloads, snapshot) => {
    const [done, needless] = paused ? ['is paused', 'was paused already'] : ['is resumed', 'was not paused'];
    for (const workload of workloads) {
      const isChanged = await setPaused(snapshot, workload, paused);
      printLines([`The rollout of ${titleOf(workload)} ${isChanged ? done : needless}.`]);
    }
  });
}
