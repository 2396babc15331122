// Which workloads the list shows, and in which order.
import type { Health, Item } from '../../api.ts';

export const GROUPS = [
  { name: 'attention', title: 'Needs attention', healths: ['stuck', 'failed'] },
  { name: 'waiting', title: 'Waiting', healths: ['waiting'] },
  { name: 'running', title: 'Running', healths: ['running'] },
  { name: 'suspended', title: 'Suspended', healths: ['suspended'] },
  { name: 'finished', title: 'Finished', healths: ['finished'] },
] as const;

const ORDER: readonly Health[] = GROUPS.flatMap(({ healths }) => healths);
const byNumberedName = new Intl.Collator('en', { numeric: true });

export const groupOf = ({ health }: Item) =>
  GROUPS.find(({ healths }) => healths.some((each) => each === health));

const ORDERS: Record<string, (a: Item, b: Item) => number> = {
  gpus: (a, b) => b.gpus + (b.pendingGpus ?? 0) - a.gpus - (a.pendingGpus ?? 0),
  age: (a, b) => Date.parse(b.created) - Date.parse(a.created),
};

export interface Filter {
  q: string;
  kind: string;
  namespace: string;
  sort: string;
}

/** Every word of the search must be somewhere in the row. Those that need attention come first in any order. */
export function select(items: Iterable<Item>, filter: Filter): Item[] {
  const words = filter.q.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = ({ kind, name, namespace = '', state, cause }: Item) => {
    if ((filter.kind && kind !== filter.kind) || (filter.namespace && namespace !== filter.namespace))
      return false;
    const text = [namespace, `${kind}/${name}`, state, cause?.reason, cause?.message].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const chosen = Object.hasOwn(ORDERS, filter.sort) ? ORDERS[filter.sort] : undefined;
  return [...items]
    .filter(matches)
    .sort(
      (a, b) =>
        ORDER.indexOf(a.health) - ORDER.indexOf(b.health) ||
        chosen?.(a, b) ||
        byNumberedName.compare(a.name, b.name) ||
        byNumberedName.compare(a.path, b.path),
    );
}
