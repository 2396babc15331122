import { generateKeyPairSync, randomBytes } from 'node:crypto';
import type { SecretGenerator } from '../../plan/actions.ts';

/** An uncompressed P-521 point, with which SPKI ends: a marker, then x and y. */
const POINT_BYTES = 1 + 2 * 66;

function sshString(data: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(data.length);
  return Buffer.concat([length, data]);
}

/** An ECDSA P-521 key: the private half as SEC1 PEM, the public half as a line of authorized_keys (RFC 5656). */
function sshKeyPair(): { privateKey: string; publicKey: string } {
  // Encoded as it is made: exporting a fresh KeyObject as JWK deadlocks Node 20 if garbage collection runs meanwhile.
  const { privateKey, publicKey } = generateKeyPairSync('ec', {
    namedCurve: 'P-521',
    privateKeyEncoding: { format: 'pem', type: 'sec1' },
    publicKeyEncoding: { format: 'der', type: 'spki' },
  });
  const point = publicKey.subarray(-POINT_BYTES);
  const algorithm = 'ecdsa-sha2-nistp521';
  const blob = Buffer.concat([Buffer.from(algorithm), Buffer.from('nistp521'), point].map(sshString));
  return { privateKey, publicKey: `${algorithm} ${blob.toString('base64')}\n` };
}

/** Generates the values of a Secret, for its `stringData`. */
export function generateSecret(generator: SecretGenerator): Record<string, string> {
  if (generator.make === 'token') return { [generator.key]: randomBytes(32).toString('base64') };
  const { privateKey, publicKey } = sshKeyPair();
  return { [generator.privateKey]: privateKey, [generator.publicKey]: publicKey };
}
