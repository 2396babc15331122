import type { Logger } from 'pino';
import { asCached, type Kind, resourceNameOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { watch, type WatchTiming } from '../../kube/watch.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { isSelected, type Selector } from '../../plan/selection.ts';
import { type Change, Store } from './store.ts';

export interface InformerContext {
  client: Client;
  log: Logger;
  timing?: Partial<WatchTiming>;
  onServedChange: (informer: Informer) => void;
}

/** One watch, of one kind under one selector in one namespace or all, and the store that it fills. */
export class Informer {
  readonly id: string;
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly store = new Store((change) => this.#listeners.forEach((listener) => listener(change)));
  /** The kind at the version being watched, while the cluster serves it. */
  served: Kind | undefined;
  /** When the server last answered, by `performance.now()`. */
  heardAt = performance.now();
  readonly #selector: Selector;
  readonly #labelSelector: string | undefined;
  readonly #listeners: ((change: Change) => void)[] = [];
  #running: AbortController | undefined;

  constructor(kind: Kind, selector: Selector, namespace: string | undefined) {
    this.kind = kind;
    this.namespace = namespace;
    this.#selector = selector;
    this.#labelSelector =
      selector.value === undefined ? selector.label : `${selector.label}=${selector.value}`;
    this.id = `${resourceNameOf(kind)} ${namespace ?? ''} ${this.#labelSelector ?? ''}`;
  }

  onChange(listener: (change: Change) => void): void {
    this.#listeners.push(listener);
  }

  covers(namespace: string | undefined): boolean {
    return !this.namespace || !namespace || this.namespace === namespace;
  }

  selects(object: KubeObject): boolean {
    return this.covers(object.metadata.namespace) && isSelected(object, this.#selector);
  }

  /**
   * Starts afresh from a consistent list, and resolves once that is in or the kind is known not to be served.
   * Rejects if the list is not permitted, which a retry would not change.
   */
  start({ client, log, timing, onServedChange }: InformerContext): Promise<void> {
    this.stop();
    this.#running = new AbortController();
    const { kind, namespace, store } = this;
    const options = {
      namespace,
      labelSelector: this.#labelSelector,
      fieldSelector: kind.fieldSelector,
      signal: this.#running.signal,
      timing,
    };
    return new Promise((resolve, reject) => {
      let synced = false;
      const setServed = (served: Kind | undefined) => {
        const changed = served?.version !== this.served?.version;
        this.served = served;
        if (changed) onServedChange(this);
        synced = true;
        resolve();
      };
      options.signal.addEventListener('abort', () => resolve());
      void watch(client, kind, options, {
        trim: (object) => asCached(kind, object),
        heard: () => (this.heardAt = performance.now()),
        changed: (object) => store.changed(object),
        deleted: (object) => store.deleted(object),
        listed(objects, resourceVersion, served) {
          store.listed(objects, resourceVersion);
          setServed(served);
        },
        unserved: () => {
          if (this.served) store.listed([], '');
          setServed(undefined);
        },
        failed(error) {
          if (!synced && hasStatus(error, 401, 403)) {
            reject(new UserError(`cannot watch ${resourceNameOf(kind)}: ${error.message}`));
          } else {
            log.warn({ kind: kind.kind, error: messageOf(error) }, 'a watch failed and will be retried');
          }
        },
      });
    });
  }

  stop(): void {
    this.#running?.abort();
  }
}
