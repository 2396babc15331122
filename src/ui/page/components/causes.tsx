// GPUs or GPU time by cause, in the same colours everywhere.
import { type ByCause, CAUSE_WORDS, GPU_CAUSES, totalOf } from '../../../common/gpus/by-cause.ts';
import { percent } from '../format.ts';

export const causesIn = (byCause: ByCause) => GPU_CAUSES.filter((cause) => byCause[cause]);

interface Amounts {
  byCause: ByCause;
  format: (value: number) => string;
}

export const inWords = ({ byCause, format }: Amounts): string =>
  causesIn(byCause)
    .map((cause) => `${format(byCause[cause] ?? 0)} ${CAUSE_WORDS[cause]}`)
    .join(', ');

/** What `whole` has beyond the causes is left empty. */
export function CauseBar(props: Amounts & { whole?: number }) {
  const { byCause, whole = totalOf(byCause) } = props;
  const words = inWords(props) || 'none';
  return (
    <div class="bar" role="img" aria-label={words} title={words}>
      {causesIn(byCause).map((cause) => (
        <i key={cause} data-cause={cause} style={{ width: percent(byCause[cause] ?? 0, whole) }} />
      ))}
    </div>
  );
}

export function CauseLegend({ byCause, format }: Amounts) {
  return (
    <ul class="legend">
      {causesIn(byCause).map((cause) => (
        <li key={cause}>
          <i data-cause={cause} />
          {CAUSE_WORDS[cause]} <b>{format(byCause[cause] ?? 0)}</b>
        </li>
      ))}
    </ul>
  );
}
