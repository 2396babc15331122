import { expect, test } from 'vitest';
import { select } from '../../../src/ui/page/list/select.ts';

const item = (name, health, more = {}) => ({
  name,
  health,
  path: name,
  kind: 'RayJob',
  namespace: 'nlp',
  state: 'Running',
  gpus: 0,
  created: '2026-01-01T00:00:00Z',
  ...more,
});
const ITEMS = [
  item('done', 'finished', { gpus: 64 }),
  item('job-10', 'running', { gpus: 8, created: '2026-01-02T00:00:00Z' }),
  item('job-9', 'running', { kind: 'MPIJob', namespace: 'vision' }),
  item('train', 'stuck', { cause: { reason: 'OOMKilled', message: 'pod (a+) ran out of memory' } }),
];

test.each([
  [{}, 'train job-9 job-10 done'],
  [{ sort: 'gpus' }, 'train job-10 job-9 done'],
  [{ sort: 'age' }, 'train job-10 job-9 done'],
  [{ sort: 'constructor' }, 'train job-9 job-10 done'],
  [{ q: ' Memory  nlp ' }, 'train'],
  [{ q: '(a+)' }, 'train'],
  [{ q: 'mpijob/job' }, 'job-9'],
  [{ kind: 'RayJob', namespace: 'vision' }, ''],
])('%j lists: %s', (filter, names) => {
  const found = select(ITEMS, { q: '', kind: '', namespace: '', sort: '', ...filter });
  expect(found.map(({ name }) => name).join(' ')).toBe(names);
});
