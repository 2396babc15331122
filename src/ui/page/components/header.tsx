import { Keyboard, Moon, Sun } from 'lucide-preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Link, useLocation } from 'wouter-preact';
import { useKeys } from '../hooks.ts';
import { useLive } from '../live.ts';
import { Dialog } from './dialog.tsx';

const THEME = 'muster.theme';
const SHORTCUTS = [
  ['w', 'Workloads'],
  ['g', 'GPUs'],
  ['/', 'Search the workloads'],
  ['j k', 'Next and previous workload'],
  ['Enter', 'Open it'],
  ['1 2 3 4', "A workload's objects, logs, events and history"],
  ['t', 'Light or dark'],
  ['?', 'This list'],
] as const;

/** Follows the system until the user chooses the other one. */
function useThemeSwitch(): () => void {
  const [theme, setTheme] = useState(localStorage.getItem(THEME) ?? '');
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(THEME, theme);
  }, [theme]);
  const other = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark');
  return () => setTheme(theme === other() ? '' : other());
}

function Connection() {
  const { connection, cluster } = useLive();
  const isLive = connection === 'open' && !cluster?.failure;
  const [tone, words] = isLive
    ? ['running', 'Live']
    : connection === 'connecting'
      ? ['suspended', 'Connecting']
      : ['stuck', 'Disconnected'];
  return (
    <span class={`connection ${tone}`} role="status">
      {words}
    </span>
  );
}

export function Header() {
  const { cluster } = useLive();
  const [path, navigate] = useLocation();
  const [showsKeys, setShowsKeys] = useState(false);
  const switchTheme = useThemeSwitch();
  useKeys({
    w: () => navigate('/'),
    g: () => navigate('/gpus'),
    t: switchTheme,
    '?': () => setShowsKeys(true),
  });
  const isOnGpus = path === '/gpus';
  return (
    <header class="top">
      <div>
        <span class="brand">
          <img src="/assets/icon.svg" alt="" width="22" height="22" />
          Muster
        </span>
        <nav aria-label="Pages">
          <Link href="/" aria-current={isOnGpus ? undefined : 'page'}>
            Workloads
          </Link>
          <Link href="/gpus" aria-current={isOnGpus ? 'page' : undefined}>
            GPUs
          </Link>
        </nav>
        {cluster?.isDemo && <span class="tag">Demo: pods and GPUs are simulated</span>}
        {cluster?.readOnly && <span class="tag">Read-only</span>}
        {cluster && (
          <span class="cluster" title={cluster.server}>
            {cluster.isDemo ? 'sandbox' : (cluster.context ?? cluster.server)} ·{' '}
            {cluster.namespace ?? 'all namespaces'}
          </span>
        )}
        <Connection />
        <button class="icon" aria-label="Keyboard shortcuts" onClick={() => setShowsKeys(true)}>
          <Keyboard size={17} />
        </button>
        <button class="icon theme" aria-label="Switch between light and dark" onClick={switchTheme}>
          <Sun size={17} />
          <Moon size={17} />
        </button>
      </div>
      {showsKeys && (
        <Dialog title="Keyboard shortcuts" onClose={() => setShowsKeys(false)}>
          <dl class="shortcuts">
            {SHORTCUTS.map(([keys, meaning]) => (
              <div key={keys}>
                <dt>
                  {keys.split(' ').map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dt>
                <dd>{meaning}</dd>
              </div>
            ))}
          </dl>
        </Dialog>
      )}
    </header>
  );
}
