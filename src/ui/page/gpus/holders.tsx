// The table of `muster top`.
import { Link } from 'wouter-preact';
import { totalOf, wastedOf } from '../../../common/gpus/by-cause.ts';
import type { Group } from '../../../inspect/gpus/top.ts';
import type { WorkloadUsage } from '../../../inspect/gpus/usage.ts';
import { type GpuReport, workloadPath } from '../../api.ts';
import { CauseBar } from '../components/causes.tsx';
import { Card, Choice, useFirst } from '../components/parts.tsx';
import { amount, gpuTime, plural } from '../format.ts';
import { useChoices } from '../hooks.ts';

const GROUPINGS = ['workload', 'namespace', 'queue'] as const;

type Entry = WorkloadUsage | Group;

function Name({ entry }: { entry: Entry }) {
  const isGroup = 'workloads' in entry;
  return (
    <th scope="row">
      {!isGroup && entry.isMuster ? (
        <Link href={workloadPath(entry)}>{entry.name}</Link>
      ) : (
        entry.name || 'No queue'
      )}{' '}
      <span class="faint">
        {isGroup
          ? plural(entry.workloads, 'workload')
          : [entry.kind, entry.namespace].filter(Boolean).join(' · ')}
        {isGroup && entry.free !== undefined && ` · its quota has ${amount(entry.free)} free`}
      </span>
    </th>
  );
}

export function Holders({ workloads, groups }: GpuReport) {
  const { chosen, choose } = useChoices();
  const by = GROUPINGS.find((each) => each === chosen('by')) ?? 'workload';
  const entries: Entry[] = by === 'workload' ? workloads : groups[by];
  const { first, more } = useFirst(entries, 25);
  const most = entries.reduce((max, { seconds }) => Math.max(max, totalOf(seconds)), 0);
  const none = <span class="faint">–</span>;
  return (
    <Card
      title="Holders"
      tools={
        <Choice label="Group by" options={GROUPINGS} value={by} onChoose={(each) => choose({ by: each })} />
      }
    >
      <table class="holders">
        <thead>
          <tr>
            <th>Name</th>
            <th class="number">Held</th>
            <th class="number">Pending</th>
            <th class="number">GPU time</th>
            <th>By cause</th>
            <th class="number">Wasted</th>
          </tr>
        </thead>
        <tbody>
          {first.map((entry) => {
            const { held, pending, seconds } = entry;
            return (
              <tr key={'uid' in entry ? entry.uid : entry.name}>
                <Name entry={entry} />
                <td class="number">{held ? amount(held) : none}</td>
                <td class="number">{pending ? amount(pending) : none}</td>
                <td class="number">{totalOf(seconds) ? gpuTime(totalOf(seconds)) : none}</td>
                <td>
                  <CauseBar byCause={seconds} whole={most} format={gpuTime} />
                </td>
                <td class="number">{wastedOf(seconds) ? gpuTime(wastedOf(seconds)) : none}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </Card>
  );
}
