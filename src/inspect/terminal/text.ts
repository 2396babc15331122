// Words, numbers and columns for a terminal.
import stringWidth from 'string-width';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import { printableLines } from './escape.ts';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export type Style = keyof typeof CODES;
export type Paint = (style: Style | undefined, text: string) => string;

const printable = (text: string) => printableLines(text).replaceAll('\t', '  ').replaceAll('\n', ' ');

/** Colours only for a terminal, and never with NO_COLOR. Whatever is painted is also made printable. */
export function paintFor(stream: { isTTY?: boolean }, env: NodeJS.ProcessEnv): Paint {
  const inColour = stream.isTTY && !env.NO_COLOR && env.TERM !== 'dumb';
  return (style, text) =>
    inColour && style && text ? `\u001b[${CODES[style]}m${printable(text)}\u001b[0m` : printable(text);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The sections that have any lines, with a blank line between them. */
export function paragraphs(...sections: Rows): string[] {
  return sections.flatMap((lines) => (lines.length > 0 ? ['', ...lines] : [])).slice(1);
}

/** Cuts a painted line so that it does not wrap. All its colour codes stay. */
export function fitted(line: string, width: number): string {
  if (stringWidth(line) < width) return line;
  let room = width - 2;
  const ifRoom = ({ segment }: Intl.SegmentData) => ((room -= stringWidth(segment)) >= 0 ? segment : '');
  const cut = (text: string) => Array.from(new Intl.Segmenter().segment(text), ifRoom).join('');
  const parts = line.split(/(\p{Cc}\[\d+m)/u).map((part, index) => (index % 2 === 1 ? part : cut(part)));
  return `${parts.join('')}…`;
}

type Rows = readonly (readonly string[])[];

export function columnWidths(rows: Rows, atLeast: readonly number[] = []): number[] {
  const widths = [...atLeast];
  for (const row of rows)
    row.forEach((cell, index) => (widths[index] = Math.max(widths[index] ?? 0, stringWidth(cell))));
  return widths;
}

/** Three spaces apart, as kubectl's. */
export function table(rows: Rows, widths = columnWidths(rows)): string[] {
  const padded = (cell: string, index: number) => cell + ' '.repeat((widths[index] ?? 0) - stringWidth(cell));
  return rows.map((row) => row.map(padded).join('   ').trimEnd());
}

/** In its largest unit that gives at least 2: `90s`, `5m`, `30h`, `12d`. */
export function ageOf(time: string | undefined, now: number): string {
  const seconds = Math.max(now - (parseTimestamp(time) ?? now), 0) / SECOND;
  const units = Object.entries({ d: 86_400, h: 3600, m: 60 });
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}
