// Words, numbers and columns for a terminal.
import { stripVTControlCharacters } from 'node:util';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import type { Demand } from '../demand.ts';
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

const widthOf = (cell: string) => stripVTControlCharacters(cell).length;

/** Cuts a painted line so that it does not wrap. */
export function fitted(line: string, width: number): string {
  if (widthOf(line) < width) return line;
  let room = width - 2;
  const parts = line.split(/(\p{Cc}\[\d+m)/u).map((part, index) => {
    if (index % 2 === 1) return part;
    const kept = part.slice(0, Math.max(room, 0));
    room -= part.length;
    return kept;
  });
  return `${parts.join('')}…`;
}

export function columnWidths(
  rows: readonly (readonly string[])[],
  atLeast: readonly number[] = [],
): number[] {
  const widths = [...atLeast];
  for (const row of rows)
    row.forEach((cell, index) => (widths[index] = Math.max(widths[index] ?? 0, widthOf(cell))));
  return widths;
}

/** Three spaces apart, as kubectl's. */
export function table(rows: readonly (readonly string[])[], widths = columnWidths(rows)): string[] {
  const padded = (cell: string, index: number) => cell + ' '.repeat((widths[index] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(padded).join('   ').trimEnd());
}

/** In its largest unit that gives at least 2: `90s`, `5m`, `30h`, `12d`. */
export function ageOf(time: string | undefined, now: number): string {
  const seconds = Math.max(now - (parseTimestamp(time) ?? now), 0) / SECOND;
  const units = Object.entries({ d: 86_400, h: 3600, m: 60 });
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

const rounded = (value: number) => String(Number(value.toFixed(2)));

function describeBytes(bytes: number): string {
  const power = [4, 3, 2, 1].find((each) => bytes >= 1024 ** each) ?? 0;
  return rounded(bytes / 1024 ** power) + (['', 'Ki', 'Mi', 'Gi', 'Ti'][power] ?? '');
}

export const DEMAND_HEADINGS = ['PODS', 'CPU', 'MEMORY', 'GPUS'];

export function demandCells({ pods, cpu, memory, gpus }: Demand): string[] {
  return [String(pods), String(Number(cpu.toFixed(3))), describeBytes(memory), rounded(gpus)];
}
