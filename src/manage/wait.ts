// How far a workload has got, what it waits for, and how it ended.
import { events } from '../api/core-kinds.ts';
import { createdAt, type KubeObject, type Pod } from '../api/objects.ts';
import { containerStatuses } from '../common/pods/state.ts';
import { attemptsOf } from '../common/recovery/history.ts';
import { type Warnings, warningsIn } from '../inspect/live/events.ts';
import { reportedCause, summaryOf, whyStatusIsStale } from '../inspect/live/reported-status.ts';
import { Snapshot } from '../inspect/live/snapshot.ts';
import { trace } from '../inspect/live/trace.ts';
import type { OwnerGraph } from '../inspect/owner-graph.ts';
import { isManaged, type Planners } from '../inspect/planners.ts';
import { rowOf } from '../inspect/status/overview.ts';
import { counted } from '../inspect/terminal/text.ts';
import { SECOND } from '../lib/time.ts';
import { type Cause, stuck, waiting } from '../plan/cause.ts';
import { isJob, podsOf } from './logs/sources.ts';
import type { View, WorkloadWatch } from './workload-watch.ts';

export interface Progress {
  state: string;
  readyPods: number;
  pods: number;
  cause?: Cause;
}

export interface Ending {
  /** `reached` is the state that was asked for. */
  result: 'succeeded' | 'ready' | 'reached' | 'failed' | 'invalid' | 'deleted';
  workload: KubeObject;
  cause?: string;
}

export interface WaitOptions {
  /** A state to wait for, such as `Running`. An end still ends the wait. */
  state?: string;
  signal?: AbortSignal;
  /** The cluster's clock. */
  now: () => number;
  /** Called after each change, and once a second. */
  progress?: (progress: Progress) => void;
}

/** Of the kinds that do not end. */
const READY_STATES = new Set(['Ready', 'Available', 'Running']);
const STATUS_DUE_AFTER = 10 * SECOND;
const READ_EVENTS_EVERY = 5 * SECOND;

/** The verdict names what failed first. For the job's own error, the status has more: the end of its output. */
function whyFailed(workload: KubeObject, reported = ''): string {
  const { outcome, verdict } = attemptsOf(workload).at(-1) ?? {};
  if (
    outcome === 'failed' &&
    verdict &&
    (verdict.blame === 'infrastructure' || workload.kind === 'MPIJob') &&
    !/deadline/i.test(reported)
  )
    return verdict.message;
  return reported.replace(/, last available logs \(truncated to [\d,]+ chars\):( …)?/, ':');
}

export function endingOf({ workload, last }: View, planners: Planners, wanted?: string): Ending | undefined {
  const summary = summaryOf(last, planners);
  const { state, outcome } = summary;
  const isCurrent = !whyStatusIsStale(last);
  // A job's end is final. A service's failure is not, once it has been edited.
  if (outcome && (isJob(last) || isCurrent)) {
    const cause = outcome === 'failed' ? whyFailed(last, summary.cause?.message) : undefined;
    return { result: outcome, workload: last, cause };
  }
  if (!workload) return { result: 'deleted', workload: last };
  if (!isCurrent) return undefined;
  const cause = reportedCause(workload, summary);
  if (summary.invalid || (!isJob(workload) && cause?.stuck && cause.reason.startsWith('Invalid')))
    return { result: 'invalid', workload, cause: cause?.message };
  if (wanted) return state === wanted ? { result: 'reached', workload } : undefined;
  return !isJob(workload) && READY_STATES.has(state) ? { result: 'ready', workload } : undefined;
}

/** What only Events tell: a volume that does not mount, or an image that is being pulled. */
class RecentEvents {
  warnings: Warnings = () => [];
  #pulling = new Set<string | undefined>();
  #readAt = performance.now();
  readonly #snapshot: Snapshot;

  constructor({ client, planners }: Snapshot) {
    this.#snapshot = new Snapshot(client, planners);
  }

  /** Never waits, and never fails: the wait goes on without them. */
  refresh(namespace: string | undefined): void {
    if (performance.now() - this.#readAt < READ_EVENTS_EVERY) return;
    this.#readAt = Infinity;
    const pulls = this.#snapshot.client.list(events, { namespace, fieldSelector: 'reason=Pulling' });
    void Promise.all([warningsIn(this.#snapshot, namespace), pulls])
      .then(([warnings, pulled]) => {
        this.warnings = warnings;
        this.#pulling = new Set(pulled.map(({ involvedObject }) => involvedObject.uid));
      })
      .catch(() => {})
      .finally(() => (this.#readAt = performance.now()));
  }

  whyPulling(all: readonly Pod[]): Cause | undefined {
    const images = all
      .filter(({ metadata }) => this.#pulling.has(metadata.uid))
      .flatMap((pod) => containerStatuses(pod).slice(0, 1))
      .flatMap(({ state, imageID, image }) => (state?.waiting && !imageID ? [image] : []));
    const message = `pulling image ${images[0]} for ${counted(images.length, 'pod')}`;
    return images.length > 0 ? waiting('PullingImage', message) : undefined;
  }
}

function causeOf(
  workload: KubeObject,
  graph: OwnerGraph,
  planners: Planners,
  now: number,
  recent: RecentEvents,
) {
  if (
    isManaged(planners, workload) &&
    !('status' in workload) &&
    now - createdAt(workload) > STATUS_DUE_AFTER
  )
    return stuck(
      'NoOperator',
      'no operator has acted on it; is Muster running, and does it watch this namespace?',
    );
  const cause = trace(workload, { planners, graph, now, warnings: recent.warnings })?.cause;
  return cause?.stuck ? cause : (recent.whyPulling(podsOf(workload, graph)) ?? cause);
}

/** Undefined if `signal` aborted first. */
export async function waitFor(snapshot: Snapshot, watch: WorkloadWatch, options: WaitOptions) {
  const { planners } = snapshot;
  const recent = new RecentEvents(snapshot);
  let ending = endingOf(watch.current(), planners, options.state);
  if (ending) return ending;
  for await (const view of watch.views(options.signal)) {
    ending = endingOf(view, planners, options.state);
    if (ending || !view.workload) return ending;
    const { workload, graph } = view;
    const { state, readyPods, pods } = rowOf(workload, graph, planners, options.now());
    if (readyPods < pods) recent.refresh(workload.metadata.namespace);
    const cause = watch.outage
      ? waiting('Unreachable', `${watch.outage}; trying again`)
      : causeOf(workload, graph, planners, options.now(), recent);
    options.progress?.({ state, readyPods, pods, cause });
  }
  return undefined;
}
