import type { Branch, Row } from '../live/overview.ts';
import { ageOf, counted, type Paint, table } from './text.ts';

const NONE = '-';
/** Beyond this many ready pods of one owner, the rest are counted. Any other pod is always shown. */
const READY_PODS_SHOWN = 10;

export function headings(withNamespace: boolean): string[] {
  return [
    ...(withNamespace ? ['NAMESPACE'] : []),
    'NAME',
    'STATE',
    'READY',
    'GPUS',
    'ROLLOUT',
    'AGE',
    'CAUSE',
  ];
}

export function cellsOf(row: Row, withNamespace: boolean, now: number, paint: Paint): string[] {
  const { kind, name, namespace, state, readyPods, pods, gpus, rollout, created, cause } = row;
  const style = cause && (cause.stuck ? 'red' : 'yellow');
  return [
    ...(withNamespace ? [namespace ?? NONE] : []),
    `${kind.toLowerCase()}/${name}`,
    paint(style, state),
    `${readyPods}/${pods}`,
    String(gpus),
    paint(undefined, rollout ?? NONE),
    ageOf(created, now),
    paint(style, cause?.message ?? NONE),
  ];
}

function* branchRows(
  branch: Branch,
  lead: string,
  indent: string,
  now: number,
  paint: Paint,
): Iterable<string[]> {
  const { kind, name, state, details, created, children } = branch;
  const isReadyPod = (child: Branch) => child.kind === 'Pod' && child.state === 'Ready';
  const isFine = kind !== 'Pod' || state === 'Ready' || state === 'Succeeded';
  yield [
    paint('dim', lead) + paint(undefined, `${kind}/${name}`),
    paint(isFine ? undefined : 'yellow', state),
    ageOf(created, now),
    paint(undefined, details.join(', ')),
  ];
  const hidden = new Set(children.filter(isReadyPod).slice(READY_PODS_SHOWN));
  const shown = children.filter((child) => !hidden.has(child));
  for (const [index, child] of shown.entries()) {
    const isLast = index === shown.length - 1 && hidden.size === 0;
    yield* branchRows(
      child,
      indent + (isLast ? '└─ ' : '├─ '),
      indent + (isLast ? '   ' : '│  '),
      now,
      paint,
    );
  }
  if (hidden.size > 0) yield [`${paint('dim', `${indent}└─ `)}${counted(hidden.size, 'more pod')}`, 'Ready'];
}

export function treeLines(row: Row, tree: Branch, now: number, paint: Paint): string[] {
  const { readyPods, pods, gpus, rollout, cause } = row;
  const details = [
    `${readyPods}/${pods} pods ready`,
    ...(gpus > 0 ? [counted(gpus, 'GPU')] : []),
    ...(rollout ? [`rollout ${rollout}`] : []),
  ];
  const lines = table([...branchRows({ ...tree, details }, '', '', now, paint)]);
  return cause
    ? [...lines, '', paint(cause.stuck ? 'red' : 'yellow', `${cause.reason}: ${cause.message}`)]
    : lines;
}
