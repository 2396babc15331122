import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configMaps } from '../../../src/api/core-kinds.ts';
import { watch } from '../../../src/kube/watch.ts';
import { expectAlways } from '../../support/seeded.ts';

const MOST_BEFORE_A_FAULT = 3;
const lineOf = (value) => `${JSON.stringify(value)}\n`;

function stateAt(history, version) {
  const state = new Map();
  for (const { type, object } of history.slice(0, version)) {
    if (type === 'DELETED') state.delete(object.metadata.name);
    else if (type !== 'BOOKMARK') state.set(object.metadata.name, object);
  }
  return state;
}

/**
 * Watches a stand-in API server whose nth event has version n. Each connection gets the next of `connections`, which
 * turns the lines that are due into chunks; after those, one gets all that is left.
 */
async function follow(history, connections) {
  const stop = new AbortController();
  const [told, errors] = [[], []];
  let state = new Map();
  let [opened, newest] = [0, 0];
  const standInClient = {
    find: async () => ({ resources: [{ name: configMaps.plural }] }),
    async *pages() {
      yield { items: [...stateAt(history, newest).values()], resourceVersion: String(newest) };
    },
    transport: {
      async open({ query: { resourceVersion } }) {
        if (opened > connections.length) stop.abort();
        // As the real one does, it starts from the present if it is given no version.
        const from = /^\d+$/.test(resourceVersion) ? Number(resourceVersion) : history.length;
        // A list is never older than an event that was sent before an error.
        newest = Math.min(from + MOST_BEFORE_A_FAULT + 1, history.length);
        const send = connections[opened++] ?? ((lines) => lines.map((line) => Buffer.from(line)));
        const chunks = send(history.slice(from).map(lineOf));
        return Object.assign(Readable.from(chunks, { objectMode: false }), { statusCode: 200 });
      },
    },
  };
  await watch(
    standInClient,
    configMaps,
    { signal: stop.signal, timing: { firstRetry: 0, maxRetry: 0 } },
    {
      listed: (all) => (state = new Map(all.map((object) => [object.metadata.name, object]))),
      changed: (object) => (told.push(object), state.set(object.metadata.name, object)),
      deleted: (object) => (told.push(object), state.delete(object.metadata.name)),
      failed: (error) => errors.push(error.message),
    },
  );
  return { state, told, errors };
}

const history = fc
  .array(
    fc.record({
      type: fc.constantFrom('ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'),
      name: fc.constantFrom('a', 'b', 'c'),
      text: fc.string({ unit: 'grapheme' }),
    }),
    { minLength: 2 },
  )
  .map((all) =>
    all.map(({ type, name, text }, index) => ({
      type,
      object: {
        metadata: { ...(type !== 'BOOKMARK' && { name }), resourceVersion: String(index + 1) },
        data: { text },
      },
    })),
  );

const oddEvent = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.record({
    type: fc.constantFrom('ADDED', 'DELETED', 'BOOKMARK', 'ERROR'),
    object: fc.constantFrom(null, 7, {}, { metadata: {} }, { metadata: { name: 'a', resourceVersion: '' } }),
  }),
  fc.constant({ type: 'MODIFIED', object: { metadata: { resourceVersion: '99' } } }),
  fc.record({
    type: fc.constantFrom('RENAMED', 'added', null),
    object: fc.constant({ metadata: { name: 'a', resourceVersion: '99' } }),
  }),
  fc
    .constantFrom(404, 410, 429, 500, 504)
    .map((code) => ({ type: 'ERROR', object: { kind: 'Status', code } })),
);

const connection = fc.record({
  after: fc.nat(MOST_BEFORE_A_FAULT),
  intruder: fc.oneof(
    fc.constant(Buffer.alloc(0)),
    fc.uint8Array(),
    oddEvent.map(lineOf),
    oddEvent.map(lineOf),
  ),
  endsAt: fc.option(fc.nat(600), { nil: undefined, freq: 2 }),
  splitEvery: fc.constantFrom(1, 7, 1000),
  resets: fc.boolean(),
});

const sending = ({ after, intruder, endsAt, splitEvery, resets }) =>
  function* (lines) {
    const parts = lines.toSpliced(after, 0, intruder).map((part) => Buffer.from(part));
    const bytes = Buffer.concat(parts).subarray(0, endsAt);
    for (let at = 0; at < bytes.length; at += splitEvery) yield bytes.subarray(at, at + splitEvery);
    if (resets) throw new Error('connection reset');
  };

test('through garbage, odd events and cut lines, only real events are told, once and in order, and none is missed', async () => {
  const property = fc.asyncProperty(
    history,
    fc.array(connection, { maxLength: 4 }),
    async (events, faults) => {
      const { state, told } = await follow(events, faults.map(sending));
      expect(state).toEqual(stateAt(events, events.length));
      const versions = new Set(told.map(({ metadata }) => metadata.resourceVersion));
      expect(told).toEqual(
        events.map(({ object }) => object).filter(({ metadata }) => versions.has(metadata.resourceVersion)),
      );
    },
  );
  await expectAlways(property, 200);
});

test('a line without end breaks the connection, and the watch goes on from where it was', async () => {
  const events = [{ type: 'ADDED', object: { metadata: { name: 'a', resourceVersion: '1' } } }];
  function* endless() {
    for (const chunk = Buffer.alloc(2 ** 20, 'x'); ;) yield chunk;
  }
  const { state, errors } = await follow(events, [endless]);
  expect(errors).toEqual(['the watch broke: a line is longer than 32 MiB']);
  expect([...state.keys()]).toEqual(['a']);
});
