// Finished attempts, as in `muster history`, and revisions, as in `muster rollout history`.
import { History as HistoryIcon } from 'lucide-preact';
import type { AttemptRecord } from '../../../common/recovery/history.ts';
import type { Detail, Item, Revision } from '../../api.ts';
import { Age } from '../components/parts.tsx';
import { Empty } from '../components/states.tsx';
import { sentence } from '../format.ts';
import { useLive } from '../live.ts';
import { ActionButton } from './actions.tsx';

export const OUTCOME_TONES = { succeeded: 'finished', failed: 'failed', disrupted: 'waiting' };

function Attempt({ number, outcome, endedAt, verdict, logs = [] }: AttemptRecord) {
  return (
    <li class={OUTCOME_TONES[outcome]}>
      <header>
        <b>Attempt {number}</b>
        <span class="pill">{outcome}</span>
        <span class="faint">
          ended <Age time={endedAt} /> ago{verdict && ` · blame: ${verdict.blame}`}
        </span>
      </header>
      {verdict && <p>{sentence(verdict.message)}</p>}
      <ul class="evidence">
        {verdict?.evidence.map((fact) => (
          <li key={fact}>{fact}</li>
        ))}
      </ul>
      {logs.map(({ pod, container, text }) => (
        <details key={`${pod} ${container}`}>
          <summary>
            The end of the log of {container} in {pod}
          </summary>
          <pre>{text}</pre>
        </details>
      ))}
    </li>
  );
}

function RevisionEntry({ revision, item }: { revision: Revision; item: Item }) {
  const { number, createdAt, current, completed, sameAs, changeCause, changes } = revision;
  const isReadOnly = useLive().cluster?.readOnly;
  return (
    <li class={current ? item.health : 'suspended'}>
      <header>
        <b>Revision {number}</b>
        {current && <span class="pill">current</span>}
        <span class="faint">
          {createdAt && <Age time={createdAt} />}
          {createdAt && ' ago · '}
          {completed ? 'rolled out' : 'not rolled out in full'}
          {sameAs !== undefined && ` · the same as revision ${sameAs}`}
        </span>
        {!current && !isReadOnly && <ActionButton action="undo" item={item} toRevision={number} />}
      </header>
      {changeCause && <p>{changeCause}</p>}
      <ul class="changes">
        {changes.map((change) => (
          <li key={change}>{change}</li>
        ))}
      </ul>
    </li>
  );
}

export function History({ attempts, revisions, item }: Detail) {
  if (attempts.length + revisions.length === 0)
    return (
      <Empty icon={HistoryIcon} title="No history yet">
        A job's attempts are listed here once they have ended, and other workloads' revisions once they are
        made.
      </Empty>
    );
  return (
    <ol class="history">
      {attempts.toReversed().map((attempt) => (
        <Attempt key={`attempt ${attempt.number}`} {...attempt} />
      ))}
      {revisions.toReversed().map((revision) => (
        <RevisionEntry key={revision.number} revision={revision} item={item} />
      ))}
    </ol>
  );
}
