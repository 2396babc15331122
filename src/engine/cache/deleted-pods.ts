import type { Pod } from '../../api/objects.ts';
import { MINUTE, timestamp } from '../../lib/time.ts';
import type { Index } from '../../plan/seen.ts';
import { isIndexedBy } from '../../plan/selection.ts';

const KEPT_FOR = 5 * MINUTE;
const MOST_KEPT = 200;

/** A pod can be marked as evicted and be gone before the next pass, and only its last state says why it went. */
export class DeletedPods {
  readonly #pods = new Map<string, { pod: Pod; at: number }>();

  add(pod: Pod): void {
    const at = Date.now();
    const metadata = { deletionTimestamp: timestamp(at), ...pod.metadata };
    this.#pods.set(metadata.uid, { pod: { ...pod, metadata }, at });
    const [oldest = ''] = this.#pods.keys();
    if (this.#pods.size > MOST_KEPT) this.#pods.delete(oldest);
  }

  list(by: Index, namespace: string | undefined): Pod[] {
    const since = Date.now() - KEPT_FOR;
    return [...this.#pods.values()]
      .filter(({ pod, at }) => at > since && pod.metadata.namespace === namespace && isIndexedBy(pod, by))
      .map(({ pod }) => pod);
  }
}
