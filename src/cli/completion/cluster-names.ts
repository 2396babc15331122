// The names of workloads and namespaces, from the cluster that the words typed so far point to.
import { namespaces } from '../../api/core-kinds.ts';
import { compareText } from '../../api/objects.ts';
import { parseWorkloadQuery } from '../../inspect/live/find-workload.ts';
import { Snapshot } from '../../inspect/live/snapshot.ts';
import { workloadDefinitions } from '../../inspect/planners.ts';
import { connect } from '../../kube/client.ts';
import { hasRollouts } from '../../manage/rollout/history.ts';
import { plannersFor } from '../commands/setup.ts';
import type { Candidate, Names, Typed } from './candidates.ts';

async function ask({ values }: Typed, list: (snapshot: Snapshot) => Promise<string[]>): Promise<Candidate[]> {
  const client = connect({ kubeconfig: values.kubeconfig, context: values.context });
  try {
    const words = await list(new Snapshot(client, await plannersFor({})));
    return [...new Set(words)].sort(compareText).map((word) => ({ word }));
  } finally {
    client.close();
  }
}

/** Completes `KIND/NAME`, the name in `KIND NAME`, and a name alone. */
async function workloads(
  snapshot: Snapshot,
  { command, values, operands }: Typed,
  word: string,
): Promise<string[]> {
  const { planners, client } = snapshot;
  const prefix = word.slice(0, word.indexOf('/') + 1);
  const given = [...operands, ...(prefix ? [prefix.slice(0, -1)] : [])];
  const { definitions, name } = parseWorkloadQuery(given, workloadDefinitions(planners));
  if (name) return [];
  const namespace = values.namespace ?? client.namespace;
  const lists = await Promise.all(definitions.map(({ kind }) => snapshot.listIfAllowed(kind, { namespace })));
  const found = lists
    .flat()
    .filter((each) => command.parent?.name() !== 'rollout' || hasRollouts(each, planners));
  const names = found.map(({ metadata }) => prefix + metadata.name);
  if (given.length > 0) return names;
  const titles = found.map(({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`);
  return titles.some((title) => title.startsWith(word)) ? titles : names;
}

export const clusterNames: Names = {
  workloads: (typed, word) => ask(typed, (snapshot) => workloads(snapshot, typed, word)),
  namespaces: (typed) =>
    ask(typed, async (snapshot) =>
      (await snapshot.listIfAllowed(namespaces, {})).map(({ metadata }) => metadata.name),
    ),
};
