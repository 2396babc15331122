import { ScrollText } from 'lucide-preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogEntry } from '../../../manage/logs/read.ts';
import type { Detail } from '../../api.ts';
import { Empty, Failed } from '../components/states.tsx';
import { useChoices, useIsVisible } from '../hooks.ts';
import { useLive } from '../live.ts';
import { type Failure, failureOf, lines } from '../requests.ts';

const MOST_LINES = 3000;
const DRAW_EVERY = 150;
const ALL = '*';

interface Log {
  entries: (LogEntry & { key: number })[];
  hasEnded?: boolean;
  failure?: Failure;
}

/** Follows the end of a log. However fast it grows, the page draws it only a few times a second. */
function useLog(path: string): Log {
  const [log, setLog] = useState<Log>({ entries: [] });
  const isVisible = useIsVisible();
  const isConnected = useLive().connection === 'open';
  useEffect(() => {
    if (!isVisible || !isConnected) return undefined;
    const request = new AbortController();
    let [current, drawn, key]: [Log, Log | undefined, number] = [{ entries: [] }, undefined, 0];
    const timer = setInterval(() => current !== drawn && setLog((drawn = current)), DRAW_EVERY);
    void (async () => {
      try {
        for await (const more of lines<LogEntry[]>(path, request.signal)) {
          const numbered = more.map((entry) => ({ ...entry, key: key++ }));
          current = { entries: [...current.entries, ...numbered].slice(-MOST_LINES) };
        }
        current = { ...current, hasEnded: true };
      } catch (error) {
        current = { ...current, hasEnded: true, failure: failureOf(error) };
      }
    })();
    return () => {
      request.abort();
      clearInterval(timer);
    };
  }, [path, isVisible, isConnected]);
  return log;
}

function Lines({ path, filter }: { path: string; filter: string }) {
  const { entries, hasEnded, failure } = useLog(path);
  const view = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [entries, filter]);
  if (failure && entries.length === 0) return <Failed failure={failure} what="the log" />;
  const shown = entries.filter(({ text }) => text.toLowerCase().includes(filter.toLowerCase()));
  return (
    <div
      ref={view}
      class="log"
      role="log"
      aria-label="Log"
      aria-live="off"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        (isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24)
      }
    >
      {shown.map((entry) => (
        <div key={entry.key} class={entry.type === 'notice' ? 'aside' : undefined}>
          {entry.type === 'line' && entry.isOneOfMany && <span class="source">{entry.pod} </span>}
          {entry.text}
        </div>
      ))}
      <div class="aside">{failure?.message ?? (hasEnded ? 'The log has ended.' : 'Following…')}</div>
    </div>
  );
}

export function Logs({ item, pods }: Detail) {
  const { chosen, choose } = useChoices();
  if (useLive().cluster?.isDemo)
    return (
      <Empty icon={ScrollText} title="No logs in the demo">
        Its pods are simulated, and run nothing.
      </Empty>
    );
  const [pod, container, filter] = [chosen('pod'), chosen('container'), chosen('find')];
  const containers = pods.find(({ name }) => name === pod)?.containers ?? [];
  const query = new URLSearchParams({
    ...(pod === ALL ? { all: 'true' } : pod && { pod }),
    ...(container && { container }),
  });
  const path = `${item.path}/logs?${query.toString()}`;
  const names = new Set([...pods.map(({ name }) => name), ...(pod && pod !== ALL ? [pod] : [])]);
  return (
    <>
      <div class="toolbar">
        <select
          aria-label="Pod"
          value={pod}
          onChange={({ currentTarget }) => choose({ pod: currentTarget.value, container: '' })}
        >
          <option value="">The workload's output</option>
          <option value={ALL}>All pods</option>
          {[...names].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {containers.length > 1 && (
          <select
            aria-label="Container"
            value={container}
            onChange={({ currentTarget }) => choose({ container: currentTarget.value })}
          >
            <option value="">Its main container</option>
            {containers.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        <label class="search">
          <input
            type="search"
            aria-label="Filter the lines"
            placeholder="Show only lines with…"
            value={filter}
            onInput={({ currentTarget }) => choose({ find: currentTarget.value })}
          />
        </label>
      </div>
      <Lines key={path} path={path} filter={filter} />
    </>
  );
}
