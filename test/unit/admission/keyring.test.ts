import { expect, test } from 'vitest';
import { pairToServe, parseKeyring, renewed } from '../../../src/engine/admission/keyring.ts';
import { MINUTE } from '../../../src/lib/time.ts';

const HOST = 'muster-webhook.muster.svc';
const START = Date.UTC(2026, 0, 1);
const day = (count) => START + count * 24 * 60 * MINUTE;

test('a certificate is renewed long before it expires, trusted before it is served, and dropped once expired', async () => {
  const [first] = await renewed([], HOST, START);
  expect(pairToServe([first], HOST, START)).toBe(first);
  expect(await renewed([first], HOST, day(240))).toEqual([first]);

  const both = await renewed([first], HOST, day(250));
  expect(both).toHaveLength(2);
  expect(pairToServe(both, HOST, day(250) + 9 * MINUTE)).toBe(first);
  expect(pairToServe(both, HOST, day(250) + 10 * MINUTE)).toBe(both[1]);
  expect(await renewed(both, HOST, day(366))).toEqual([both[1]]);
});

test('replicas with different addresses each get a certificate, and leave the other alone', async () => {
  const keyring = await renewed(await renewed([], HOST, START), '127.0.0.1', START);
  expect([HOST, '127.0.0.1'].map((host) => pairToServe(keyring, host, day(1)))).toEqual(keyring);
  expect(await renewed(keyring, HOST, day(1))).toEqual(keyring);
});

test('a damaged keyring is not used', async () => {
  const [[one], [other]] = await Promise.all([renewed([], HOST, START), renewed([], HOST, START)]);
  expect(parseKeyring(JSON.stringify([one]))).toEqual([one]);
  for (const damage of [{ key: other.key }, { ca: other.ca }, { cert: 'text' }])
    expect(parseKeyring(JSON.stringify([{ ...one, ...damage }]))).toBeUndefined();
  expect(parseKeyring('')).toBeUndefined();
});
