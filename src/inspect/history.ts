// A job's attempts, for `muster history` and `muster why`.
import type { KubeObject } from '../api/objects.ts';
import { type ByCause, gpuTimeOf, totalOf } from '../common/gpus/account.ts';
import { describeAttempt, describeVerdict } from '../common/recovery/attempts.ts';
import { type AttemptRecord, attemptNumber, HISTORY, historyOf } from '../common/recovery/history.ts';
import { parseTimestamp } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { gpuTimeLines } from './gpus/print.ts';
import { summaryOf } from './live/reported-status.ts';
import { controllerFor, type Planners, titleOf } from './planners.ts';
import { ageOf, counted, type Paint, paragraphs, table } from './terminal/text.ts';
import type { Evidence } from './why/evidence.ts';

export interface JobHistory {
  kind: string;
  name: string;
  namespace?: string;
  state: string;
  /** The latest that have ended, oldest first. */
  attempts: Omit<AttemptRecord, 'id'>[];
  /** The number of the attempt that is under way or is next, unless the job has ended. */
  current?: number;
  disruptions: number;
  failures: number;
  gpuSeconds: ByCause;
}

const BLAME = {
  infrastructure: 'The infrastructure caused it',
  application: 'The application caused it',
  unclear: "The cause is unclear, so it counts as the application's",
};
const OUTCOME_STYLES = { succeeded: 'green', disrupted: 'yellow', failed: 'red' } as const;

export function jobHistory(workload: KubeObject, planners: Planners, now: number): JobHistory {
  const { kind, metadata } = workload;
  if (!controllerFor(planners, workload)?.stateAnnotations?.includes(HISTORY.key))
    throw new UserError(
      `only a RayJob or an MPIJob has attempts; for the revisions of ${titleOf(workload)}, try muster rollout history`,
    );
  const history = historyOf(workload);
  const { state, outcome } = summaryOf(workload, planners);
  return {
    kind,
    name: metadata.name,
    namespace: metadata.namespace,
    state,
    attempts: history.attempts.map(({ id, ...attempt }) => attempt),
    current: outcome ? undefined : attemptNumber(history),
    disruptions: history.disruptions,
    failures: history.failures,
    gpuSeconds: gpuTimeOf(workload, now),
  };
}

function logEvidence({ logs = [] }: AttemptRecord, tail: number): Evidence[] {
  return (tail > 0 ? logs : []).map(({ pod, container, text }) => ({
    fact: `The log of ${container} in pod ${pod} ended:`,
    lines: text.split('\n').slice(-tail),
  }));
}

function verdictFacts({ verdict }: AttemptRecord): Evidence[] {
  return verdict
    ? [{ fact: `${[BLAME[verdict.blame], verdict.evidence.join('; ')].filter(Boolean).join(': ')}.` }]
    : [];
}

/** What `why` adds on the last attempt that failed. Its logs are left out if a pod's own are quoted already. */
export function historyEvidence(
  workload: KubeObject,
  found: readonly Evidence[],
  tail: number,
  now: number,
): Evidence[] {
  const { attempts } = historyOf(workload);
  const last = attempts.at(-1);
  if (!last?.verdict) return [];
  const more =
    last.number > 1 ? [{ fact: `muster history ${titleOf(workload)} lists the attempts before it.` }] : [];
  return [
    { fact: `${ageOf(last.endedAt, now)} ago, ${describeAttempt(last)}.` },
    ...verdictFacts(last),
    ...(found.some(({ lines }) => lines) ? [] : logEvidence(last, tail)),
    ...more,
  ];
}

export function evidenceLines(evidence: readonly Evidence[], paint: Paint): string[] {
  return evidence.flatMap(({ fact, lines = [] }) => [
    paint(undefined, `  ${fact}`),
    ...lines.map((line) => `  ${paint('dim', '│')} ${paint(undefined, line)}`),
  ]);
}

function attemptRow(
  { number, startedAt, endedAt, outcome, verdict }: AttemptRecord,
  paint: Paint,
  now: number,
) {
  const took = startedAt ? ageOf(startedAt, parseTimestamp(endedAt) ?? now) : '';
  const plain = [verdict?.blame, verdict?.reason, verdict?.pod, verdict?.node].map((cell) =>
    paint(undefined, cell ?? ''),
  );
  return [
    String(number),
    `${ageOf(endedAt, now)} ago`,
    took,
    paint(OUTCOME_STYLES[outcome], outcome),
    ...plain,
  ];
}

/** A table, and then the details of one attempt: `chosen`, or else the last. */
export function historyLines(
  history: JobHistory,
  options: { chosen?: number; tail: number; now: number },
  paint: Paint,
): string[] {
  const { kind, name, state, attempts, current, disruptions, failures, gpuSeconds } = history;
  const { chosen, tail, now } = options;
  const detailed = chosen === undefined ? attempts.at(-1) : attempts.find(({ number }) => number === chosen);
  if (chosen !== undefined && !detailed) {
    const kept = attempts.map(({ number }) => number).join(', ');
    throw new UserError(
      `--attempt ${chosen}: ${kept ? `the history has attempts ${kept}` : 'no attempt has ended'}`,
    );
  }
  const counts = `${counted(disruptions, 'disruption')} and ${counted(failures, 'failure')}`;
  const headline = `${kind}/${name} is ${state}${current ? `, in attempt ${current}` : ''}, after ${counts}.`;
  const headings = ['ATTEMPT', 'ENDED', 'TOOK', 'OUTCOME', 'BLAME', 'REASON', 'POD', 'NODE'];
  const rows = attempts.map((attempt) => attemptRow(attempt, paint, now));
  const what = detailed?.verdict ? describeVerdict(detailed.verdict) : 'succeeded';
  const details = detailed && [
    paint('bold', `Attempt ${detailed.number}: ${what}`),
    ...evidenceLines([...verdictFacts(detailed), ...logEvidence(detailed, tail)], paint),
  ];
  return paragraphs(
    [paint(undefined, headline)],
    rows.length > 0 ? table([headings, ...rows]) : [],
    details ?? [],
    totalOf(gpuSeconds) > 0 ? gpuTimeLines(gpuSeconds) : [],
  );
}
