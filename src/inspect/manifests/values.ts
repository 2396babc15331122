// Converts YAML's nodes to JSON values as kubectl does, and remembers where each field was written.
import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from 'yaml';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { aliasResolver, TextError } from '../../lib/yaml.ts';
import { MAX_FILE_MIB } from './files.ts';
import { MAX_DEPTH } from './syntax.ts';

export type Path = readonly (string | number)[];

/** Offsets in the text. */
interface Place {
  key: number;
  value: number;
  /** How a number or boolean was spelled: `2.10`, `yes`. */
  spelling?: string;
}

function placeOf(key: ParsedNode | null, value: ParsedNode | null): Place {
  const start = (key ?? value)?.range[0] ?? 0;
  const spelling = isScalar(value) && typeof value.value !== 'string' ? value.source : undefined;
  return { key: start, value: value && spelling !== '' ? value.range[0] : start, spelling };
}

/** Reads the documents of one file. An alias shares its anchor's value. */
export class ValueReader {
  /** The later one wins, as in kubectl. */
  readonly repeatedKeys: { key: string; offset: number; first: number }[] = [];
  /** For each mapping and list, the places of its members. */
  readonly #places = new WeakMap<object, Map<string | number, Place>>();
  readonly #resolveAliases = aliasResolver({ mebibytes: MAX_FILE_MIB, nodeSize: 1, depth: MAX_DEPTH });
  readonly #anchored = new Map<unknown, unknown>();
  #targets = new Map<unknown, unknown>();

  readDocument(root: ParsedNode): unknown {
    this.#targets = this.#resolveAliases(root);
    return this.#read(root);
  }

  /** Where a field of `value`, which starts at `start`, was written. If it is absent, the nearest key around it. */
  placeOf(value: unknown, start: number, path: Path): Place {
    let place: Place = { key: start, value: start };
    for (const key of path) {
      const found = typeof value === 'object' && value ? this.#places.get(value)?.get(key) : undefined;
      if (!found) return { key: place.key, value: place.key };
      [place, value] = [found, (value as JsonObject)[key]];
    }
    return place;
  }

  #read(node: ParsedNode | null): unknown {
    if (isAlias(node)) return this.#anchored.get(this.#targets.get(node));
    const value = this.#convert(node);
    if (node?.anchor) this.#anchored.set(node, value);
    return value;
  }

  #convert(node: ParsedNode | null): unknown {
    if (isMap(node)) return this.#mapping(node);
    if (isSeq(node)) {
      const list = node.items.map((item) => this.#read(item));
      this.#places.set(list, new Map(node.items.map((item, index) => [index, placeOf(null, item)])));
      return list;
    }
    if (!isScalar(node)) return null;
    if (typeof node.value === 'symbol') return node.source;
    return node.value instanceof Uint8Array ? Buffer.from(node.value).toString() : node.value;
  }

  /** Go applies a merge where it stands, so it replaces the keys above it. */
  #mapping(node: YAMLMap.Parsed): JsonObject {
    const fields = new Map<string, unknown>();
    const places = new Map<string | number, Place>();
    const written = new Map<string, number>();
    for (const { key, value } of node.items) {
      if (isScalar(key) && typeof key.value === 'symbol') {
        // Last to first, since the first of several wins.
        for (const merged of [this.#read(value)].flat().toReversed()) {
          if (!isObject(merged))
            throw new TextError(key.range[0], '<< takes a mapping, or a list of mappings');
          for (const [name, field] of Object.entries(merged)) fields.set(name, field);
          for (const [name, place] of this.#places.get(merged) ?? []) places.set(name, place);
        }
        continue;
      }
      const name = this.#keyOf(key, node);
      const place = placeOf(key, value);
      const first = written.get(name);
      if (first !== undefined) this.repeatedKeys.push({ key: name, offset: place.key, first });
      written.set(name, place.key);
      fields.set(name, this.#read(value));
      places.set(name, place);
    }
    const mapping = Object.fromEntries(fields);
    this.#places.set(mapping, places);
    return mapping;
  }

  #keyOf(node: ParsedNode | null, mapping: ParsedNode): string {
    const key = this.#read(node);
    if (typeof key === 'string' || typeof key === 'number' || typeof key === 'boolean') return String(key);
    const hint = isMap(node) ? '; if {{ }} is a template, fill it in first, as with helm template' : '';
    throw new TextError((node ?? mapping).range[0], `a key must be text${hint}`);
  }
}
