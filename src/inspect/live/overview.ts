// The rows and the tree of `muster status`. They go by each workload's status, and ask no pod anything.
import { jobs, pods } from '../../api/core-kinds.ts';
import { isOfKind, resourceNameOf } from '../../api/kind.ts';
import { compareText, isTerminating, type KubeObject } from '../../api/objects.ts';
import { isAvailable, isFinished } from '../../common/pods/state.ts';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import { Claims } from '../claims.ts';
import { demandOf } from '../demand.ts';
import type { Lineage } from '../lineage.ts';
import { controllerFor, isDefinedBy, isWorkload, type Planners, workloadDefinitions } from '../planners.ts';
import { detailsOf, stateOf } from './describe.ts';
import { type Source, sourcesAround } from './sources.ts';
import { summaryOf, whyUnattended } from './standing.ts';
import type { Target } from './target.ts';
import { trace } from './trace.ts';

export interface Row {
  kind: string;
  name: string;
  namespace?: string;
  state: string;
  readyPods: number;
  pods: number;
  /** Asked for by the pods that exist and have not ended; for a pool or its node, those that it has. */
  gpus: number;
  rollout?: string;
  created: string;
  cause?: { reason: string; message: string; stuck: boolean };
}

export interface Branch {
  kind: string;
  name: string;
  state: string;
  details: string[];
  created: string;
  children: Branch[];
}

/** An operator answers a new workload far sooner than this. */
const UNATTENDED_AFTER = 30 * SECOND;

/** What the table is made from: workloads, and the pods and Jobs below them. */
export function tableSources(
  { definitions }: Target,
  planners: Planners,
  namespace: string | undefined,
): Source[] {
  const wanted = new Set(
    [pods, jobs, ...workloadDefinitions(planners).map(({ kind }) => kind)].map(resourceNameOf),
  );
  return definitions
    .flatMap(({ kind }) => {
      const controllers = planners.controllers.filter(
        (each) => resourceNameOf(each.kind) === resourceNameOf(kind),
      );
      return sourcesAround(controllers, planners, namespace);
    })
    .filter(({ kind }) => wanted.has(resourceNameOf(kind)));
}

function causeOf(workload: KubeObject, lineage: Lineage, planners: Planners, now: number): Row['cause'] {
  const age = now - (parseTimestamp(workload.metadata.creationTimestamp) ?? now);
  const isOurs = controllerFor(planners, workload)?.manages?.(workload) !== false;
  const sign = isOurs && age > UNATTENDED_AFTER && !('status' in workload) && whyUnattended(workload);
  if (sign) return { reason: 'NoOperator', message: `no operator has acted on it: ${sign}`, stuck: true };
  const cause = trace(workload, { planners, lineage, now, warnings: () => [] })?.cause;
  return cause && { reason: cause.reason, message: cause.message, stuck: cause.stuck };
}

export function rowOf(
  workload: KubeObject,
  lineage: Lineage,
  planners: Planners,
  now: number,
  claims = new Claims(lineage.all()),
): Row {
  const below = lineage.descendantsOf(workload);
  const running = below.filter((each) => isOfKind(pods, each)).filter((pod) => !isFinished(pod));
  const summaries = [workload, ...below.filter((each) => isWorkload(planners, each))].map((each) =>
    summaryOf(each, planners),
  );
  const wanted = summaries.reduce((sum, { wantedPods = 0, outcome }) => sum + (outcome ? 0 : wantedPods), 0);
  const { name, namespace, creationTimestamp } = workload.metadata;
  return {
    kind: workload.kind,
    name,
    namespace,
    state: stateOf(workload, planners),
    readyPods: running.filter(isAvailable).length,
    pods: Math.max(wanted, running.filter((pod) => !isTerminating(pod)).length),
    gpus: summaries[0]?.offeredGpus ?? demandOf(running, claims).gpus,
    rollout: summaries.find(({ rollout }) => rollout)?.rollout,
    created: creationTimestamp,
    cause: causeOf(workload, lineage, planners, now),
  };
}

/** A workload that another one made is counted in that one's row, unless its own kind was asked for. */
export function rowsOf(
  { definitions }: Target,
  namespace: string | undefined,
  lineage: Lineage,
  planners: Planners,
  now: number,
): Row[] {
  const isAsked = (object: KubeObject | undefined) => object && isDefinedBy(definitions, object);
  const claims = new Claims(lineage.all());
  return lineage
    .all()
    .filter((object) => isAsked(object) && !isAsked(lineage.ownerOf(object)))
    .filter(({ metadata }) => !namespace || (metadata.namespace ?? namespace) === namespace)
    .map((workload) => rowOf(workload, lineage, planners, now, claims))
    .toSorted(
      (a, b) =>
        compareText(a.namespace ?? '', b.namespace ?? '') ||
        compareText(a.kind, b.kind) ||
        compareText(a.name, b.name),
    );
}

export function treeOf(
  object: KubeObject,
  lineage: Lineage,
  planners: Planners,
  above: readonly KubeObject[] = [],
): Branch {
  const { kind, metadata } = object;
  const children = lineage.childrenOf(object).filter((child) => child !== object && !above.includes(child));
  return {
    kind,
    name: metadata.name,
    state: stateOf(object, planners),
    details: detailsOf(object),
    created: metadata.creationTimestamp,
    children: children.map((child) => treeOf(child, lineage, planners, [...above, object])),
  };
}
