import { useEffect, useRef, useState } from 'preact/hooks';
import { type ByCause, sumByCause } from '../../../common/gpus/by-cause.ts';
import { type GpuReport, type Range, RANGES } from '../../api.ts';
import { CauseLegend, causesIn, inWords } from '../components/causes.tsx';
import { Card, Choice } from '../components/parts.tsx';
import { gpuTime } from '../format.ts';
import { useChoices } from '../hooks.ts';
import type { BarChart } from './draw.ts';

function secondsIn({ buckets }: GpuReport): ByCause {
  return sumByCause(
    buckets.map(({ from, to, gpus }) =>
      Object.fromEntries(causesIn(gpus).map((cause) => [cause, ((gpus[cause] ?? 0) * (to - from)) / 1000])),
    ),
  );
}

export function TimeChart(report: GpuReport) {
  const { choose } = useChoices();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [chart, setChart] = useState<BarChart>();
  useEffect(() => {
    const made = import('./draw.ts').then(({ BarChart }) => canvas.current && new BarChart(canvas.current));
    void made.then((each) => each && setChart(each));
    return () => void made.then((each) => each?.destroy());
  }, []);
  useEffect(() => chart?.show(report.buckets), [chart, report.buckets]);

  const amounts = { byCause: secondsIn(report), format: gpuTime };
  const ranges = Object.keys(RANGES) as Range[];
  return (
    <Card
      title="GPU time by cause"
      tools={
        <Choice
          label="Period"
          options={ranges}
          value={report.range}
          onChoose={(range) => choose({ range })}
        />
      }
    >
      <div class="chart">
        <canvas
          ref={canvas}
          role="img"
          aria-label={`In the last ${report.range}: ${inWords(amounts) || 'none'}`}
        />
      </div>
      <CauseLegend {...amounts} />
    </Card>
  );
}
