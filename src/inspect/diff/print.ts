import { demandCells } from '../demand.ts';
import { counted, type Paint, paragraphs, type Style } from '../terminal/text.ts';
import type { FieldChange, Impact } from './impact.ts';

const MOST_SHOWN = 20;

function capped(lines: readonly string[]): readonly string[] {
  const rest = lines.length - MOST_SHOWN;
  return rest > 1 ? [...lines.slice(0, MOST_SHOWN), `… and ${rest} more; -o json lists them all`] : lines;
}

export function describeField({ field, from, to }: FieldChange): string {
  if (from === undefined) return `${field}: added${to === '…' ? '' : `, ${to}`}`;
  if (to === undefined) return `${field}: removed`;
  return from === '…' && to === '…' ? `${field}: changed` : `${field}: ${from} → ${to}`;
}

function grouped(names: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => `Pod/${name}${count > 1 ? ` (${count})` : ''}`);
}

function headline({ pods, replacements }: Impact): string {
  const { created, restarted, deleted, untouched, mostAtOnce } = pods;
  const pace =
    replacements.length === 0 && mostAtOnce < restarted.length ? `, at most ${mostAtOnce} at a time` : '';
  const effects = [
    ...replacements.map(({ kind, replaces }) => `a new ${kind} rolls out in place of ${replaces}`),
    created.length > 0 && `${counted(created.length, 'pod')} created`,
    restarted.length > 0 && `${counted(restarted.length, 'pod')} restarted${pace}`,
    deleted.length > 0 && `${counted(deleted.length, 'pod')} deleted`,
  ].filter(Boolean);
  if (effects.length === 0) return 'no pod is created, restarted or deleted';
  return [...effects, ...(untouched > 0 ? [`${untouched} untouched`] : [])].join('; ');
}

function demandLine({ before, after }: Impact['demand']): string[] {
  const [was, will] = [demandCells(before), demandCells(after)];
  const changes = ['pods', 'CPU', 'memory', 'GPUs'].flatMap((name, index) =>
    was[index] === will[index] ? [] : [`${name} ${was[index]} → ${will[index]}`],
  );
  return changes.length > 0 ? [`In all: ${changes.join(', ')}.`] : [];
}

export function diffLines(impact: Impact, paint: Paint): string[] {
  const { kind, name, change, fields, retained, pods, objects, requests, notes } = impact;
  const title = paint('bold', `${kind}/${name}`);
  const plain = (lines: readonly string[]) => lines.map((line) => paint(undefined, `  ${line}`));
  const kept = retained.length > 0 ? [`Not in the file, and left as they are: ${retained.join(', ')}.`] : [];
  if (change === 'none') return [`${title} is unchanged.`, ...plain(kept)];

  const marked = (style: Style, verb: string, lines: readonly string[]) =>
    capped(lines).map((line) => paint(style, `  ${verb.padEnd(9)} ${line}`));
  return paragraphs(
    [`${title}${change === 'create' ? ' is new' : ''}: ${paint(undefined, headline(impact))}.`],
    plain(capped(fields.map(describeField))),
    [
      ...marked('green', '+ create', [...objects.created, ...grouped(pods.created)]),
      ...marked('yellow', '~ update', objects.updated),
      ...marked('yellow', '~ restart', grouped(pods.restarted)),
      ...marked('yellow', '> request', requests),
      ...marked('red', '- delete', [...objects.deleted, ...grouped(pods.deleted)]),
    ],
    plain([...demandLine(impact.demand), ...kept, ...notes]),
  );
}

/** `skipped` are the objects of other kinds in the files. */
export function skippedLines(skipped: readonly string[], paint: Paint): string[] {
  if (skipped.length === 0) return [];
  const head = 'Skipped, and may have changed; kubectl diff compares the kinds that Muster does not run:';
  return [paint('yellow', head), ...capped(skipped).map((line) => paint(undefined, `  ${line}`))];
}
