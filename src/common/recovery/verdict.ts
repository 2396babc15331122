// Pods that work together fail one after another. The verdict goes to the first.
import type { Pod } from '../../api/objects.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import type { Seen } from '../../plan/seen.ts';
import { isLive, isRunning } from '../pods/state.ts';
import { sortedBy } from '../replicas.ts';
import type { Failure, History, Verdict } from './history.ts';

const MOST_OTHERS = 3;
const REVISED_WITHIN = 2 * MINUTE;

export function earliestFailure(failures: readonly Failure[]): Failure | undefined {
  return sortedBy(failures, ({ from, pod = '' }) => [from, pod])[0];
}

/** `own` is how the job itself ended, such as the launcher's exit. Any of `others` may have led to it. */
export function verdictOn(own: Failure, others: readonly Failure[]): Verdict {
  const isOwnFirst = own.blame === 'infrastructure';
  const ledToIt = (other: Failure) =>
    own.from <= other.until && (isOwnFirst ? other.from < own.from : other.from <= own.at);
  const rest = others.filter(({ pod, reason }) => pod !== own.pod || reason !== own.reason);
  const first = earliestFailure(rest.filter(ledToIt));
  const { blame, reason, message, pod, node, at, evidence } = first ?? own;
  const verdict = { blame, reason, message, pod, node, at };
  if (first) return { ...verdict, evidence: [...evidence, `after that, ${own.message}`] };

  const timeOf = ({ undated, from }: Failure) =>
    undated
      ? 'nothing shows whether before or after'
      : from > own.from
        ? 'that came later'
        : 'the job outlived that';
  const unrelated = new Set(rest.map((other) => `${other.message}, but ${timeOf(other)}`));
  const isInDoubt = !isOwnFirst && rest.some(({ undated }) => undated);
  return {
    ...verdict,
    blame: isInDoubt ? 'unclear' : blame,
    evidence: [...evidence, ...[...unrelated].toSorted().slice(0, MOST_OTHERS)],
  };
}

/** Notes the first of the failures that pods show now, unless an earlier one could still explain the job's end. */
export function withNoted(history: History, failures: readonly Failure[], now: number): History {
  const { noted } = history;
  const first = earliestFailure(failures.filter(({ until }) => now <= until));
  if (!first) return history;
  const stands =
    noted && (noted.pod === first.pod ? noted.until >= first.from || first.undated : now <= noted.until);
  return stands && (noted.fatal || !first.fatal) ? history : { ...history, noted: first };
}

/** The failures that pods show, with the noted one in place of what its pod shows now. */
export function knownFailures({ noted }: History, shown: readonly Failure[]): Failure[] {
  if (!noted) return [...shown];
  return [
    noted,
    ...shown.filter(({ pod, from, undated }) => pod !== noted.pod || (from > noted.until && !undated)),
  ];
}

/**
 * A node is marked as dead, and a killed worker reported, only after the job has failed of it. So the verdict on a job
 * that has just failed for good is corrected. Deleted pods are left out, since the clean-up deletes them.
 */
export function withRevisedVerdict(history: History, shown: () => readonly Failure[], now: number): History {
  const last = history.attempts.at(-1);
  const { verdict } = last ?? {};
  if (!last || !verdict || verdict.blame === 'infrastructure' || verdict.reason === 'Hung') return history;
  if (now > (parseTimestamp(last.endedAt) ?? 0) + REVISED_WITHIN) return history;
  const late = shown().filter(
    ({ blame, reason, pod }) => pod !== verdict.pod && reason !== 'Deleted' && blame === 'infrastructure',
  );
  const revised = verdictOn({ ...verdict, from: verdict.at, until: verdict.at }, late);
  if (revised.blame !== 'infrastructure') return history;
  return { ...history, attempts: history.attempts.with(-1, { ...last, verdict: revised }) };
}

/**
 * The nodes whose kubelet gives no log, while another's does. This shows a dead node a minute before Kubernetes marks
 * it. Undefined until all have been asked.
 */
export function silentNodes(pods: readonly Pod[], seen: Seen): string[] | undefined {
  const byNode = new Map(pods.map((pod) => [pod.spec.nodeName ?? '', pod]));
  for (const pod of pods.filter(isLive).filter(isRunning)) byNode.set(pod.spec.nodeName ?? '', pod);
  byNode.delete('');
  if (!seen.log || byNode.size < 2) return [];
  const answers = [...byNode].map(([node, pod]) => {
    const endpoint = { pod, container: pod.spec.containers[0]?.name ?? '' };
    return { node, pod, answer: seen.log?.({ endpoint, every: 2 * SECOND, epoch: 'node' }) };
  });
  if (answers.some(({ answer }) => !answer)) return undefined;
  if (!answers.some(({ answer }) => answer?.ok)) return [];
  const silent = answers.filter(({ pod, answer }) => !answer?.ok && isLive(pod) && isRunning(pod));
  return silent.map(({ node }) => node).toSorted();
}
