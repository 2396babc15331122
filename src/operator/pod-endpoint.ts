// Serves the endpoint that a family offers to pods, on every replica.
import { type Family, type Flag, flagText, type Settings } from '../common/family.ts';
import { type PodEndpointOptions, servePodEndpoint } from '../engine/pod-endpoint/server.ts';
import { tokenReviews } from '../engine/pod-endpoint/tokens.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { Access } from '../plan/controller.ts';
import { parseBindAddress } from './endpoints.ts';

const FLAG = '--connection-bind-address';

export const POD_ENDPOINT_FLAG: Flag = {
  usage: `${FLAG} <address>`,
  description: "where GPUPool's connection endpoint is served, such as :8083 (default: nowhere)",
};

export function podEndpointAccess({ podEndpoint }: Family): Access[] {
  return podEndpoint ? [{ kind: tokenReviews, verbs: ['create'] }] : [];
}

/** Call it once the caches are filled. Returns how to stop, if anything is served. */
export async function serveToPods(
  { podEndpoint: endpoint }: Family,
  { flags }: Settings,
  context: Pick<PodEndpointOptions, 'client' | 'log' | 'cache'>,
): Promise<(() => Promise<void>) | undefined> {
  const listen = parseBindAddress(FLAG, flagText(flags.connectionBindAddress) ?? '0');
  if (!endpoint || !listen) return undefined;
  try {
    return await servePodEndpoint({ ...context, endpoint, listen });
  } catch (error) {
    throw new UserError(`${FLAG}: ${messageOf(error)}; choose another address, or 0 for none`);
  }
}
