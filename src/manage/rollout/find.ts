// The workloads that a `muster rollout` command is about.
import { compareText, type KubeObject } from '../../api/objects.ts';
import { findWorkload, onlyInstalled, parseWorkloadQuery } from '../../inspect/live/find-workload.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { titleOf, workloadDefinitions } from '../../inspect/planners.ts';
import type { Selection } from '../../kube/client.ts';
import { UserError } from '../../lib/user-error.ts';
import { hasRollouts, kindsWithRollouts, rolloutFor } from './history.ts';
import { withRights } from './live.ts';

/** The one that `words` name, or all that a label selector matches. Throws if there is none. */
export function findRollouts(
  snapshot: Snapshot,
  words: readonly string[],
  selection: Selection,
): Promise<[KubeObject, ...KubeObject[]]> {
  return withRights(async () => {
    const { planners } = snapshot;
    const { namespace, labelSelector } = selection;
    const kinds = kindsWithRollouts(planners);
    const { name, definitions: asked } = parseWorkloadQuery(words, workloadDefinitions(planners));
    const definitions = asked.filter(({ kind }) => kinds.includes(kind.kind));
    if (definitions.length === 0)
      throw new UserError(`${asked[0]?.kind.kind} has no rollouts; these kinds do: ${kinds.join(', ')}`);
    if (name && labelSelector) throw new UserError('give a name or -l, not both');
    if (name) {
      const workload = await findWorkload(snapshot, { name, definitions }, namespace);
      rolloutFor(workload, planners);
      return [workload];
    }
    if (!labelSelector) throw new UserError('say which, as KIND/NAME or with -l; muster status lists them');

    // A selector that is meant for one namespace must not pause a pool that all of them share.
    const scoped = definitions.filter(({ kind }) => words.length > 0 || !kind.clusterScoped);
    const installed = await onlyInstalled(snapshot, { definitions: scoped });
    const lists = await Promise.all(
      installed.definitions.map(({ kind }) => snapshot.list({ kind, ...selection })),
    );
    const [first, ...rest] = lists
      .flat()
      .filter((each) => hasRollouts(each, planners))
      .sort((a, b) => compareText(titleOf(a), titleOf(b)));
    const where = scoped[0]?.kind.clusterScoped ? '' : ` in namespace ${namespace}`;
    if (!first) throw new UserError(`no workload with rollouts matches ${labelSelector}${where}`);
    return [first, ...rest];
  });
}
