// Reads what a forecast needs: the nodes' pods, and the workloads and budgets of those pods' namespaces.
import { nodes, pods } from '../../../api/core-kinds.ts';
import { isDnsSubdomain } from '../../../api/names.ts';
import type { Pod } from '../../../api/objects.ts';
import { budgets } from '../../../common/drains/budgets.ts';
import { UserError } from '../../../lib/user-error.ts';
import { distinctQueries, queriesAround, type Snapshot } from '../../live/snapshot.ts';
import { podsAmong } from '../../planners.ts';
import { isDrained } from './forecast.ts';

/** As `kubectl get nodes -o name` prints them, or without the prefix. */
export function nodeNames(words: readonly string[]): string[] {
  const names = words.map((word) => word.replace(/^nodes?\//, ''));
  const bad = names.find((name) => !isDnsSubdomain(name));
  if (bad !== undefined)
    throw new UserError(`--drain: "${bad}" is not a node's name; put spaces between names`);
  return [...new Set(names)];
}

async function podsOn(name: string, snapshot: Snapshot): Promise<Pod[]> {
  if (!(await snapshot.client.get(nodes, { name })))
    throw new UserError(`--drain: there is no node "${name}"; kubectl get nodes lists them`);
  return podsAmong(await snapshot.list({ kind: pods, fieldSelector: `spec.nodeName=${name}` }));
}

const AT_ONCE = 16;

async function inBatches<T, R>(items: readonly T[], read: (item: T) => Promise<R[]>): Promise<R[]> {
  const found: R[][] = [];
  for (let at = 0; at < items.length; at += AT_ONCE)
    found.push(...(await Promise.all(items.slice(at, at + AT_ONCE).map(read))));
  return found.flat();
}

/** Fills the snapshot's store, and returns all pods on the nodes. */
export async function loadDrain(names: readonly string[], snapshot: Snapshot): Promise<Pod[]> {
  const { planners, store } = snapshot;
  const found = await inBatches(names, (name) => podsOn(name, snapshot));
  const namespaces = [...new Set(found.filter(isDrained).map(({ metadata }) => metadata.namespace))];
  const around = namespaces.flatMap((namespace) => queriesAround(planners.controllers, planners, namespace));
  const objects = [
    ...(await inBatches(distinctQueries(around), async (query) => (await snapshot.tryList(query)) ?? [])),
    // Without the budgets, it could wrongly say that nothing is in the way.
    ...(await inBatches(namespaces, (namespace) => snapshot.list({ kind: budgets, namespace }))),
  ];
  for (const object of objects) store.create(object);
  return found;
}
