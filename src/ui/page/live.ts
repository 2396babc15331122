// Keeps the page's copy of the workloads up to date.
import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { Item, Update } from '../api.ts';
import { useIsVisible } from './hooks.ts';
import { failureOf, lines } from './requests.ts';

export interface Live extends Partial<Pick<Update, 'cluster'>>, Pick<Update, 'now' | 'version'> {
  connection: 'connecting' | 'open' | 'lost' | 'refused';
  items: ReadonlyMap<string, Item>;
}

const RETRY_AFTER = 1000;
/** A browser allows six connections to one server, so a hidden tab holds none. It only keeps its title current. */
const HIDDEN_POLLS_EVERY = 30_000;
const INITIAL: Live = { connection: 'connecting', items: new Map(), now: Date.now(), version: 0 };

export const LiveContext = createContext(INITIAL);
export const useLive = (): Live => useContext(LiveContext);

function updated(items: Live['items'], { changed, removed }: Update): Live['items'] {
  if (changed.length + removed.length === 0) return items;
  const next = new Map(items);
  for (const item of changed) next.set(item.path, item);
  for (const path of removed) next.delete(path);
  return next;
}

export function useConnection(): Live {
  const [live, setLive] = useState(INITIAL);
  const isVisible = useIsVisible();
  useEffect(() => {
    let request: AbortController;
    let timer: number | undefined;
    async function connect(): Promise<void> {
      const { signal } = (request = new AbortController());
      let items: Live['items'] = new Map();
      try {
        for await (const update of lines<Update>('/updates', signal)) {
          const { cluster, now, version } = update;
          items = updated(items, update);
          setLive({ connection: 'open', cluster, now, version, items });
          if (!isVisible) break;
        }
        request.abort();
      } catch (error) {
        if (signal.aborted) return;
        const connection = failureOf(error).status === 401 ? 'refused' : 'lost';
        setLive((last) => ({ ...last, connection }));
      }
      timer = window.setTimeout(() => void connect(), isVisible ? RETRY_AFTER : HIDDEN_POLLS_EVERY);
    }
    void connect();
    return () => {
      request.abort();
      clearTimeout(timer);
    };
  }, [isVisible]);
  return live;
}
