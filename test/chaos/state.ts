// A namespace's state, less what differs between two runs without any fault: names, addresses, times and versions.
import { compareText } from '../../src/api/objects.ts';

/** Assigned by Kubernetes, or a count of how often something was written. */
const INCIDENTAL = new Set([
  'managedFields',
  'resourceVersion',
  'generation',
  'observedGeneration',
  'nodeName',
]);

const MASKS = [
  [/chaos-[\da-f]{8}/g, 'RUN'],
  [/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'UID'],
  [/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME'],
  [/\b\d{13}\b/g, '0'],
  [/\b(240|10)(\.\d{1,3}){3}\b/g, 'ADDRESS'],
  [/-[bcdfghjklmnpqrstvwxz2456789]{5}\b/g, '-*'],
];

function withoutIncidentals(key, value) {
  if (INCIDENTAL.has(key)) return undefined;
  // A copy of the status, in whatever order its keys had.
  if (key === 'muster.dev/final-status') return 'STATUS';
  if (key === 'muster.dev/gpu-time') return 'SECONDS';
  return key === 'conditions' ? value.toSorted((a, b) => compareText(a.type, b.type)) : value;
}

function essenceOf(object) {
  const { kind, status, data, metadata } = object;
  if (kind === 'Secret') return { ...object, data: Object.keys(data) };
  if (kind === 'Node') return { kind, metadata };
  // Which of a pool's nodes keeps this copy depends on their ages, in whole seconds.
  if (kind === 'GPUNode') return without(object, (field) => field === 'muster.dev/pool-state');
  if (kind === 'Pod') return { ...object, status: { phase: status.phase } };
  return object;
}

/** Kubernetes puts these in every namespace. */
const isFurniture = ({ metadata }) => ['default', 'kube-root-ca.crt'].includes(metadata.name);

const texts = new WeakMap();

/** One line of JSON for each object, in order. `masks` are a scenario's own. */
export function stateOf(objects, masks = []): string[] {
  const textOf = (object) => {
    if (!texts.has(object)) {
      // A list has `kind` and `apiVersion` in another place than a watch has.
      const { kind, apiVersion: _, ...rest } = object;
      const json = JSON.stringify(
        [`${kind} ${rest.metadata.name}`, essenceOf({ kind, ...rest })],
        withoutIncidentals,
      );
      texts.set(
        object,
        [...MASKS, ...masks].reduce((text, [pattern, mask]) => text.replaceAll(pattern, mask), json),
      );
    }
    return texts.get(object);
  };
  return objects
    .filter((object) => !isFurniture(object))
    .map(textOf)
    .toSorted(compareText);
}

/** A copy without these fields, at any depth, nor any map that is then empty. */
export const without = (value, isUnwanted) =>
  JSON.parse(JSON.stringify(value), (field, inner) =>
    isUnwanted(field) || (['labels', 'annotations'].includes(field) && Object.keys(inner).length === 0)
      ? undefined
      : inner,
  );

/** A state less what a fault rightly changes. `comparable` returns what is left of an object, if anything. */
export function reduced(state: string[], comparable?): string[] {
  if (!comparable) return state;
  return state
    .map((line) => JSON.parse(line))
    .map(([name, object]) => [name, comparable(object)])
    .flatMap((entry) => (entry[1] ? JSON.stringify(entry) : []))
    .toSorted(compareText);
}

function* leavesOf(value, path) {
  if (typeof value !== 'object' || value === null) yield `${path}: ${JSON.stringify(value)}`;
  else for (const [key, inner] of Object.entries(value)) yield* leavesOf(inner, `${path}.${key}`);
}

/** The fields that only one of two states has, for a failure's message. */
export function differences(actual: string[], expected: string[]): string[] {
  const fieldsOf = (state) =>
    state.map((line) => JSON.parse(line)).flatMap(([name, object]) => [...leavesOf(object, name)]);
  const missing = fieldsOf(expected);
  const extra = fieldsOf(actual).filter((field) => {
    const index = missing.indexOf(field);
    if (index >= 0) missing.splice(index, 1);
    return index < 0;
  });
  const shown = (sign, fields) => fields.slice(0, 6).map((field) => `${sign} ${field.slice(0, 400)}`);
  return [...shown('+', extra), ...shown('-', missing)];
}
