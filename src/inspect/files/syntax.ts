// From text to YAML's nodes, or to the first mistake. No message quotes the text, which may be a Secret's.
import {
  type ErrorCode,
  isNode,
  parseAllDocuments,
  type ParsedNode,
  type Range,
  visit,
  type YAMLError,
} from 'yaml';
import { KUBERNETES_YAML } from '../../lib/yaml.ts';
import { Unreadable } from './finding.ts';
import { MAX_DEPTH, MAX_PIECES } from './limits.ts';
import { endOfFlow, firstUnclosed, type Reindented, reindented } from './outdented.ts';

export interface Syntax extends Reindented {
  documents: (ParsedNode | Unreadable)[];
}

const MISALIGNED = 'check that this line is indented like its neighbours, and that its key ends in ": "';
const EXPLANATIONS: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab indents this line; use spaces',
  BLOCK_AS_IMPLICIT_KEY:
    'a second ": " follows one key; quote the value, or check the next line\'s indentation',
  MULTILINE_IMPLICIT_KEY: `this is not a key and a value; ${MISALIGNED}`,
  BAD_DQ_ESCAPE: 'unknown escape in double quotes; double the backslash, or use single quotes',
  BAD_SCALAR_START: 'plain text cannot start with this character; quote it',
  TAG_RESOLVE_FAILED: 'this is not a tag that YAML knows; quote text that starts with !',
  UNEXPECTED_TOKEN: 'unexpected text; check the indentation, quotes and commas here',
  RESOURCE_EXHAUSTION: `nested deeper than the limit of ${MAX_DEPTH}`,
};

/** Pasted from a web page or a word processor, these look right and are not. */
const LOOK_ALIKES: [RegExp, string][] = [
  [/(?<=^ *|:)\u00a0/m, 'this is a no-break space; use a plain one'],
  [/^ *\/[/*]/m, 'JSON has no comments, and those of YAML start with #'],
  [/^(<{7}|>{7}) /m, 'a merge conflict is left in the file; resolve it'],
  [/^```/m, 'a Markdown fence is left in the file; remove it'],
  [/^ *\{\{/m, 'this is a template; fill it in first, as with helm template'],
];

/** Go's reader has no objection to these. */
const isTolerated = ({ message }: YAMLError) => message.startsWith('Comments must be separated');

function explain({ code, message, pos: [offset] }: YAMLError, text: string, start: number): Unreadable {
  const lineEnd = text.indexOf('\n', text.indexOf('\n', offset) + 1);
  const upToHere = text.slice(start, lineEnd < offset ? undefined : lineEnd);
  for (const [pattern, explanation] of LOOK_ALIKES) {
    const found = upToHere.search(pattern);
    if (found >= 0) return new Unreadable(start + found, explanation);
  }
  const unclosed = code === 'RESOURCE_EXHAUSTION' ? undefined : firstUnclosed(upToHere);
  if (unclosed !== undefined && /closing|end with/.test(message))
    return new Unreadable(start + unclosed, `this ${upToHere[unclosed]} is never closed`);
  const general = message.charAt(0).toLowerCase() + message.slice(1).replace(/: .*/s, '');
  const isMisaligned = code === 'BAD_INDENT' || message.startsWith('Implicit');
  return new Unreadable(offset, EXPLANATIONS[code] ?? (isMisaligned ? `${general}; ${MISALIGNED}` : general));
}

function documentsOf(text: string): Syntax['documents'] {
  const parsed = parseAllDocuments(text, { ...KUBERNETES_YAML, uniqueKeys: false, prettyErrors: false });
  return parsed.flatMap(({ errors, contents, range }): Syntax['documents'] => {
    const error = errors.find((candidate) => !isTolerated(candidate));
    if (error) return [explain(error, text, range[0])];
    return contents ? [contents] : [];
  });
}

/** JSON objects one after another, as `jq` prints them, become documents without moving to other lines. */
function jsonStream(text: string): Syntax | undefined {
  const documents: Syntax['documents'] = [];
  const next = /\s*(?=\{)/y;
  let end = 0;
  for (; next.test(text); next.lastIndex = end) {
    const start = next.lastIndex;
    end = endOfFlow(text, start) ?? 0;
    const [node] = end ? documentsOf(text.slice(start, end)) : [];
    if (!node || node instanceof Unreadable) return undefined;
    visit(node, (_, inner) => {
      if (isNode(inner)) inner.range = inner.range?.map((offset) => offset + start) as Range;
    });
    documents.push(node);
  }
  return text.slice(end).trim() === '' ? { text, added: new Map(), documents } : undefined;
}

/** The parser holds a kilobyte or so for each value, so they are counted first, roughly. */
function beyondCounting(text: string): Unreadable | undefined {
  let pieces = 0;
  for (const { index } of text.matchAll(/[,[{]?\n(?: *- )?|[,[{]|[-?] /g)) {
    if (++pieces > MAX_PIECES)
      return new Unreadable(index, `past the limit of ${MAX_PIECES} lines and list items; split the file`);
  }
  return undefined;
}

export function parseSyntax(text: string): Syntax {
  const tooLong = beyondCounting(text);
  if (tooLong) return { text, added: new Map(), documents: [tooLong] };
  const mistakes = (documents: Syntax['documents']) => documents.filter((each) => each instanceof Unreadable);
  const strict = { text, added: new Map<number, number>(), documents: documentsOf(text) };
  if (mistakes(strict.documents).length === 0) return strict;
  const stream = jsonStream(text);
  if (stream) return stream;
  const mended = reindented(text);
  const documents = mended.added.size > 0 ? documentsOf(mended.text) : strict.documents;
  return mistakes(documents).length < mistakes(strict.documents).length ? { ...mended, documents } : strict;
}
