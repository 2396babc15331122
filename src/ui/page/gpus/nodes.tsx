// Each node's GPUs, by who holds them.
import { Lock } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { CAUSE_WORDS } from '../../../common/gpus/by-cause.ts';
import type { NodeUsage } from '../../../inspect/gpus/nodes.ts';
import { type GpuReport, workloadPath } from '../../api.ts';
import { Card, Choice, useFirst } from '../components/parts.tsx';
import { Empty } from '../components/states.tsx';
import { amount, plural } from '../format.ts';
import { useChoices } from '../hooks.ts';

type Holder = NodeUsage['holders'][number];

/** As many as the style sheet has. */
const COLOURS = 10;
const MOST_CELLS = 16;

/** One cell a GPU. A share of one is a narrower cell. */
function Cells({ gpus }: { gpus: number }) {
  const count = gpus > MOST_CELLS ? 1 : Math.ceil(gpus - 1e-6);
  return Array.from({ length: count }, (_, index) => (
    <i key={index} style={{ flexGrow: 100 * Math.min(1, gpus - index) }} />
  ));
}

interface Look {
  paint: (holder: Holder) => object;
  pointedAt: string | undefined;
  point: (uid: string | undefined) => void;
}

function Node({ node, look: { paint, pointedAt, point } }: { node: NodeUsage; look: Look }) {
  const { name, model, isSchedulable, gpus, held, free, holders } = node;
  const rest = free ?? Math.max((gpus ?? held) - held, 0);
  const linked = (holder: Holder) => {
    const [enter, leave] = [() => point(holder.uid), () => point(undefined)];
    return {
      class: pointedAt && pointedAt !== holder.uid ? 'dimmed' : undefined,
      onMouseEnter: enter,
      onMouseLeave: leave,
      onFocusIn: enter,
      onFocusOut: leave,
      ...paint(holder),
    };
  };
  return (
    <li class="node" aria-label={name}>
      <header>
        <b title={name}>{name}</b>
        <span class="faint">
          {gpus === undefined ? `${amount(held)} held` : `${amount(held)}/${amount(gpus)}`}
        </span>
      </header>
      <small>
        {model} {!isSchedulable && <span class="pill waiting">Unschedulable</span>}
      </small>
      <div class="cells" aria-hidden>
        {holders.map((holder) => (
          <span
            key={holder.uid}
            {...linked(holder)}
            style={{ flexGrow: 100 * holder.gpus }}
            title={holder.pods.join('\n')}
          >
            <Cells gpus={holder.gpus} />
          </span>
        ))}
        {rest > 0 && (
          <span class={free === undefined ? 'unknown' : 'free'} style={{ flexGrow: 100 * rest }}>
            <Cells gpus={rest} />
          </span>
        )}
      </div>
      <ul>
        {holders.map((holder) => {
          const { kind, name, namespace, uid, isMuster, cause } = holder;
          return (
            <li
              key={uid}
              {...linked(holder)}
              title={`${kind} ${namespace}/${name}: ${plural(holder.gpus, 'GPU')}`}
            >
              <i />
              {isMuster ? <Link href={workloadPath(holder)}>{name}</Link> : <span>{`${kind}/${name}`}</span>}
              {cause && cause !== 'running' && <em>{CAUSE_WORDS[cause]}</em>}
              <b>{amount(holder.gpus)}</b>
            </li>
          );
        })}
      </ul>
    </li>
  );
}

export function NodeMap({ nodes }: GpuReport) {
  const { chosen, choose } = useChoices();
  const [pointedAt, point] = useState<string>();
  const [colours] = useState(new Map<string, number>());
  const { first, more } = useFirst(nodes, 60);
  const by = chosen('colour') === 'cause' ? 'cause' : 'holder';

  /** A holder keeps its colour while the page is open, whoever comes and goes. */
  function paint({ uid, cause }: Holder) {
    if (by === 'cause') return { 'data-cause': cause ?? 'unknown' };
    if (!colours.has(uid)) colours.set(uid, colours.size % COLOURS);
    return { 'data-holder': colours.get(uid) };
  }

  const choice = (
    <Choice
      label="Colour by"
      options={['holder', 'cause']}
      value={by}
      onChoose={(colour) => choose({ colour })}
    />
  );
  return (
    <Card title="Nodes" tools={choice}>
      {nodes.length === 0 && (
        <Empty icon={Lock} title="No nodes with GPUs">
          The cluster has none, or you may not list nodes.
        </Empty>
      )}
      <ul class="nodes">
        {first.map((node) => (
          <Node key={node.name} node={node} look={{ paint, pointedAt, point }} />
        ))}
      </ul>
      {more}
    </Card>
  );
}
