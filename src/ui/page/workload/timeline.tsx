// A workload's life on one axis: the GPUs that it held by cause, its attempts and its revisions.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { totalOf } from '../../../common/gpus/by-cause.ts';
import type { Detail } from '../../api.ts';
import { CauseLegend, causesIn, inWords } from '../components/causes.tsx';
import { Card } from '../components/parts.tsx';
import { amount, clockTime, gpuTime, percent } from '../format.ts';
import { OUTCOME_TONES } from './history.tsx';

interface Period {
  from: number;
  to: number;
  words: string;
  tone: string;
  content: ComponentChildren;
}

const TICKS = [0, 0.25, 0.5, 0.75, 1];

function gpuPeriods({ timeline }: Detail): Period[] {
  const most = Math.max(...timeline.map(({ gpus }) => totalOf(gpus)));
  return timeline.map(({ from, to, gpus }) => ({
    from,
    to,
    words: `GPUs: ${inWords({ byCause: gpus, format: amount }) || 'none held'}`,
    tone: 'stack',
    content: causesIn(gpus).map((cause) => (
      <i key={cause} data-cause={cause} style={{ height: percent(gpus[cause] ?? 0, most) }} />
    )),
  }));
}

function attemptPeriods({ attempts, item }: Detail, now: number): Period[] {
  const periods: Period[] = attempts.map(({ number, startedAt, endedAt, outcome, verdict }, index) => ({
    from: Date.parse(startedAt ?? attempts[index - 1]?.endedAt ?? item.created),
    to: Date.parse(endedAt),
    words: `Attempt ${number} ${outcome}${verdict ? `: ${verdict.message}` : ''}`,
    tone: OUTCOME_TONES[outcome],
    content: `${number} · ${verdict?.reason ?? outcome}`,
  }));
  const last = attempts.at(-1);
  if (!last || !['running', 'waiting', 'stuck'].includes(item.health)) return periods;
  const [number, from] = [last.number + 1, Date.parse(last.endedAt)];
  const words = `Attempt ${number}: ${item.cause?.message ?? item.state}`;
  return [...periods, { from, to: now, words, tone: item.health, content: `${number} · ${item.state}` }];
}

function revisionPeriods({ revisions, item }: Detail, now: number): Period[] {
  const starts = revisions.map(({ createdAt }) => Date.parse(createdAt ?? item.created));
  return revisions.map(({ number, current, completed, changeCause }, index) => {
    const outcome = completed ? 'rolled out' : current ? (item.cause?.reason ?? 'rolling out') : 'given up';
    return {
      from: starts[index] ?? now,
      to: starts[index + 1] ?? now,
      words: `Revision ${number}: ${[outcome, changeCause].filter(Boolean).join('; ')}`,
      tone: completed ? 'running' : current && item.health === 'stuck' ? 'stuck' : 'waiting',
      content: `${number} · ${outcome}`,
    };
  });
}

export function Timeline(detail: Detail) {
  const { now } = detail;
  const [pointedAt, setPointedAt] = useState('');
  const lanes = Object.entries({
    GPUs: gpuPeriods(detail),
    Attempts: attemptPeriods(detail, now),
    Revisions: revisionPeriods(detail, now),
  }).filter(([, periods]) => periods.length > 0);
  if (lanes.length === 0) return null;

  // The time since a job let go of its GPUs would only squeeze the rest.
  const all = lanes.flatMap(([, periods]) => periods);
  const hasEnded = ['finished', 'failed'].includes(detail.item.health) && detail.item.gpus === 0;
  const held = detail.timeline.findLast(({ cause }) => cause)?.to ?? 0;
  const ends = hasEnded
    ? [held, ...detail.attempts.map(({ endedAt }) => Date.parse(endedAt))]
    : all.map(({ to }) => to);
  const start = Math.min(...all.map(({ from }) => from));
  const end = Math.max(start + 1000, ...ends);
  const span = end - start;

  function draw({ from, to, words, tone, content }: Period, index: number) {
    if (from >= end) return null;
    const text = `${clockTime(from, span)} to ${clockTime(to, span)} · ${words}`;
    const [show, hide] = [() => setPointedAt(text), () => setPointedAt('')];
    return (
      <div
        key={index}
        class={`period ${tone}`}
        role="img"
        aria-label={text}
        tabIndex={0}
        style={{ left: percent(from - start, span), width: percent(Math.min(to, end) - from, span) }}
        {...{ onMouseEnter: show, onFocus: show, onMouseLeave: hide, onBlur: hide }}
      >
        {content}
      </div>
    );
  }

  return (
    <Card title="Timeline" tools={<span class="pointed">{pointedAt}</span>}>
      <div class="timeline">
        {lanes.map(([name, periods]) => (
          <div key={name}>
            <span>{name}</span>
            <div class={name === 'GPUs' ? 'lane tall' : 'lane'}>{periods.map(draw)}</div>
          </div>
        ))}
        <div class="axis">
          {TICKS.map((share) => (
            <span key={share}>{clockTime(start + share * span, span)}</span>
          ))}
        </div>
        <CauseLegend byCause={detail.gpuSeconds} format={gpuTime} />
      </div>
    </Card>
  );
}
