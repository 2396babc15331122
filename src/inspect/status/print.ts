import { gpuCount } from '../gpus/print.ts';
import { ageOf, counted, type Paint, paragraphs, table } from '../terminal/text.ts';
import type { Branch, Row } from './overview.ts';

const NONE = '-';
/** Beyond this many ready pods of one owner, the rest are counted. Any other pod is always shown. */
const READY_PODS_SHOWN = 10;

export function headings(withNamespace: boolean): string[] {
  const all = ['NAMESPACE', 'NAME', 'STATE', 'READY', 'GPUS', 'ROLLOUT', 'AGE', 'CAUSE'];
  return withNamespace ? all : all.slice(1);
}

export function cellsOf(row: Row, withNamespace: boolean, now: number, paint: Paint): string[] {
  const { kind, name, namespace, state, readyPods, pods, gpus, pendingGpus, rollout, created, cause } = row;
  const style = cause && (cause.stuck ? 'red' : 'yellow');
  return [
    ...(withNamespace ? [namespace ?? NONE] : []),
    `${kind.toLowerCase()}/${name}`,
    paint(style, state),
    `${readyPods}/${pods}`,
    gpuCount(gpus) + (pendingGpus ? `/${gpuCount(gpus + pendingGpus)}` : ''),
    paint(undefined, rollout ?? NONE),
    ageOf(created, now),
    paint(style, cause?.message ?? NONE),
  ];
}

const isReadyPod = ({ kind, state }: Branch) => kind === 'Pod' && state === 'Ready';

export function treeLines(row: Row, tree: Branch, now: number, paint: Paint): string[] {
  function* rowsOf(branch: Branch, lead: string, indent: string): Iterable<string[]> {
    const { kind, name, state, details, created, children } = branch;
    const isFine = kind !== 'Pod' || state === 'Ready' || state === 'Succeeded';
    yield [
      paint('dim', lead) + paint(undefined, `${kind}/${name}`),
      paint(isFine ? undefined : 'yellow', state),
      ageOf(created, now),
      paint(undefined, details.join(', ')),
    ];
    const hidden = new Set(children.filter(isReadyPod).slice(READY_PODS_SHOWN));
    const shown = children.filter((child) => !hidden.has(child));
    for (const child of shown) {
      const isLast = child === shown.at(-1) && hidden.size === 0;
      yield* rowsOf(child, indent + (isLast ? '└─ ' : '├─ '), indent + (isLast ? '   ' : '│  '));
    }
    if (hidden.size > 0) yield [paint('dim', `${indent}└─ `) + counted(hidden.size, 'more pod'), 'Ready'];
  }
  const { readyPods, pods, gpus, pendingGpus, rollout, cause } = row;
  const details = [`${readyPods}/${pods} pods ready`];
  if (gpus > 0) details.push(counted(Number(gpuCount(gpus)), 'GPU'));
  if (pendingGpus) details.push(`${counted(Number(gpuCount(pendingGpus)), 'GPU')} pending`);
  if (rollout) details.push(`rollout ${rollout}`);
  const why = cause ? [paint(cause.stuck ? 'red' : 'yellow', `${cause.reason}: ${cause.message}`)] : [];
  return paragraphs(table([...rowsOf({ ...tree, details }, '', '')]), why);
}
