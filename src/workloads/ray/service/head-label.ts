import { pods } from '../../../api/core-kinds.ts';
import { isTerminating, type Pod } from '../../../api/objects.ts';
import { isRunning } from '../../../common/pods/state.ts';
import { SECOND } from '../../../lib/time.ts';
import { patch } from '../../../plan/actions.ts';
import type { Chain } from '../../../plan/merge.ts';
import type { Probe } from '../../../plan/probe.ts';
import type { Seen } from '../../../plan/seen.ts';
import { namedPort, SERVE_PORT } from '../cluster/spec.ts';
import { SERVE_LABEL } from '../names.ts';
import { POLL_EVERY } from './serve-api.ts';

/** The head is often the only endpoint, and a busy one misses a health check now and then. */
const TOLERATE_FAILURES_FOR = 6 * SECOND;

function proxyHealth(pod: Pod): Probe<true> {
  return {
    endpoint: { pod, port: namedPort(pod.spec.containers[0], 'serve') ?? SERVE_PORT },
    path: '/-/healthz',
    every: POLL_EVERY,
    assumed: true,
    read({ status }) {
      if (status !== 200) throw new Error(`Serve's proxy answered ${status}`);
      return true;
    },
  };
}

/** Puts the head into the serve Service while its proxy is healthy. Workers have a readiness probe for that. */
export function planHeadLabel(
  head: Pod | undefined,
  excluded: boolean,
  seen: Seen,
): { chain: Chain; wakeAt?: number } {
  if (!head || isTerminating(head)) return { chain: [] };
  const label = (serves: boolean) => {
    const changes = { metadata: { labels: { [SERVE_LABEL]: String(serves) } } };
    const events = { done: 'UpdatedHeadPodServeLabel', failed: 'FailedToUpdateHeadPodServeLabel' };
    return { chain: [patch(pods, head, changes, { events })] };
  };
  if (excluded || !isRunning(head) || !head.status?.podIP) return label(false);

  const answer = seen.answer(proxyHealth(head));
  if (!answer) return { chain: [] };
  if (answer.ok) return label(true);
  const giveUpAt = answer.since + TOLERATE_FAILURES_FOR;
  return seen.now >= giveUpAt ? label(false) : { chain: [], wakeAt: giveUpAt };
}
