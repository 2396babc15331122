import type { Item, Settings, Update } from '../api.ts';
import type { LiveCluster } from './live.ts';

/** Returns a function that gives what has changed since it was last called. */
export function differences(): (items: readonly Item[]) => Pick<Update, 'changed' | 'removed'> {
  let known = new Map<string, string>();
  return (items) => {
    const before = known;
    known = new Map(items.map((item) => [item.path, JSON.stringify(item)]));
    return {
      changed: items.filter(({ path }) => before.get(path) !== known.get(path)),
      removed: [...before.keys()].filter((path) => !known.has(path)),
    };
  };
}

/** A page that reads slowly gets fewer updates, and nothing piles up for it. */
export async function sendUpdates(
  live: LiveCluster,
  { readOnly, isDemo }: Settings,
  send: (update: Update) => Promise<unknown>,
  signal: AbortSignal,
): Promise<void> {
  const differencesIn = differences();
  let wake = () => {};
  const onChange = () => wake();
  live.on('change', onChange);
  signal.addEventListener('abort', onChange);
  try {
    while (!signal.aborted) {
      const changed = new Promise<void>((resolve) => (wake = resolve));
      const cluster = { ...live.state, readOnly, isDemo };
      await send({ cluster, now: live.source.now(), version: live.version, ...differencesIn(live.items()) });
      await changed;
    }
  } finally {
    live.off('change', onChange);
  }
}
