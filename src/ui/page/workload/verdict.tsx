// The answer of `muster why`.
import { ArrowRight, ChevronRight } from 'lucide-preact';
import type { Diagnosis } from '../../../inspect/why/diagnose.ts';
import type { Item } from '../../api.ts';
import { HealthIcon } from '../components/parts.tsx';
import { HEALTH_WORDS, sentence } from '../format.ts';
import { useAnswer } from '../hooks.ts';

/** The row's cause shows at once. The diagnosis reads the namespace afresh, so it is asked for less often. */
export function Verdict(item: Item) {
  const on = JSON.stringify([item.state, item.cause, item.readyPods]);
  const { value, failure } = useAnswer<Diagnosis>(`${item.path}/why`, { on, pause: 500, every: 20_000 });
  const diagnosis = value?.state === item.state && !failure ? value : undefined;
  const { reason, message } = diagnosis ?? item.cause ?? {};
  const { verdict = 'fine', path = [], evidence = [], next } = diagnosis ?? {};
  // To `why`, a job that runs or is suspended is waiting to end.
  const isAsAsked = verdict === 'fine' || reason === 'JobRunning' || item.health === 'suspended';
  const health = isAsAsked ? item.health : verdict;
  return (
    <section class={`card verdict ${health}`} aria-label="Cause">
      <HealthIcon health={health} size={20} />
      <div>
        <h2>
          {message ? HEALTH_WORDS[health] : 'Nothing holds it back'}
          {reason && reason !== HEALTH_WORDS[health] && <code>{reason}</code>}
        </h2>
        {message && <p class="message">{sentence(message)}</p>}
        {path.length > 1 && (
          <ol class="path" aria-label="Where it starts">
            {path.map(({ kind, name }, index) => (
              <li key={`${kind}/${name}`}>
                {index > 0 && <ChevronRight size={13} />}
                {kind}/{name}
              </li>
            ))}
          </ol>
        )}
        {evidence.length > 0 && (
          <ul class="evidence">
            {evidence.map(({ fact, lines }, index) => (
              <li key={index}>
                {fact}
                {lines && <pre>{lines.join('\n')}</pre>}
              </li>
            ))}
          </ul>
        )}
        {failure && <p class="faint">This goes by its status alone, since {failure.message}.</p>}
        {next && (
          <p class="next">
            <ArrowRight size={15} />
            <span>
              <b>Next:</b> {next}
            </span>
          </p>
        )}
      </div>
    </section>
  );
}
