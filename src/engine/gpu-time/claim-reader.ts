import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Kind } from '../../api/kind.ts';
import type { KubeObject, Pod } from '../../api/objects.ts';
import { Claims, claimsNamedBy, resourceClaims } from '../../common/gpus/claims.ts';
import { stageOf } from '../../common/gpus/stages.ts';
import type { Client } from '../../kube/client.ts';
import { servedVersion } from '../../kube/discovery.ts';
import { hasStatus } from '../../kube/errors.ts';
import { messageOf } from '../../lib/user-error.ts';

const AT_ONCE = 8;

/** What has been read for one workload. Undefined stands for a claim that is missing or may not be read. */
export type KnownClaims = Map<string, KubeObject | undefined>;

/** A claim's devices are fixed once its pod is bound, so it is read once before that and once after, and not watched. */
function wantedBy(pods: readonly Pod[]) {
  return pods.flatMap((pod) =>
    claimsNamedBy(pod).flatMap(({ claim: name }) => {
      const { uid, namespace } = pod.metadata;
      const key = `${name} ${uid} ${Boolean(pod.spec.nodeName)}`;
      return name && (pod.spec.nodeName ?? stageOf(pod) !== 'ended') ? { key, name, namespace } : [];
    }),
  );
}

/** Undefined if some have yet to be read. Forgets those that no pod names. */
export function claimsAmong(known: KnownClaims, pods: readonly Pod[]): Claims | undefined {
  const keys = new Set(wantedBy(pods).map(({ key }) => key));
  for (const key of known.keys()) if (!keys.has(key)) known.delete(key);
  return known.size === keys.size ? new Claims([...known.values()].flatMap((each) => each ?? [])) : undefined;
}

export class ClaimReader {
  readonly #client: Client;
  readonly #log: Logger;
  readonly #limit = pLimit(AT_ONCE);
  #served: Kind | undefined;
  #hasWarned = false;

  constructor(client: Client, log: Logger) {
    this.#client = client;
    this.#log = log;
  }

  /** Adds the claims that are missing. Rejects on a failure that may pass. */
  async read(known: KnownClaims, pods: readonly Pod[]): Promise<void> {
    const kind = (this.#served ??= await servedVersion(this.#client, resourceClaims));
    const byName = new Map<string, Promise<KubeObject | undefined>>();
    const missing = wantedBy(pods).filter(({ key }) => !known.has(key));
    const reads = missing.map(async ({ key, ...address }) => {
      const claim = byName.get(address.name) ?? this.#limit(() => kind && this.#get(kind, address));
      byName.set(address.name, claim);
      known.set(key, await claim);
    });
    await Promise.all(reads);
  }

  async #get(kind: Kind, address: { name: string; namespace?: string }): Promise<KubeObject | undefined> {
    try {
      const claim = await this.#client.get(kind, address);
      return claim && { ...claim, metadata: { ...claim.metadata, managedFields: undefined } };
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      if (!this.#hasWarned) this.#log.warn({ error: messageOf(error) }, 'GPU time leaves out DRA claims');
      this.#hasWarned = true;
      return undefined;
    }
  }
}
