// `muster status --watch`: a terminal is redrawn in place, and a pipe gets each change as it comes.
import type { Mirror } from '../inspect/live/mirror.ts';
import type { Row } from '../inspect/live/overview.ts';
import { columnWidths, counted, fitted, table } from '../inspect/print/text.ts';
import { SECOND } from '../lib/time.ts';
import { messageOf } from '../lib/user-error.ts';
import { type Flags, paint, printAs, printLines } from './inspect-setup.ts';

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

const GATHER_FOR = 200;
const [HOME, CLEAR_LINE, CLEAR_BELOW] = ['\u001b[H', '\u001b[K', '\u001b[J'];

function onTerminal(notices: () => readonly string[]): (view: View) => void {
  return ({ lines, items, empty }) => {
    const { columns, rows } = process.stdout;
    const all = [...notices(), ...(items.length > 0 ? lines() : [empty])];
    const room = (rows || Infinity) - 1;
    const shown =
      all.length > room
        ? [...all.slice(0, room - 1), `… and ${counted(all.length - room + 1, 'more line')}`]
        : all;
    process.stdout.write(
      HOME +
        shown.map((line) => `${fitted(line, columns || Infinity)}${CLEAR_LINE}\n`).join('') +
        CLEAR_BELOW,
    );
  };
}

function toPipe(flags: Flags): (view: View) => void {
  let known = new Map<string, Row>();
  let widths: number[] | undefined;
  return ({ items, rows, lines, empty }) => {
    const current = new Map(items.map((row) => [`${row.namespace}/${row.kind}/${row.name}`, row]));
    const changed = [...current].filter(
      ([key, row]) => JSON.stringify(known.get(key)) !== JSON.stringify(row),
    );
    const gone = [...known].filter(([key]) => !current.has(key));
    const news: Row[] = [
      ...changed.map(([, row]) => row),
      ...gone.map(([, { kind, name, namespace, created }]) => ({
        kind,
        name,
        namespace,
        created,
        state: 'Deleted',
        readyPods: 0,
        pods: 0,
        gpus: 0,
      })),
    ];
    known = current;
    if (news.length === 0) return;
    if (flags.output !== 'text') {
      for (const row of news) {
        if (flags.output === 'yaml') printLines(['---']);
        printAs(flags, row, () => []);
      }
    } else if (rows) {
      const cells = [...(widths ? [] : [rows.head]), ...news.map(rows.cells)];
      widths = columnWidths(cells, widths);
      printLines(table(cells, widths));
    } else {
      printLines([...(items.length > 0 ? lines() : [empty]), '']);
    }
  };
}

/** Returns on SIGINT or SIGTERM. */
export async function keepShowing(
  mirror: Mirror,
  current: () => View,
  flags: Flags,
  warnings: readonly string[],
): Promise<void> {
  const isTerminal = process.stdout.isTTY && flags.output === 'text' && process.env.TERM !== 'dumb';
  let trouble: string | undefined;
  const show = isTerminal ? onTerminal(() => (trouble ? [...warnings, trouble] : warnings)) : toPipe(flags);
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());

  let due: NodeJS.Timeout | undefined;
  const showSoon = () => {
    due ??= setTimeout(() => {
      due = undefined;
      show(current());
    }, GATHER_FOR);
  };
  // Ages move, and causes come due, without any object changing.
  const ticking = setInterval(showSoon, isTerminal ? SECOND : 10 * SECOND);
  show(current());
  await mirror.follow(stopping.signal, {
    changed() {
      trouble = undefined;
      showSoon();
    },
    failed(error) {
      const message = paint(undefined, `muster: ${messageOf(error)}; trying again`);
      if (!isTerminal && !trouble) console.error(message);
      trouble = message;
    },
  });
  clearInterval(ticking);
  clearTimeout(due);
}
