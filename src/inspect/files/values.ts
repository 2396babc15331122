// From YAML's nodes to JSON values as kubectl converts them, remembering where each field was written.
import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { Unreadable } from './finding.ts';
import { inMebibytes, MAX_DEPTH, MAX_FILE_BYTES } from './limits.ts';

/** Offsets in the text. */
export interface Place {
  key: number;
  value: number;
  /** How a number or boolean was spelled: `2.10`, `yes`. */
  spelling?: string;
}

type Node = ParsedNode | null;

function scalarValue({ value, source }: Scalar.Parsed): unknown {
  if (typeof value === 'symbol') return source;
  return value instanceof Uint8Array ? Buffer.from(value).toString() : value;
}

function placeOf(key: Node, value: Node): Place {
  const start = (key ?? value)?.range[0] ?? 0;
  const spelling = isScalar(value) && typeof value.value !== 'string' ? value.source : undefined;
  return { key: start, value: value && spelling !== '' ? value.range[0] : start, spelling };
}

/** Reads the documents of one file. An alias shares its anchor's value, so a bomb is refused without being built. */
export class ValueReader {
  /** For each mapping and list, its members. */
  readonly places = new WeakMap<object, Map<string | number, Place>>();
  /** The later one wins, as in kubectl. */
  readonly repeatedKeys: { key: string; offset: number; first: number }[] = [];
  readonly #anchors = new Map<string, { value: unknown; size: number; height: number } | 'open'>();
  #size = 0;
  #deepest = 0;

  read(node: Node, depth = 0): unknown {
    if (!node) return null;
    this.#grow(node, 1, depth);
    if (isAlias(node)) return this.#follow(node, node.source, depth);
    if (!node.anchor) return this.#convert(node, depth);
    this.#anchors.set(node.anchor, 'open');
    const [size, deepest] = [this.#size, this.#deepest];
    this.#deepest = depth;
    const value = this.#convert(node, depth);
    this.#anchors.set(node.anchor, { value, size: this.#size - size, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  /** Anchors end with their document. */
  nextDocument(): void {
    this.#anchors.clear();
  }

  #grow({ range: [offset] }: ParsedNode, size: number, depth: number): void {
    this.#size += size;
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth > MAX_DEPTH) throw new Unreadable(offset, `nested deeper than the limit of ${MAX_DEPTH}`);
    if (this.#size <= MAX_FILE_BYTES) return;
    throw new Unreadable(offset, `aliases expand the file past the limit of ${inMebibytes(MAX_FILE_BYTES)}`);
  }

  #follow(alias: ParsedNode, name: string, depth: number): unknown {
    const anchor = this.#anchors.get(name);
    if (anchor === 'open') throw new Unreadable(alias.range[0], 'this alias is inside its own anchor');
    if (!anchor) {
      const fix = 'define it earlier in the same document, or quote text that starts with *';
      throw new Unreadable(alias.range[0], `this alias has no anchor; ${fix}`);
    }
    this.#grow(alias, anchor.size, depth + anchor.height);
    return anchor.value;
  }

  #convert(node: ParsedNode, depth: number): unknown {
    if (isMap(node)) return this.#mapping(node, depth);
    if (isSeq(node)) {
      const list = node.items.map((item) => this.read(item, depth + 1));
      this.places.set(list, new Map(node.items.map((item, index) => [index, placeOf(null, item)])));
      return list;
    }
    if (!isScalar(node)) return null;
    const value = scalarValue(node);
    this.#grow(node, typeof value === 'string' ? value.length : 0, depth);
    return value;
  }

  /** Go applies a merge where it stands, so it replaces the keys above it. */
  #mapping(node: YAMLMap.Parsed, depth: number): JsonObject {
    const fields = new Map<string, unknown>();
    const places = new Map<string | number, Place>();
    const written = new Map<string, number>();
    for (const { key, value } of node.items) {
      if (isScalar(key) && typeof key.value === 'symbol') {
        for (const merged of this.#merged(key, value, depth)) {
          for (const [name, field] of Object.entries(merged)) fields.set(name, field);
          for (const [name, place] of this.places.get(merged) ?? []) places.set(name, place);
        }
        continue;
      }
      const name = this.#keyOf(key ?? node, depth);
      const place = placeOf(key, value);
      const first = written.get(name);
      if (first !== undefined) this.repeatedKeys.push({ key: name, offset: place.key, first });
      written.set(name, place.key);
      fields.set(name, this.read(value, depth + 1));
      places.set(name, place);
    }
    const mapping = Object.fromEntries(fields);
    this.places.set(mapping, places);
    return mapping;
  }

  #keyOf(node: ParsedNode, depth: number): string {
    const key = this.read(node, depth + 1);
    if (typeof key === 'string' || typeof key === 'number' || typeof key === 'boolean') return String(key);
    const hint = isMap(node) ? '; if {{ }} is a template, fill it in first, as with helm template' : '';
    throw new Unreadable(node.range[0], `a key must be text${hint}`);
  }

  /** Last to first, since the first of several wins. */
  #merged(key: ParsedNode, node: Node, depth: number): JsonObject[] {
    const value = this.read(node, depth);
    const all: unknown[] = Array.isArray(value) ? value : [value];
    if (all.every(isObject)) return all.toReversed();
    throw new Unreadable(key.range[0], '<< takes a mapping, or a list of mappings');
  }
}
