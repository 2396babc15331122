// Reads files into Kubernetes objects, each of which knows where its fields were written.
import { LineCounter } from 'yaml';
import { textOf } from '../../lib/encoding.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { TextError } from '../../lib/yaml.ts';
import type { Manifest } from '../../simulate/store.ts';
import { didYouMean } from '../spelling.ts';
import { findNonText, type InputFile, readInputFiles } from './files.ts';
import type { Reindented } from './reindent.ts';
import { parseSyntax } from './syntax.ts';
import { type Path, ValueReader } from './values.ts';

/** Lines and columns count from 1. */
export interface Position {
  file: string;
  line: number;
  column: number;
}

/** A problem with its place in a file. The message includes the fix. */
export interface FileProblem extends Position {
  severity: 'error' | 'warning';
  /** Such as `RayJob/primes`. */
  object?: string;
  field?: string;
  message: string;
}

/** An object from a file. Only its `apiVersion` and `kind` are known to be there, and parts of it may be shared. */
export interface Document {
  value: JsonObject & { apiVersion: string; kind: string };
  /** Where a field was written or, if it is absent, the nearest one around it. */
  locate(path: Path, part?: 'key' | 'value'): Position;
  /** How a number or boolean was written. */
  spelling: (path: Path) => string | undefined;
}

export interface Manifests {
  documents: Document[];
  /** What could not be read, as errors; repeated keys, as warnings. */
  problems: FileProblem[];
}

export const isError = ({ severity }: { severity?: string }): boolean => severity !== 'warning';

export const describePosition = ({ file, line, column }: Position): string => `${file}:${line}:${column}`;

/** The form that editors and CI logs link to the line. */
export function describeProblem({ severity, field, message, ...position }: FileProblem): string {
  return [describePosition(position), severity === 'warning' && severity, field, message]
    .filter(Boolean)
    .join(': ');
}

function positionsIn(file: string, { text, added }: Reindented): (offset: number) => Position {
  const lines = new LineCounter();
  for (const { index } of `\n${text}`.matchAll(/\n/g)) lines.addNewLine(index);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: Math.max(col - (added?.get(line) ?? 0), 1) };
  };
}

function whyNoObject(value: unknown): string | undefined {
  if (Array.isArray(value)) return 'this is a list; part objects with ---, or make them the items of a List';
  if (!isObject(value)) return 'this is not a Kubernetes object, which has apiVersion, kind and metadata';
  const missing = ['apiVersion', 'kind'].find((key) => typeof value[key] !== 'string' || value[key] === '');
  if (!missing) return undefined;
  const typo = Object.keys(value).find((key) => key !== missing && didYouMean(key, [missing]));
  return `this object has no ${missing}; ${typo ? `did you mean that by "${typo}"?` : 'add it'}`;
}

export function parseFile({ file, bytes }: InputFile): Manifests {
  const text = textOf(bytes);
  const nonText = findNonText(text, bytes);
  const syntax = nonText ? { text, documents: [nonText] } : parseSyntax(text);
  const at = positionsIn(file, syntax);
  const reader = new ValueReader();
  const { documents, problems }: Manifests = { documents: [], problems: [] };
  const refuse = (offset: number, message: string) =>
    void problems.push({ ...at(offset), severity: 'error', message });

  /** Adds an object, or the items of a List. */
  function add(given: unknown, start: number): void {
    if (given === null) return;
    const why = whyNoObject(given);
    if (why) return refuse(start, why);
    const value = given as Document['value'];
    const placeOf = (path: Path) => reader.placeOf(value, start, path);
    if (!value.kind.endsWith('List') || !('items' in value)) {
      const locate: Document['locate'] = (path, part = 'key') => at(placeOf(path)[part]);
      return void documents.push({ value, locate, spelling: (path) => placeOf(path).spelling });
    }
    const items: unknown = value.items ?? [];
    if (!Array.isArray(items)) return refuse(placeOf(['items']).value, 'items must be a list');
    for (const [index, item] of (items as unknown[]).entries()) {
      // The API server leaves the type off the items of a RayJobList.
      if (isObject(item) && value.kind !== 'List' && !item.kind && !item.apiVersion)
        Object.assign(item, { apiVersion: value.apiVersion, kind: value.kind.slice(0, -'List'.length) });
      add(item, placeOf(['items', index]).value);
    }
  }

  for (const node of syntax.documents) {
    try {
      if (node instanceof TextError) throw node;
      add(reader.readDocument(node), node.range[0]);
    } catch (error) {
      if (!(error instanceof TextError)) throw error;
      refuse(error.offset, error.message);
    }
  }
  for (const { key, offset, first } of reader.repeatedKeys) {
    const fix = key === 'apiVersion' ? 'part the objects with ---' : 'remove one';
    const message = `replaces the same key on line ${at(first).line}; ${fix}`;
    problems.push({ ...at(offset), severity: 'warning', field: key, message });
  }
  return { documents, problems };
}

/** Reads what follows `-f`: files, folders, and `-` for standard input. Throws only if a path cannot be read at all. */
export async function readFiles(paths: readonly string[], { recursive = false } = {}): Promise<Manifests> {
  const files = (await readInputFiles(paths, recursive)).map(parseFile);
  const documents = files.flatMap((file) => file.documents);
  const problems = files.flatMap((file) => file.problems);
  if (documents.length + problems.length === 0)
    throw new UserError(`there is no object in ${paths.join(', ').replace(/^-$/, 'standard input')}`);
  return { documents, problems };
}

/** The objects alone, each with metadata. Throws at the first thing that cannot be read. */
export async function readManifests(paths: readonly string[]): Promise<Manifest[]> {
  const { documents, problems } = await readFiles(paths);
  const error = problems.find(isError);
  if (error) throw new UserError(describeProblem(error));
  return documents.map(
    ({ value }) => JSON.parse(JSON.stringify({ ...value, metadata: value.metadata ?? {} })) as Manifest,
  );
}
