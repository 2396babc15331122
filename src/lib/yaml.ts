import {
  type Alias,
  isAlias,
  isCollection,
  isNode,
  isPair,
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

/** A mistake at an offset in a text. */
export class TextError extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

interface AliasLimits {
  /** How much text the aliases may add. */
  mebibytes: number;
  /** The characters that a value counts as, however empty it is. */
  nodeSize: number;
  /** How deep values may be nested, with the aliases expanded. */
  depth: number;
}

/**
 * Returns a function that finds the node behind each alias of a document, and throws a `TextError` once the documents
 * that it was given pass a limit. It expands nothing. The library's own limit counts aliases, and so lets through a
 * long text or an empty list repeated at will.
 */
export function aliasResolver(limits: AliasLimits): (root: unknown) => Map<Alias, Node> {
  let added = 0;
  return (root) => {
    const targets = new Map<Alias, Node>();
    const anchors = new Map<string, Node>();
    const extents = new Map<Node, { size: number; height: number }>();

    function follow(alias: Alias, offset: number) {
      const target = anchors.get(alias.source);
      const fix = 'define it earlier in the same document, or quote text that starts with *';
      if (!target) throw new TextError(offset, `this alias has no anchor; ${fix}`);
      const extent = extents.get(target);
      if (!extent) throw new TextError(offset, 'this alias is inside its own anchor');
      if ((added += extent.size) > limits.mebibytes * 2 ** 20)
        throw new TextError(offset, `aliases expand it by more than ${limits.mebibytes} MiB`);
      targets.set(alias, target);
      return extent;
    }

    function measure(node: Node, depth: number) {
      const offset = node.range?.[0] ?? 0;
      const size = limits.nodeSize + (isScalar(node) ? (node.source?.length ?? 0) : 0);
      const extent = isAlias(node) ? follow(node, offset) : { size, height: 0 };
      if (depth + extent.height > limits.depth)
        throw new TextError(offset, `nested deeper than the limit of ${limits.depth}`);
      if (node.anchor) anchors.set(node.anchor, node);
      const items: unknown[] = isCollection(node) ? node.items : [];
      for (const member of items
        .flatMap((item) => (isPair(item) ? [item.key, item.value] : item))
        .filter(isNode)) {
        const inner = measure(member, depth + 1);
        extent.size += inner.size;
        extent.height = Math.max(extent.height, inner.height + 1);
      }
      if (node.anchor) extents.set(node, extent);
      return extent;
    }

    if (isNode(root)) measure(root, 0);
    return targets;
  };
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
    const targets = aliasResolver({ mebibytes: 1, nodeSize: 20, depth: Infinity })(document.contents);
    visit(document, {
      Node(key, node) {
        // Go refuses these too. The library would print each to the operator's log.
        if (key === 'key' && isCollection(node)) throw new Error('a key is a list or a mapping');
        return isAlias(node) ? targets.get(node) : undefined;
      },
    });
    const value: unknown = document.toJS();
    return { value: JSON.parse(JSON.stringify(value ?? null)) as unknown };
  } catch (error) {
    return { error: messageOf(error).split('\n')[0] ?? '' };
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
