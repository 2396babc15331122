// Small pieces that several pages use.
import { CircleAlert, CircleCheck, CirclePause, CirclePlay, CircleX, Clock } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { ageOf } from '../../../inspect/terminal/text.ts';
import type { Health, Item } from '../../api.ts';
import { amount, HEALTH_WORDS } from '../format.ts';
import { useLive } from '../live.ts';

const ICONS = {
  stuck: CircleAlert,
  failed: CircleX,
  waiting: Clock,
  running: CirclePlay,
  suspended: CirclePause,
  finished: CircleCheck,
};

/** Each has a shape of its own, so that nothing rests on colour alone. */
export function HealthIcon({ health, size = 17 }: { health: Health; size?: number }) {
  const Icon = ICONS[health];
  return <Icon class={`health ${health}`} size={size} role="img" aria-label={HEALTH_WORDS[health]} />;
}

/** A kind's own state may well be `Ready` or `Running` while it is stuck. */
export function StatePill({ health, state }: Item) {
  return <span class="pill">{health === 'stuck' ? HEALTH_WORDS.stuck : state}</span>;
}

export function Age({ time }: { time: string }) {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ageOf(time, useLive().now)}
    </time>
  );
}

export function Figure(props: { label: string; value: ComponentChildren; children?: ComponentChildren }) {
  return (
    <div class="figure">
      <dt>{props.label}</dt>
      <dd>
        <b>{props.value}</b> {props.children}
      </dd>
    </div>
  );
}

export function Card(props: { title: string; tools?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

interface ChoiceProps<T extends string> {
  label: string;
  options: readonly T[];
  value: T;
  onChoose: (value: T) => void;
}

export function Choice<T extends string>({ label, options, value, onChoose }: ChoiceProps<T>) {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map((option) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChoose(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}

/** The first of a long list, and a button for more of it. */
export function useFirst<T>(all: readonly T[], step: number) {
  const [limit, setLimit] = useState(step);
  const more = all.length > limit && (
    <button class="more" onClick={() => setLimit(limit * 2)}>
      Show {amount(Math.min(limit, all.length - limit))} more of {amount(all.length)}
    </button>
  );
  return { first: all.slice(0, limit), more };
}
