import { ArrowDown } from 'lucide-preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Item } from '../../api.ts';
import { Age, HealthIcon, StatePill } from '../components/parts.tsx';
import { amount, percent, sentence } from '../format.ts';
import { useChoices } from '../hooks.ts';
import { groupOf } from './select.ts';

const ROWS_AT_ONCE = 60;

export function moveFocus(by: 1 | -1): void {
  const links = [...document.querySelectorAll<HTMLElement>('.workloads tbody a')];
  links[Math.max(links.findIndex((link) => link === document.activeElement) + by, 0)]?.focus();
}

function Row({ item, isFirstOfGroup }: { item: Item; isFirstOfGroup: boolean }) {
  const { path, health, kind, name, namespace, state, cause, rollout, readyPods, pods, gpus } = item;
  const { pendingGpus = 0 } = item;
  return (
    <tr class={`${health} ${isFirstOfGroup ? 'first' : ''}`}>
      <th scope="row">
        <div class="name">
          <HealthIcon health={health} />
          <Link href={path}>{name}</Link>
          <small>{[kind, namespace].filter(Boolean).join(' · ')}</small>
        </div>
      </th>
      <td>
        <StatePill {...item} />
        {rollout && <small>Rollout: {rollout}</small>}
      </td>
      <td class="cause">
        {cause && cause.reason !== state && <b>{cause.reason}</b>}
        {cause && <span title={cause.message}>{sentence(cause.message)}</span>}
      </td>
      <td class="number">
        {pods > 0 ? `${readyPods}/${pods}` : <span class="faint">–</span>}
        {pods > 0 && (
          <div class="bar thin">
            <i data-cause="running" style={{ width: percent(readyPods, pods) }} />
          </div>
        )}
      </td>
      <td class="number">
        {gpus + pendingGpus > 0 ? amount(gpus) : <span class="faint">–</span>}
        {pendingGpus > 0 && <small>{amount(pendingGpus)} pending</small>}
      </td>
      <td class="number faint">
        <Age time={item.created} />
      </td>
    </tr>
  );
}

function Sortable({ by, children }: { by: string; children: string }) {
  const { chosen, choose } = useChoices();
  const isChosen = chosen('sort') === by;
  return (
    <th class={by ? 'number' : undefined} aria-sort={isChosen ? 'other' : undefined}>
      <button onClick={() => choose({ sort: by })}>
        {children}
        {isChosen && <ArrowDown size={12} />}
      </button>
    </th>
  );
}

/** Rows are added as the end comes near, so that a long list costs no more to open than a short one. */
export function WorkloadTable({ items }: { items: readonly Item[] }) {
  const [limit, setLimit] = useState(ROWS_AT_ONCE);
  const end = useRef<HTMLDivElement>(null);
  const hasMore = items.length > limit;
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && setLimit(limit + ROWS_AT_ONCE),
      { rootMargin: '800px' },
    );
    if (hasMore && end.current) observer.observe(end.current);
    return () => observer.disconnect();
  }, [limit, hasMore]);

  const groups = items.slice(0, limit).map(groupOf);
  return (
    <>
      <table class="workloads">
        <thead>
          <tr>
            <Sortable by="">Workload</Sortable>
            <th>State</th>
            <th>Cause</th>
            <th class="number">Pods</th>
            <Sortable by="gpus">GPUs</Sortable>
            <Sortable by="age">Age</Sortable>
          </tr>
        </thead>
        <tbody>
          {items.slice(0, limit).map((item, index) => (
            <Row
              key={item.path}
              item={item}
              isFirstOfGroup={index > 0 && groups[index] !== groups[index - 1]}
            />
          ))}
        </tbody>
      </table>
      <div ref={end} />
    </>
  );
}
