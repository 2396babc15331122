import { expect, test } from 'vitest';
import { Simulation } from '../../../src/simulate/simulation.ts';

const kind = { group: 'test.muster.dev', version: 'v1', kind: 'Task', plural: 'tasks' };
const RUNS = 'muster.dev/runs';

/** Counts its runs in an annotation, and finishes at once. */
const controller = {
  name: 'task',
  kind,
  uses: [],
  stateAnnotations: [RUNS],
  plan({ status, metadata }) {
    if (status?.done) return { status };
    const runs = String(Number(metadata.annotations?.[RUNS] ?? 0) + 1);
    return { commit: { status: true, annotations: { [RUNS]: runs } }, status: { done: metadata.name } };
  },
  report: ({ status }) => status,
  summarize: ({ status }) => ({ state: '', outcome: status?.done ? 'succeeded' : undefined }),
};

const simulation = new Simulation({ controllers: [controller] });

/** Creates a resource from another's manifest, which has no UID and no status. */
function createFrom({ metadata: { annotations, labels } }, name, restore) {
  const restored = restore && { 'velero.io/restore-name': restore };
  const metadata = { name, namespace: 'default', annotations, labels: { ...labels, ...restored } };
  simulation.store.create({ apiVersion: 'test.muster.dev/v1', kind: 'Task', metadata });
  simulation.settle();
  return simulation.store.get(kind, name, 'default');
}

const original = createFrom({ metadata: {} }, 'original');
const outcomeOf = ({ status, metadata }) => [status.done, metadata.annotations[RUNS]];

test("a user's copy of a finished job starts afresh", () => {
  expect(outcomeOf(createFrom(original, 'copy'))).toEqual(['copy', '1']);
});

test('a restored job stays finished, also when restored again, while a copy of it runs', () => {
  const restored = createFrom(original, 'restored', 'monday');
  expect(outcomeOf(restored)).toEqual(['original', '1']);
  expect(outcomeOf(createFrom(restored, 'again', 'tuesday'))).toEqual(['original', '1']);
  expect(outcomeOf(createFrom(restored, 'copy-of-restored'))).toEqual(['copy-of-restored', '1']);
});

test('state that format 1 stored is kept through a restore, and dropped from a copy', () => {
  const unstamped = { metadata: { annotations: { [RUNS]: '2' } } };
  expect(outcomeOf(createFrom(unstamped, 'old-restored', 'monday'))).toEqual(['old-restored', '3']);
  expect(outcomeOf(createFrom(unstamped, 'old-copy'))).toEqual(['old-copy', '1']);
});
