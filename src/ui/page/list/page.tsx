import { Inbox, Search, SearchX } from 'lucide-preact';
import { useMemo, useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { GpuSummary } from '../../api.ts';
import { CauseBar } from '../components/causes.tsx';
import { HealthIcon } from '../components/parts.tsx';
import { Empty, Gaps } from '../components/states.tsx';
import { amount } from '../format.ts';
import { useAnswer, useChoices, useKeys } from '../hooks.ts';
import { useLive } from '../live.ts';
import { groupOf, GROUPS, select } from './select.ts';
import { moveFocus, WorkloadTable } from './table.tsx';

function GpuTile() {
  const { value } = useAnswer<GpuSummary>('/gpus/summary', { on: useLive().version, pause: 3000 });
  const { held = 0, pending = 0, capacity, heldByCause = {} } = value ?? {};
  const whole = capacity?.gpus ?? held;
  return (
    <Link href="/gpus" class="tile wide">
      <span>GPUs held</span>
      <span>
        <b>{value ? amount(held) : '…'}</b>
        {capacity && ` of ${amount(whole)}`}
        {pending > 0 && ` · ${amount(pending)} pending`}
      </span>
      <CauseBar byCause={heldByCause} whole={whole} format={amount} />
    </Link>
  );
}

function Select(props: { label: string; name: string; values: (string | undefined)[] }) {
  const { chosen, choose } = useChoices();
  const value = chosen(props.name);
  const options = [...new Set([...props.values, value])].flatMap((each) => each || []).sort();
  return (
    <select
      aria-label={props.label}
      value={value}
      onChange={({ currentTarget }) => choose({ [props.name]: currentTarget.value })}
    >
      <option value="">All {props.label.toLowerCase()}s</option>
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}

export function ListPage() {
  const { items, cluster } = useLive();
  const { chosen, choose } = useChoices();
  const search = useRef<HTMLInputElement>(null);
  useKeys({ '/': () => search.current?.select(), j: () => moveFocus(1), k: () => moveFocus(-1) });

  const filter = {
    q: chosen('q'),
    kind: chosen('kind'),
    namespace: chosen('namespace'),
    sort: chosen('sort'),
  };
  const matching = useMemo(() => select(items.values(), filter), [items, ...Object.values(filter)]);
  const show = chosen('show');
  const shown = show ? matching.filter((item) => groupOf(item)?.name === show) : matching;
  const all = [...items.values()];

  function onSearchKey(event: KeyboardEvent) {
    if (event.key === 'Escape' && !filter.q) search.current?.blur();
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    moveFocus(1);
  }

  return (
    <>
      <h1 class="unseen">Workloads</h1>
      <div class="tiles">
        {GROUPS.map(({ name, title, healths: [health] }) => {
          const count = matching.filter((item) => groupOf(item)?.name === name).length;
          return (
            <button
              key={name}
              class={`tile ${count > 0 ? health : 'none'}`}
              aria-pressed={show === name}
              onClick={() => choose({ show: show === name ? '' : name })}
            >
              <span>{title}</span>
              <b>{amount(count)}</b>
              <span aria-hidden>
                <HealthIcon health={health} size={18} />
              </span>
            </button>
          );
        })}
        <GpuTile />
      </div>
      <section class="card">
        <div class="toolbar">
          <label class="search">
            <Search size={15} />
            <input
              ref={search}
              type="search"
              aria-label="Search"
              placeholder="Search by name, state or cause"
              value={filter.q}
              onInput={({ currentTarget }) => choose({ q: currentTarget.value })}
              onKeyDown={onSearchKey}
            />
            <kbd>/</kbd>
          </label>
          <Select label="Kind" name="kind" values={all.map(({ kind }) => kind)} />
          {!cluster?.namespace && (
            <Select label="Namespace" name="namespace" values={all.map(({ namespace }) => namespace)} />
          )}
          <span class="count" role="status">
            {shown.length < items.size && `${amount(shown.length)} of `}
            {amount(items.size)} {items.size === 1 ? 'workload' : 'workloads'}
          </span>
        </div>
        {shown.length > 0 ? (
          <WorkloadTable items={shown} />
        ) : items.size > 0 ? (
          <Empty icon={SearchX} title="No workload matches">
            <Link href="/">Clear the search and the filters</Link>
          </Empty>
        ) : (
          <Empty
            icon={Inbox}
            title={`No workloads in ${cluster?.namespace ? `namespace ${cluster.namespace}` : 'any namespace'}`}
          >
            One appears here as soon as it is created, as with <code>muster submit -f job.yaml</code>
          </Empty>
        )}
      </section>
      <Gaps />
    </>
  );
}
