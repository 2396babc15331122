import { ExternalLink, Pause, Play, RotateCw, Undo2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { useLocation } from 'wouter-preact';
import type { Action, Detail, Forecast, Item } from '../../api.ts';
import { Dialog } from '../components/dialog.tsx';
import { Loading, Notice } from '../components/states.tsx';
import { sentence } from '../format.ts';
import { useAnswer } from '../hooks.ts';
import { useLive } from '../live.ts';
import { type Failure, failureOf, post } from '../requests.ts';

const ACTIONS = {
  suspend: { label: 'Suspend', icon: Pause },
  resume: { label: 'Resume', icon: Play },
  rerun: { label: 'Rerun', icon: RotateCw },
  undo: { label: 'Undo', icon: Undo2 },
};
const LINE_TONES: Record<string, string> = { '+': 'running', '~': 'waiting', '>': 'waiting', '-': 'stuck' };

interface Request {
  action: Action;
  item: Item;
  toRevision?: number;
}

/** Nothing can be confirmed before its forecast is on the screen. */
function Confirmation({ action, item, toRevision, onClose }: Request & { onClose: () => void }) {
  const path = `${item.path}/actions/${action}`;
  const [refusal, setRefusal] = useState<Failure>();
  const [isSending, setIsSending] = useState(false);
  const [shownAt, navigate] = useLocation();
  const { value: forecast, failure } = useAnswer<Forecast>(
    toRevision ? `${path}?toRevision=${toRevision}` : path,
    { on: refusal },
  );
  const { label } = ACTIONS[action];

  async function confirm({ basis }: Forecast): Promise<void> {
    setIsSending(true);
    try {
      const result = await post<{ path: string }>(path, basis);
      onClose();
      if (result.path !== shownAt) navigate(result.path);
    } catch (error) {
      setRefusal(failureOf(error));
      setIsSending(false);
    }
  }

  const problem = failure ?? refusal;
  return (
    <Dialog title={`${label} ${item.kind}/${item.name}?`} onClose={onClose}>
      <div class="forecast">
        {problem && <Notice tone="bad" title={`${sentence(problem.message)}.`} />}
        {!forecast && !failure && <Loading>Working out what would happen</Loading>}
        {forecast && <p>{sentence(forecast.effect)}</p>}
        {forecast?.warnings.map((warning) => (
          <Notice key={warning} tone="warn" title={sentence(warning)} />
        ))}
        {forecast && (
          <pre aria-label="Forecast" tabIndex={0}>
            {forecast.lines.map((line, index) => (
              <div key={index} class={LINE_TONES[/^ {2}(\S) /.exec(line)?.[1] ?? '']}>
                {line.trimStart() || ' '}
              </div>
            ))}
          </pre>
        )}
      </div>
      <footer>
        <button class="button" onClick={onClose}>
          Cancel
        </button>
        <button
          class="button primary"
          disabled={!forecast || failure !== undefined || isSending}
          onClick={() => forecast && void confirm(forecast)}
        >
          {label}
        </button>
      </footer>
    </Dialog>
  );
}

export function ActionButton(request: Request) {
  const [isOpen, setIsOpen] = useState(false);
  const { label, icon: Icon } = ACTIONS[request.action];
  return (
    <>
      <button class="button" disabled={useLive().connection !== 'open'} onClick={() => setIsOpen(true)}>
        <Icon size={14} />
        {request.toRevision ? `Return to revision ${request.toRevision}` : label}
      </button>
      {isOpen && <Confirmation {...request} onClose={() => setIsOpen(false)} />}
    </>
  );
}

/** The dashboard runs code of the cluster's, so it gets a port of its own and no hold on this page. */
function DashboardButton({ path }: Item) {
  const [failure, setFailure] = useState<Failure>();
  async function openDashboard(): Promise<void> {
    try {
      window.open((await post<{ url: string }>(`${path}/dashboard`)).url, '_blank', 'noopener');
    } catch (error) {
      setFailure(failureOf(error));
    }
  }
  return (
    <>
      <button class="button" onClick={() => void openDashboard()}>
        <ExternalLink size={14} />
        Ray dashboard
      </button>
      {failure && (
        <Dialog title="The dashboard cannot be opened" onClose={() => setFailure(undefined)}>
          <p class="forecast">{sentence(failure.message)}.</p>
        </Dialog>
      )}
    </>
  );
}

export function Actions({ item, actions, hasDashboard }: Detail) {
  const { cluster } = useLive();
  // Whoever has Ray's dashboard can start and stop jobs.
  if (cluster?.readOnly) return null;
  return (
    <div class="actions">
      {hasDashboard && !cluster?.isDemo && <DashboardButton {...item} />}
      {actions.map((action) => (
        <ActionButton key={action} action={action} item={item} />
      ))}
    </div>
  );
}
