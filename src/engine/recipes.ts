import { generateKeyPairSync, randomBytes } from 'node:crypto';
import type { Recipe } from '../model/actions.ts';

function sshString(data: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(data.length);
  return Buffer.concat([length, data]);
}

/** An ECDSA P-521 key: the private half as SEC1 PEM, the public half as a line of authorized_keys (RFC 5656). */
function sshKeyPair(): { privateKey: string; publicKey: string } {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-521' });
  const { x = '', y = '' } = pair.publicKey.export({ format: 'jwk' });
  const point = Buffer.concat([Buffer.of(4), Buffer.from(x, 'base64url'), Buffer.from(y, 'base64url')]);
  const algorithm = 'ecdsa-sha2-nistp521';
  const blob = Buffer.concat([Buffer.from(algorithm), Buffer.from('nistp521'), point].map(sshString));
  return {
    privateKey: pair.privateKey.export({ format: 'pem', type: 'sec1' }).toString(),
    publicKey: `${algorithm} ${blob.toString('base64')}\n`,
  };
}

/** Makes up the values of a Secret, for its `stringData`. */
export function cook(recipe: Recipe): Record<string, string> {
  if (recipe.make === 'token') return { [recipe.key]: randomBytes(32).toString('base64') };
  const { privateKey, publicKey } = sshKeyPair();
  return { [recipe.privateKey]: privateKey, [recipe.publicKey]: publicKey };
}
