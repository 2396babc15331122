import { expect, test } from 'vitest';
import { namespaces, pods, services } from '../../../src/api/core-kinds.ts';
import { keep, remove } from '../../../src/plan/actions.ts';
import { assertInScope, completed, correction, patched } from '../../../src/plan/resolve.ts';

const owner = { apiVersion: 'a/v1', kind: 'A', metadata: { name: 'a', namespace: 'team', uid: 'uid-a' } };

function kept(draft) {
  const action = keep(services, draft, { owns: ['metadata', 'spec.ports', 'spec.selector'] });
  const wanted = completed(action, owner, [{ kind: services, watch: 'ours' }]);
  return { wanted, patchFor: (live) => correction(action, wanted, live, false) };
}

test("a child lands in its owner's namespace, whatever its draft says", () => {
  const { metadata } = kept({ metadata: { name: 's', namespace: 'other' } }).wanted;
  expect(metadata).toMatchObject({
    namespace: 'team',
    ownerReferences: [{ uid: 'uid-a', controller: true }],
  });
});

test('what the server defaulted and what others added cause no patch', () => {
  const { wanted, patchFor } = kept({ metadata: { name: 's' }, spec: { ports: [{ port: 80 }] } });
  const live = patched(wanted, {
    metadata: { labels: { theirs: 'x' } },
    spec: { clusterIP: '10.0.0.1', ports: [{ port: 80, protocol: 'TCP', targetPort: 80 }] },
  });
  expect(patchFor(live)).toBeUndefined();
});

test("a label or selector dropped from the draft is removed, and somebody else's label stays", () => {
  const before = kept({
    metadata: { name: 's', labels: { old: '1' } },
    spec: { selector: { a: '1', b: '2' } },
  });
  const after = kept({ metadata: { name: 's' }, spec: { selector: { a: '1' } } });
  const live = patched(before.wanted, { metadata: { labels: { theirs: 'x' } } });
  const corrected = patched(live, after.patchFor(live));
  expect(corrected.metadata.labels).toEqual({ theirs: 'x', 'muster.dev/managed': 'true' });
  expect(corrected.spec.selector).toEqual({ a: '1' });
  expect(after.patchFor(corrected)).toBeUndefined();
});

test('no action may leave the namespace or delete a stranger', () => {
  const pod = (namespace, uid) => ({
    kind: 'Pod',
    metadata: { name: 'p', namespace, uid: 'uid-p', ownerReferences: [{ uid, controller: true }] },
  });
  const attempt = (action) => () => assertInScope(action, owner);
  expect(attempt(remove(pods, pod('team', 'uid-a')))).not.toThrow();
  expect(attempt(remove(pods, pod('team', 'uid-b')))).toThrow('not ours to delete');
  expect(attempt(remove(pods, pod('other', 'uid-a')))).toThrow('outside');
  expect(attempt(keep(namespaces, { metadata: { name: 'n' } }))).toThrow('may not create a Namespace');
});
