import {
  type Document,
  isAlias,
  isCollection,
  isScalar,
  LineCounter,
  type Node,
  parseDocument,
  type ScalarTag,
  type SchemaOptions,
  type Tags,
  visit,
} from 'yaml';
import { messageOf } from './user-error.ts';

/** In characters. A value counts as at least a few, however empty it is. */
const MAX_ALIAS_EXPANSION = 2 ** 20;
const SIZE_OF_A_NODE = 20;
const REPLACED_TAGS = /:(timestamp|int|float|omap|pairs|set)$/;
const NUMBER =
  /^[-+]?(?:0x[\da-f_]+|0o[0-7_]+|0b[01_]+|(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:e[-+]?\d+)?)$/i;

function readNumber(text: string): number | string {
  const digits = text.replaceAll('_', '').replace(/^[-+]/, '');
  const value = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  if (!Number.isFinite(value)) return text;
  return text.startsWith('-') ? -value : value;
}

const numberTag = (name: string): ScalarTag => ({
  tag: `tag:yaml.org,2002:${name}`,
  default: true,
  test: NUMBER,
  identify: (value) => typeof value === 'number',
  resolve: readNumber,
  stringify: ({ value }) => String(value),
});

/**
 * Go's reader, which Kubernetes and Ray's operator use, knows no timestamps, sets, ordered maps or base 60,
 * and takes `.` and `e2` for text where YAML 1.1 sees numbers.
 */
function asGoReads(tags: Tags): Tags {
  const kept = tags.filter((tag) => typeof tag === 'string' || !REPLACED_TAGS.test(tag.tag));
  return [...kept, numberTag('int'), numberTag('float')];
}

/** YAML 1.1, where bare `on` and `yes` are booleans and `<<` merges. */
export const KUBERNETES_YAML: SchemaOptions & { version: '1.1' } = { version: '1.1', customTags: asGoReads };

/** The library's own limit counts aliases, and so lets through a long text or an empty list repeated at will. */
function expandAliases(document: Document): void {
  const anchors = new Map<string, Node>();
  const met = new Set<Node>();
  let expansion = 0;
  visit(document, {
    Node(key, node, path) {
      // Go refuses these too. The library would print each to the operator's log.
      if (key === 'key' && isCollection(node)) throw new Error('a key is a list or a mapping');
      if (isAlias(node)) {
        const target = anchors.get(node.source);
        if (!target || path.includes(target))
          throw new Error('an alias has no anchor before it, or is inside it');
        return target;
      }
      if (met.has(node)) expansion += SIZE_OF_A_NODE + (isScalar(node) ? (node.source?.length ?? 0) : 0);
      else if (node.anchor) anchors.set(node.anchor, node);
      met.add(node);
      if (expansion > MAX_ALIAS_EXPANSION) throw new Error('aliases expand it by more than 1 MiB');
      return undefined;
    },
  });
}

/** Reads one document from a field of a spec. The error gives the position but does not quote the text, which may hold a secret. */
export function parseYaml(
  text: string,
): { value: unknown; error?: undefined } | { value?: undefined; error: string } {
  const { stackTraceLimit } = Error;
  try {
    // The library makes an Error of every mistake, and their stacks would be most of the cost.
    Error.stackTraceLimit = 0;
    // Go lets the later of two keys win, and the search for them takes quadratic time.
    // So does quoting the line of each of many errors.
    const lineCounter = new LineCounter();
    const document = parseDocument(text, {
      ...KUBERNETES_YAML,
      uniqueKeys: false,
      prettyErrors: false,
      lineCounter,
    });
    const [error] = document.errors;
    if (error) {
      const { line, col } = lineCounter.linePos(error.pos[0]);
      return { error: `${error.message.split('\n')[0]} at line ${line}, column ${col}` };
    }
    expandAliases(document);
    const value: unknown = document.toJS();
    return { value: JSON.parse(JSON.stringify(value ?? null)) as unknown };
  } catch (error) {
    return { error: messageOf(error).split('\n')[0] ?? '' };
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
