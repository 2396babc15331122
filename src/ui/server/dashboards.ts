// Ray's dashboards that the page has opened. Each is served on a port of its own, for as long as its workload exists.
import type { KubeObject } from '../../api/objects.ts';
import { type Dashboard, openDashboard } from '../../manage/dashboard.ts';
import type { LiveCluster } from './live.ts';

export class Dashboards {
  readonly #live: LiveCluster;
  readonly #byUid = new Map<string, Promise<Dashboard>>();

  constructor(live: LiveCluster) {
    this.#live = live;
    live.on('change', () => {
      if (this.#byUid.size === 0) return;
      const existing = new Set(
        live
          .graph()
          .all()
          .map(({ metadata }) => metadata.uid),
      );
      for (const uid of this.#byUid.keys()) if (!existing.has(uid)) void this.#close(uid);
    });
  }

  async urlOf(workload: KubeObject): Promise<string> {
    const { uid } = workload.metadata;
    const opening =
      this.#byUid.get(uid) ?? openDashboard(this.#live.snapshot(), workload, { port: 0, isPrivate: true });
    this.#byUid.set(uid, opening);
    try {
      return (await opening).url;
    } catch (error) {
      this.#byUid.delete(uid);
      throw error;
    }
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#byUid.keys()].map((uid) => this.#close(uid)));
  }

  async #close(uid: string): Promise<void> {
    const opening = this.#byUid.get(uid);
    this.#byUid.delete(uid);
    await (await opening?.catch(() => undefined))?.close();
  }
}
