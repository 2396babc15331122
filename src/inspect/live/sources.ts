import { jobs, pods } from '../../api/core-kinds.ts';
import { type Kind, resourceNameOf } from '../../api/kind.ts';
import type { Selection } from '../../kube/client.ts';
import type { Controller } from '../../plan/controller.ts';
import { accessOf, selectorOf } from '../../plan/selection.ts';
import { CLAIM_KINDS } from '../claims.ts';
import { JOB_LABEL, kueueWorkloads } from '../kueue.ts';
import type { Planners } from '../planners.ts';

export interface Source {
  kind: Kind;
  selection: Selection;
  /** Few workloads have to do with it, so a user who may not list it is not told. */
  isOptional?: boolean;
}

export function queueSource(namespace: string | undefined): Source {
  return { kind: kueueWorkloads, selection: { namespace, labelSelector: JOB_LABEL }, isOptional: true };
}

export function claimSources(namespace: string | undefined): Source[] {
  return CLAIM_KINDS.map((kind) => ({ kind, selection: { namespace }, isOptional: true }));
}

/** The lists that hold all that some controllers watch, and all that the controllers of those kinds watch in turn. */
export function sourcesAround(
  start: readonly Controller[],
  planners: Planners,
  namespace: string | undefined,
): Source[] {
  const defined = new Set(planners.definitions.map(({ kind }) => resourceNameOf(kind)));
  const reached = new Set(start);
  const sources = new Map<string, Source>();
  for (const controller of reached) {
    const scope = controller.kind.clusterScoped ? undefined : namespace;
    const add = (kind: Kind, labelSelector: string | undefined) =>
      sources.set(`${resourceNameOf(kind)} ${scope} ${labelSelector}`, {
        kind,
        selection: { namespace: scope, labelSelector },
      });
    for (const { kind, watch } of accessOf(controller)) {
      if (!watch) continue;
      const { label, value } = selectorOf(watch);
      add(kind, value === undefined ? label : `${label}=${value}`);
      if (kind.kind === jobs.kind) add(pods, 'job-name');
      const name = resourceNameOf(kind);
      for (const other of planners.controllers)
        if (defined.has(name) && resourceNameOf(other.kind) === name) reached.add(other);
    }
  }
  return [...sources.values()];
}
