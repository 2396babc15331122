import { useEffect, useRef, useState } from 'preact/hooks';
import { useLocation, useSearchParams } from 'wouter-preact';
import { type Failure, failureOf, get } from './requests.ts';

export function useIsVisible(): boolean {
  const [isVisible, setIsVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setIsVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return isVisible;
}

export interface Answer<T> {
  /** The last that came, which stays while a later request fails. */
  value?: T;
  failure?: Failure;
}

interface Refresh {
  /** It asks again when this changes, but no sooner than `pause` milliseconds after the last answer. */
  on?: unknown;
  pause?: number;
  /** And after this long in any case. */
  every?: number;
}

/** Asks for `path` while the tab is visible, one request at a time. */
export function useAnswer<T>(path: string, { on, pause = 200, every = Infinity }: Refresh = {}): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T>>({});
  const isVisible = useIsVisible();
  const latest = useRef(on);
  latest.current = on;
  useEffect(() => {
    if (!isVisible) return undefined;
    const request = new AbortController();
    let timer: number | undefined;
    async function ask(): Promise<void> {
      const askedOn = latest.current;
      try {
        setAnswer({ value: await get<T>(path, request.signal) });
      } catch (error) {
        if (!request.signal.aborted) setAnswer(({ value }) => ({ value, failure: failureOf(error) }));
      }
      const dueAt = performance.now() + every;
      const askIfDue = () => {
        if (latest.current !== askedOn || performance.now() > dueAt) void ask();
        else timer = window.setTimeout(askIfDue, 100);
      };
      if (!request.signal.aborted) timer = window.setTimeout(askIfDue, pause);
    }
    void ask();
    return () => {
      request.abort();
      clearTimeout(timer);
    };
  }, [path, isVisible, pause, every]);
  return answer;
}

/** Choices that live in the address, so that it can be shared. An empty one is left out. */
export function useChoices() {
  const [[params], [path, navigate]] = [useSearchParams(), useLocation()];
  const choose = (choices: Record<string, string>) => {
    const next = new URLSearchParams(location.search);
    for (const [key, value] of Object.entries(choices)) {
      if (value) next.set(key, value);
      else next.delete(key);
    }
    navigate(next.size > 0 ? `${path}?${next.toString()}` : path, { replace: true });
  };
  return { chosen: (key: string) => params.get(key) ?? '', choose };
}

/** Single keys, which do nothing in a field or a dialog. */
export function useKeys(handlers: Record<string, () => void>): void {
  const latest = useRef(handlers);
  latest.current = handlers;
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const isTaken = event.target instanceof Element && event.target.closest('input, select, dialog');
      const handler = latest.current[event.key];
      if (!handler || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      handler();
    };
    document.addEventListener('keydown', onKey);
    return () => document.removeEventListener('keydown', onKey);
  }, []);
}
