import { ChevronRight, SearchX } from 'lucide-preact';
import { Link } from 'wouter-preact';
import { totalOf, wastedOf } from '../../../common/gpus/by-cause.ts';
import { type Detail, workloadPath } from '../../api.ts';
import { Age, Figure, StatePill } from '../components/parts.tsx';
import { Empty, Failed, Loading } from '../components/states.tsx';
import { amount, gpuTime, sentence } from '../format.ts';
import { useAnswer, useChoices, useKeys } from '../hooks.ts';
import { useLive } from '../live.ts';
import { Actions } from './actions.tsx';
import { Events } from './events.tsx';
import { History } from './history.tsx';
import { Logs } from './logs.tsx';
import { Timeline } from './timeline.tsx';
import { Tree } from './tree.tsx';
import { Verdict } from './verdict.tsx';

const TABS = { objects: Tree, logs: Logs, events: Events, history: History };

function Tabs(detail: Detail) {
  const { chosen, choose } = useChoices();
  const tabs = Object.entries(TABS);
  const [current, Panel] = tabs.find(([name]) => name === chosen('tab')) ?? ['objects', Tree];
  const open = (tab: string) => choose({ tab: tab === 'objects' ? '' : tab });
  useKeys(Object.fromEntries(tabs.map(([name], index) => [index + 1, () => open(name)])));
  return (
    <section class="card">
      <nav class="tabs" aria-label="Details">
        {tabs.map(([name]) => (
          <button key={name} aria-current={name === current} onClick={() => open(name)}>
            {sentence(name)}
          </button>
        ))}
      </nav>
      <Panel {...detail} />
    </section>
  );
}

function Figures({ item: { readyPods, pods, gpus, pendingGpus, rollout, created }, gpuSeconds }: Detail) {
  const [total, wasted] = [totalOf(gpuSeconds), wastedOf(gpuSeconds)];
  return (
    <dl class="card figures">
      <Figure label="Pods ready" value={readyPods}>
        of {pods}
      </Figure>
      <Figure label="GPUs held" value={amount(gpus)}>
        {pendingGpus ? `and ${amount(pendingGpus)} pending` : ''}
      </Figure>
      {total > 0 && <Figure label="GPU time" value={gpuTime(total)} />}
      {total > 0 && (
        <Figure label="Wasted" value={`${Math.round((100 * wasted) / total)}%`}>
          {gpuTime(wasted)}
        </Figure>
      )}
      {rollout && <Figure label="Rollout" value={rollout} />}
      <Figure label="Age" value={<Age time={created} />} />
    </dl>
  );
}

export function WorkloadPage(about: { namespace: string; kind: string; name: string }) {
  const { version } = useLive();
  const { value: detail, failure } = useAnswer<Detail>(workloadPath(about), { on: version, every: 3000 });
  if (failure?.status === 404)
    return (
      <Empty icon={SearchX} title={detail ? `${about.name} has been deleted` : 'No such workload'}>
        {!detail && `${sentence(failure.message)}. `}
        <Link href="/">See all workloads</Link>
      </Empty>
    );
  if (!detail)
    return failure ? (
      <Failed failure={failure} what="the workload" />
    ) : (
      <Loading>Reading the workload</Loading>
    );

  const { item, owner } = detail;
  const { kind, name, namespace, health } = item;
  const trail = [
    { title: 'Workloads', path: '/' },
    ...(namespace ? [{ title: namespace, path: `/?namespace=${encodeURIComponent(namespace)}` }] : []),
    ...(owner ? [owner] : []),
  ];
  return (
    <>
      <header class={`title ${health}`}>
        <nav aria-label="Breadcrumb">
          {trail.map(({ title, path }) => (
            <span key={path}>
              <Link href={path}>{title}</Link>
              <ChevronRight size={13} />
            </span>
          ))}
          {kind}
        </nav>
        <h1>{name}</h1>
        <StatePill {...item} />
        <Actions {...detail} />
      </header>
      <Verdict {...item} />
      <Figures {...detail} />
      <Timeline {...detail} />
      <Tabs {...detail} />
    </>
  );
}
