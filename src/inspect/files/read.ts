import { isObject, type JsonObject } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';
import { didYouMean } from '../spelling.ts';
import { decode } from './decode.ts';
import { describeFinding, type Finding, type Path, type Position, Unreadable } from './finding.ts';
import { readSources, type Source } from './sources.ts';
import { parseSyntax } from './syntax.ts';
import { type Place, ValueReader } from './values.ts';

/** An object from a file. Only its `apiVersion` and `kind` are known to be there, and parts of it may be shared. */
export interface Document {
  value: JsonObject & { apiVersion: string; kind: string };
  /** Where a field was written or, if it is absent, the nearest one around it. */
  locate(path: Path, part?: 'key' | 'value'): Position;
  /** How a number or boolean was written. */
  spelling(path: Path): string | undefined;
}

export interface Reading {
  documents: Document[];
  /** What could not be read, as errors; repeated keys, as warnings. */
  findings: Finding[];
}

function positionsIn(file: string, text: string, added?: Map<number, number>): (offset: number) => Position {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    const column = offset - (starts[low] ?? 0) + 1 - (added?.get(low + 1) ?? 0);
    return { file, line: low + 1, column: Math.max(column, 1) };
  };
}

function follow(reader: ValueReader, root: unknown, start: number, path: Path): Place {
  let place: Place = { key: start, value: start };
  let value = root;
  for (const key of path) {
    const found = typeof value === 'object' && value ? reader.places.get(value)?.get(key) : undefined;
    if (!found) return { key: place.key, value: place.key };
    place = found;
    value = (value as JsonObject)[key];
  }
  return place;
}

function whyNoObject(value: unknown): string | undefined {
  if (Array.isArray(value)) return 'this is a list; part objects with ---, or make them the items of a List';
  if (!isObject(value)) return 'this is not a Kubernetes object, which has apiVersion, kind and metadata';
  const missing = ['apiVersion', 'kind'].find((key) => typeof value[key] !== 'string' || value[key] === '');
  if (!missing) return undefined;
  const typo = Object.keys(value).find((key) => key !== missing && didYouMean(key, [missing]));
  return `this object has no ${missing}; ${typo ? `did you mean that by "${typo}"?` : 'add it'}`;
}

/** The objects in a document: itself, or the items of a List. */
function objectsIn(
  reader: ValueReader,
  value: unknown,
  start: number,
): ([Document['value'], number] | Unreadable)[] {
  if (value === null) return [];
  const objection = whyNoObject(value);
  if (objection) return [new Unreadable(start, objection)];
  const object = value as Document['value'];
  if (!object.kind.endsWith('List') || !('items' in object)) return [[object, start]];
  const items: unknown = object.items ?? [];
  const startOf = (...path: Path) => follow(reader, object, start, path).value;
  if (!Array.isArray(items)) return [new Unreadable(startOf('items'), 'items must be a list')];
  return items.flatMap((item: unknown, index) => {
    // The API server leaves the type off the items of a RayJobList.
    if (isObject(item) && object.kind !== 'List' && !item.kind && !item.apiVersion)
      Object.assign(item, { apiVersion: object.apiVersion, kind: object.kind.slice(0, -'List'.length) });
    return objectsIn(reader, item, startOf('items', index));
  });
}

export function readSource({ file, bytes }: Source): Reading {
  const { text, fault } = decode(bytes);
  const syntax = fault ? { text, added: undefined, documents: [fault] } : parseSyntax(text);
  const at = positionsIn(file, syntax.text, syntax.added);
  const reader = new ValueReader();
  const documents: Document[] = [];
  const findings: Finding[] = [];
  const refuse = ({ offset, message }: Unreadable) =>
    findings.push({ ...at(offset), severity: 'error', message });

  for (const node of syntax.documents) {
    try {
      if (node instanceof Unreadable) throw node;
      reader.nextDocument();
      for (const found of objectsIn(reader, reader.read(node), node.range[0])) {
        if (found instanceof Unreadable) {
          refuse(found);
          continue;
        }
        const [value, start] = found;
        documents.push({
          value,
          locate: (path, part = 'key') => at(follow(reader, value, start, path)[part]),
          spelling: (path) => follow(reader, value, start, path).spelling,
        });
      }
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      refuse(error);
    }
  }
  for (const { key, offset, first } of reader.repeatedKeys) {
    const fix = key === 'apiVersion' ? 'part the objects with ---' : 'remove one';
    const message = `replaces the same key on line ${at(first).line}; ${fix}`;
    findings.push({ ...at(offset), severity: 'warning', field: key, message });
  }
  return { documents, findings };
}

/** Reads what follows `-f`: files, folders, and `-` for standard input. Throws only if a path cannot be read at all. */
export async function readFiles(paths: readonly string[], { recursive = false } = {}): Promise<Reading> {
  const readings = (await readSources(paths, recursive)).map(readSource);
  const documents = readings.flatMap((reading) => reading.documents);
  const findings = readings.flatMap((reading) => reading.findings);
  if (documents.length + findings.length === 0)
    throw new UserError(`there is no object in ${paths.join(', ').replace(/^-$/, 'standard input')}`);
  return { documents, findings };
}

/** The objects alone, each with metadata. Throws at the first thing that cannot be read. */
export async function readManifests(paths: readonly string[]): Promise<Manifest[]> {
  const { documents, findings } = await readFiles(paths);
  const error = findings.find(({ severity }) => severity === 'error');
  if (error) throw new UserError(describeFinding(error));
  return documents.map(
    ({ value }) => JSON.parse(JSON.stringify({ ...value, metadata: value.metadata ?? {} })) as Manifest,
  );
}
