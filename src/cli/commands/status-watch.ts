// `muster status --watch`: a terminal is redrawn in place, and a pipe gets each change as it comes.
import type { Mirror } from '../../inspect/status/mirror.ts';
import type { Row } from '../../inspect/status/overview.ts';
import { columnWidths, counted, fitted, table } from '../../inspect/terminal/text.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import { type Flags, paint, printAs, printLines } from './setup.ts';

export interface View {
  items: Row[];
  /** For `-o json`. */
  value: object;
  lines: () => string[];
  /** Present for a table, whose rows can be printed one by one. */
  rows?: { head: string[]; cells: (row: Row) => string[] };
  /** What to say when there are no items. */
  empty: string;
}

const REDRAW_DELAY = 200;
const [HOME, CLEAR_LINE, CLEAR_BELOW] = ['\u001b[H', '\u001b[K', '\u001b[J'];

function onTerminal(notices: () => readonly string[]): (view: View) => void {
  return ({ lines, items, empty }) => {
    const { columns, rows } = process.stdout;
    const all = [...notices(), ...(items.length > 0 ? lines() : [empty])];
    const room = (rows || Infinity) - 1;
    const more = `… and ${counted(all.length - room + 1, 'more line')}`;
    const shown = all.length > room ? [...all.slice(0, room - 1), more] : all;
    const text = shown.map((line) => `${fitted(line, columns || Infinity)}${CLEAR_LINE}\n`).join('');
    process.stdout.write(HOME + text + CLEAR_BELOW);
  };
}

export const keyOf = ({ namespace, kind, name }: Pick<Row, 'namespace' | 'kind' | 'name'>) =>
  `${namespace}/${kind}/${name}`;

function asDeleted({ kind, name, namespace, created }: Row): Row {
  return { kind, name, namespace, created, state: 'Deleted', readyPods: 0, pods: 0, gpus: 0 };
}

function toPipe(flags: Flags): (view: View) => void {
  let known = new Map<string, Row>();
  let widths: number[] | undefined;
  return ({ items, rows, lines, empty }) => {
    const current = new Map(items.map((row) => [keyOf(row), row]));
    const updates = [
      ...items.filter((row) => JSON.stringify(known.get(keyOf(row))) !== JSON.stringify(row)),
      ...[...known.values()].filter((row) => !current.has(keyOf(row))).map(asDeleted),
    ];
    known = current;
    if (updates.length === 0) return;
    if (flags.output !== 'text') {
      for (const row of updates) {
        if (flags.output === 'yaml') printLines(['---']);
        printAs(flags, row, () => []);
      }
    } else if (rows) {
      const cells = [...(widths ? [] : [rows.head]), ...updates.map(rows.cells)];
      widths = columnWidths(cells, widths);
      printLines(table(cells, widths));
    } else {
      printLines([...(items.length > 0 ? lines() : [empty]), '']);
    }
  };
}

/** Returns on SIGINT or SIGTERM. */
export async function watchStatus(mirror: Mirror, current: () => View, flags: Flags, warnings: string[]) {
  const isTerminal = process.stdout.isTTY && flags.output === 'text' && process.env.TERM !== 'dumb';
  let failure: string | undefined;
  const show = isTerminal ? onTerminal(() => (failure ? [...warnings, failure] : warnings)) : toPipe(flags);
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());

  let due: NodeJS.Timeout | undefined;
  const showSoon = () => {
    due ??= setTimeout(() => {
      due = undefined;
      show(current());
    }, REDRAW_DELAY);
  };
  // Ages and causes change with time, even when no object does.
  const ticking = setInterval(showSoon, isTerminal ? SECOND : 10 * SECOND);
  show(current());
  await mirror.follow(stopping.signal, {
    changed() {
      failure = undefined;
      showSoon();
    },
    failed(error) {
      const message = paint(undefined, `muster: ${messageOf(error)}; trying again`);
      if (!isTerminal && !failure) console.error(message);
      failure = message;
    },
  });
  clearInterval(ticking);
  clearTimeout(due);
}
