import { Cpu } from 'lucide-preact';
import { totalOf, wastedOf } from '../../../common/gpus/by-cause.ts';
import { type GpuReport, RANGES } from '../../api.ts';
import { Figure } from '../components/parts.tsx';
import { Empty, Failed, Gaps, Loading } from '../components/states.tsx';
import { amount, gpuTime } from '../format.ts';
import { useAnswer, useChoices } from '../hooks.ts';
import { useLive } from '../live.ts';
import { TimeChart } from './chart.tsx';
import { Holders } from './holders.tsx';
import { NodeMap } from './nodes.tsx';

export function GpusPage() {
  const range = useChoices().chosen('range');
  const path = Object.hasOwn(RANGES, range) ? `/gpus?range=${range}` : '/gpus';
  const { value: report, failure } = useAnswer<GpuReport>(path, {
    on: useLive().version,
    pause: 700,
    every: 5000,
  });
  if (!report)
    return failure ? <Failed failure={failure} what="the GPUs" /> : <Loading>Counting GPUs</Loading>;
  if (report.nodes.length + report.workloads.length === 0)
    return (
      <>
        <Empty icon={Cpu} title="No GPUs">
          No node that you may see offers any, and no workload asks for any.
        </Empty>
        <Gaps />
      </>
    );

  const { held, pending, capacity, seconds } = report.summary;
  const [total, wasted] = [totalOf(seconds), wastedOf(seconds)];
  return (
    <>
      <h1 class="unseen">GPUs</h1>
      <dl class="card figures">
        <Figure label="Held" value={amount(held)} />
        <Figure label="Free" value={capacity ? amount(capacity.free) : 'Unknown'}>
          {capacity ? `of ${amount(capacity.gpus)}` : 'without the right to list nodes and all pods'}
        </Figure>
        <Figure label="Pending" value={amount(pending)} />
        <Figure label="GPU time so far" value={gpuTime(total)} />
        <Figure label="Wasted" value={`${total > 0 ? Math.round((100 * wasted) / total) : 0}%`}>
          {gpuTime(wasted)}
        </Figure>
      </dl>
      <TimeChart {...report} />
      <NodeMap {...report} />
      <Holders {...report} />
      <p class="footnote">
        This is allocation, not utilisation: a GPU counts as running while its workload does, however busy it
        is, and as wasted at any other time that it is held. The time of a deleted workload is not included.
      </p>
      <Gaps />
    </>
  );
}
