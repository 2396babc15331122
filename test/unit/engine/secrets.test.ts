import { spawnSync } from 'node:child_process';
import { createPublicKey } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { generateSecret } from '../../../src/engine/apply/secrets.ts';

const SSH_KEYS = { make: 'ssh-key', privateKey: 'private', publicKey: 'public' };

test('the public half of an SSH key is the point of its private half', () => {
  const keys = generateSecret(SSH_KEYS);
  const { x, y } = createPublicKey(keys.private).export({ format: 'jwk' });
  const [algorithm, blob] = keys.public.trimEnd().split(' ');
  expect(algorithm).toBe('ecdsa-sha2-nistp521');
  expect(Buffer.from(blob, 'base64')).toEqual(
    Buffer.concat([
      Buffer.from('\0\0\0\x13ecdsa-sha2-nistp521\0\0\0\x08nistp521\0\0\0\x85\x04', 'latin1'),
      Buffer.from(x, 'base64url'),
      Buffer.from(y, 'base64url'),
    ]),
  );
});

test('a garbage collection while a key is made does not freeze the process', () => {
  const contents = `
    import { getHeapSpaceStatistics } from 'node:v8';
    import { generateSecret } from '../../../src/engine/apply/secrets.ts';
    const room = () => getHeapSpaceStatistics().find((each) => each.space_name === 'new_space').space_available_size;
    // Each key finds a little more room in the nursery, so that the collection strikes at every step in turn.
    for (let spare = 0; spare < 32768; spare += 48) {
      gc({ type: 'minor' });
      for (let excess = room() - spare; excess > 64; excess -= 4096)
        globalThis.filler = new Array(Math.floor((Math.min(excess, 4096) - 48) / 8));
      generateSecret(${JSON.stringify(SSH_KEYS)});
    }`;
  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) },
    bundle: true,
    platform: 'node',
    write: false,
  });
  // In a process of its own, since no test's timeout ends a deadlock.
  const { status, signal } = spawnSync(process.execPath, ['--expose-gc', '--max-semi-space-size=1'], {
    input: outputFiles[0].text,
    timeout: 100_000,
    killSignal: 'SIGKILL',
  });
  expect({ status, signal }).toEqual({ status: 0, signal: null });
});
