import { createHash } from 'node:crypto';
import type { ITokenReview } from 'kubernetes-models/authentication.k8s.io/v1';
import pLimit from 'p-limit';
import { kindOf } from '../../api/kind.ts';
import type { Stored } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { MINUTE } from '../../lib/time.ts';
import type { Caller } from '../../plan/pod-endpoint.ts';

export const tokenReviews = kindOf<Stored<ITokenReview>>('authentication.k8s.io/v1', 'TokenReview', {
  clusterScoped: true,
});

const REVIEWS_AT_ONCE = 8;
const MAX_WAITING = 1000;
const MAX_REMEMBERED = 10_000;
const REMEMBER_FOR = MINUTE;

/** Asks the API server whose a token is. It remembers the pod, never that a request was allowed. */
export class PodTokens {
  readonly #client: Pick<Client, 'create'>;
  readonly #limit = pLimit(REVIEWS_AT_ONCE);
  /** By the token's digest, oldest first. */
  readonly #known = new Map<string, { caller: Caller; until: number }>();

  constructor(client: Pick<Client, 'create'>) {
    this.#client = client;
  }

  /** Undefined for a token that is invalid or not a pod's. Rejects if that cannot be found out now. */
  async callerOf(token: string): Promise<Caller | undefined> {
    const digest = createHash('sha256').update(token).digest('base64');
    const known = this.#known.get(digest);
    if (known && Date.now() < known.until) return known.caller;
    this.#known.delete(digest);
    if (this.#limit.pendingCount >= MAX_WAITING) throw new Error('too many tokens wait to be reviewed');
    const caller = await this.#limit(() => this.#review(token));
    if (caller) this.#known.set(digest, { caller, until: Date.now() + REMEMBER_FOR });
    const [oldest] = this.#known.keys();
    if (oldest && this.#known.size > MAX_REMEMBERED) this.#known.delete(oldest);
    return caller;
  }

  async #review(token: string): Promise<Caller | undefined> {
    const { status } = await this.#client.create(tokenReviews, { metadata: {}, spec: { token } });
    const extra = (key: string) => status?.user?.extra?.[`authentication.kubernetes.io/pod-${key}`]?.[0];
    const [uid, name] = [extra('uid'), extra('name')];
    return status?.authenticated && uid && name ? { uid, name } : undefined;
  }
}
