// kubectl lets brackets and quotes continue on lines that are indented less than YAML asks for, and people write
// them so. Indenting those lines changes no value, and lets a strict parser read the file.
import { CST, Lexer } from 'yaml';

export interface Reindented {
  text: string;
  /** The spaces added, by line number. */
  added?: Map<number, number>;
}

const MAX_RELEXED_CHARACTERS = 2 ** 25;
const QUOTED = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'`;
const CLOSED_QUOTE = new RegExp(`^(?:${QUOTED})$`, 's');
const FLOW_TOKEN = new RegExp(String.raw`(?<![\w.-])(?:${QUOTED})|(?<=\s)#[^\n]*|[[\]{}]`, 'gs');

/** Where the first bracket or quote opens that the parser would take for unclosed. */
export function firstUnclosed(text: string): number | undefined {
  let [offset, depth, opened, isPlain] = [0, 0, 0, false];
  for (const token of new Lexer().lex(text)) {
    if (token === CST.FLOW_END) return opened;
    if (token === CST.DOCUMENT) continue;
    if (token === CST.SCALAR) {
      isPlain = true;
      continue;
    }
    if (!isPlain) {
      if (depth === 0) opened = offset;
      if (token === '[' || token === '{') depth++;
      else if (token === ']' || token === '}') depth = Math.max(depth - 1, 0);
      else if (/^["']/.test(token) && !CLOSED_QUOTE.test(token)) return opened;
    }
    isPlain = false;
    offset += token.length;
  }
  return depth > 0 ? opened : undefined;
}

/** The offset just after the bracket or quote that closes the one at `start`. */
export function endOfFlow(text: string, start: number): number | undefined {
  let depth = 0;
  FLOW_TOKEN.lastIndex = start;
  for (let match; (match = FLOW_TOKEN.exec(text));) {
    if (depth === 0 && match.index !== start) return undefined;
    if (match[0] === '[' || match[0] === '{') depth++;
    else if (match[0] === ']' || match[0] === '}') depth--;
    if (depth === 0) return FLOW_TOKEN.lastIndex;
  }
  return undefined;
}

export function reindented(original: string): Reindented {
  const added = new Map<number, number>();
  let text = original;
  for (let work = 0; work < MAX_RELEXED_CHARACTERS; work += text.length + original.length) {
    const start = firstUnclosed(text);
    const end = start === undefined ? undefined : endOfFlow(text, start);
    if (start === undefined || end === undefined) break;
    const before = text.slice(0, start).split('\n');
    const lines = text.slice(start, end).split('\n');
    const width = Math.min((before.at(-1)?.length ?? 0) + 1, 200);
    const cannotHelp = added.has(before.length + 1) || lines.some((line) => /^---(\s|$)/.test(line));
    if (lines.length === 1 || cannotHelp) break;
    for (let index = 1; index < lines.length; index++) added.set(before.length + index, width);
    text = text.slice(0, start) + lines.join(`\n${' '.repeat(width)}`) + text.slice(end);
  }
  return { text, added };
}
