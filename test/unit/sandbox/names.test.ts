import { expect, test } from 'vitest';
import { fullImageName } from '../../../src/sandbox/image/store.ts';
import { workspaceOf } from '../../../src/sandbox/workspace.ts';

test.each([
  ['redis', 'docker.io/library/redis:latest'],
  ['rayproject/ray:2.54.0-py311', 'docker.io/rayproject/ray:2.54.0-py311'],
  ['example.com:5000/team/ray:v1', 'example.com:5000/team/ray:v1'],
  ['localhost/ray', 'localhost/ray:latest'],
])('the image %s is %s to containerd', (name, full) => {
  expect(fullImageName(name)).toBe(full);
});

test.each(['', 'Ray', '--help', 'two words', 'ray@sha256:abc'])('"%s" cannot be an alias', (name) => {
  expect(() => fullImageName(name)).toThrow('is not an image name');
});

test.each(['', '..', 'a/b', '-a', 'a'.repeat(41)])('"%s" cannot name a sandbox', (name) => {
  expect(() => workspaceOf(name)).toThrow('cannot name a sandbox');
});
