import type { Selection } from '../../kube/client.ts';
import type { Controller } from '../../model/controller.ts';
import { jobs, pods } from '../../model/core-kinds.ts';
import { type Kind, resourceNameOf } from '../../model/kind.ts';
import { accessOf, selectorOf } from '../../model/selection.ts';
import type { Planners } from '../planners.ts';

export interface Source {
  kind: Kind;
  selection: Selection;
}

/** The lists that hold all that some controllers watch, and the controllers of what they create. */
export function sourcesAround(
  start: readonly Controller[],
  planners: Planners,
  namespace: string | undefined,
): Source[] {
  const reached = new Set(start);
  const sources = new Map<string, Source>();
  const add = (kind: Kind, labelSelector: string | undefined) =>
    sources.set(`${resourceNameOf(kind)} ${labelSelector}`, {
      kind,
      selection: { namespace, labelSelector },
    });

  for (const controller of reached) {
    for (const { kind, watch } of accessOf(controller)) {
      if (!watch) continue;
      const { label, value } = selectorOf(watch);
      add(kind, value === undefined ? label : `${label}=${value}`);
      if (kind.kind === jobs.kind) add(pods, 'job-name');
      const isOwnKind = resourceNameOf(kind) === resourceNameOf(controller.kind);
      for (const below of isOwnKind ? [] : planners.controllers) {
        const isDefined = planners.definitions.some(
          (each) => resourceNameOf(each.kind) === resourceNameOf(kind),
        );
        if (isDefined && resourceNameOf(below.kind) === resourceNameOf(kind)) reached.add(below);
      }
    }
  }
  return [...sources.values()];
}
