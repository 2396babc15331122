// Parses text into YAML's nodes, or finds each document's first mistake. No message quotes the text, which may be a Secret's.
import {
  type ErrorCode,
  isNode,
  parseAllDocuments,
  type ParsedNode,
  type Range,
  visit,
  type YAMLError,
} from 'yaml';
import { KUBERNETES_YAML, TextError } from '../../lib/yaml.ts';
import { endOfFlow, firstUnclosed, type Reindented, reindented } from './reindent.ts';

export interface Syntax extends Reindented {
  documents: (ParsedNode | TextError)[];
}

export const MAX_DEPTH = 200;
const MAX_PIECES = 500_000;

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

/** kubectl accepts these. */
const isTolerated = ({ message }: YAMLError) => message.startsWith('Comments must be separated');

function explain({ code, message, pos: [offset] }: YAMLError, text: string, start: number): TextError {
  const lineEnd = text.indexOf('\n', text.indexOf('\n', offset) + 1);
  const upToHere = text.slice(start, lineEnd < offset ? undefined : lineEnd);
  for (const [pattern, explanation] of LOOK_ALIKES) {
    const found = upToHere.search(pattern);
    if (found >= 0) return new TextError(start + found, explanation);
  }
  const unclosed = code === 'RESOURCE_EXHAUSTION' ? undefined : firstUnclosed(upToHere);
  if (unclosed !== undefined && /closing|end with/.test(message))
    return new TextError(start + unclosed, `this ${upToHere[unclosed]} is never closed`);
  const general = message.charAt(0).toLowerCase() + message.slice(1).replace(/: .*/s, '');
  const isMisaligned = code === 'BAD_INDENT' || message.startsWith('Implicit');
  return new TextError(offset, EXPLANATIONS[code] ?? (isMisaligned ? `${general}; ${MISALIGNED}` : general));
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
    if (!node || node instanceof TextError) return undefined;
    visit(node, (_, inner) => {
      if (isNode(inner)) inner.range = inner.range?.map((offset) => offset + start) as Range;
    });
    documents.push(node);
  }
  return text.slice(end).trim() === '' ? { text, documents } : undefined;
}

/** The parser holds a kilobyte or so for each value, so they are counted first, roughly. */
function findTooManyValues(text: string): TextError | undefined {
  let pieces = 0;
  for (const { index } of text.matchAll(/[,[{]?\n(?: *- )?|[,[{]|[-?] /g)) {
    if (++pieces > MAX_PIECES)
      return new TextError(index, `past the limit of ${MAX_PIECES} lines and list items; split the file`);
  }
  return undefined;
}

/** Text that is not YAML may still be something that kubectl reads: a stream of JSON, or YAML with too little indentation. */
export function parseSyntax(text: string): Syntax {
  const tooMany = findTooManyValues(text);
  if (tooMany) return { text, documents: [tooMany] };
  const mistakesIn = ({ documents }: Syntax) => documents.filter((each) => each instanceof TextError).length;
  const strict = { text, documents: documentsOf(text) };
  if (mistakesIn(strict) === 0) return strict;
  const stream = jsonStream(text);
  if (stream) return stream;
  const indented = reindented(text);
  const lenient = indented.text === text ? strict : { ...indented, documents: documentsOf(indented.text) };
  return mistakesIn(lenient) < mistakesIn(strict) ? lenient : strict;
}
