// The facts behind a cause, from the object where the trouble starts.
import { pods } from '../../api/core-kinds.ts';
import { isOfKind, kindOf } from '../../api/kind.ts';
import type { KubeObject, Pod, Resource } from '../../api/objects.ts';
import { whyStuck } from '../../common/pods/diagnosis.ts';
import { effectiveRequests } from '../../common/pods/requests.ts';
import { containerStatuses } from '../../common/pods/state.ts';
import { formatAmounts } from '../../lib/quantity.ts';
import { type Cause, oneLine } from '../../plan/cause.ts';
import type { Snapshot } from '../live/snapshot.ts';
import type { RootCause, TraceContext } from '../live/trace.ts';
import { podsAmong, titleOf } from '../planners.ts';
import { ageOf, counted } from '../terminal/text.ts';
import { lastLines, type Quoting } from './logs.ts';

export interface Evidence {
  fact: string;
  /** Quoted from a log. */
  lines?: string[];
}

interface EvidenceContext extends TraceContext, Quoting {
  snapshot: Snapshot;
  root: KubeObject;
}

type Amounts = Record<string, string>;
const quotas = kindOf<Resource<unknown, { hard?: Amounts; used?: Amounts }>>('/v1', 'ResourceQuota');

/** Events that only repeat what the pod's status says. */
const REDUNDANT_EVENTS = new Set(['BackOff', 'FailedScheduling']);
const EVENTS_SHOWN = 2;
const listed = (amounts: object | undefined) =>
  Object.entries(amounts ?? {})
    .map(([name, amount]) => `${name}=${amount}`)
    .join(', ');

/** How the container ended, and its log. Without a name, it is about the first that runs and is not ready. */
async function containerEvidence(pod: Pod, name: string | undefined, context: EvidenceContext) {
  const statuses = containerStatuses(pod);
  const status =
    statuses.find((each) => each.name === name) ??
    statuses.find(({ ready, state }) => !ready && state?.running);
  if (!status) return [];
  const exit = status.state?.terminated ?? status.lastState?.terminated;
  const evidence: Evidence[] = [];
  if (exit) {
    const containers = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])];
    const memory = containers.find((each) => each.name === status.name)?.resources?.limits?.memory;
    const limit = exit.reason === 'OOMKilled' && memory ? `; its memory limit is ${memory}` : '';
    const ended = `Container ${status.name} ended ${ageOf(exit.finishedAt, context.now)} ago`;
    evidence.push({ fact: `${ended} with exit code ${exit.exitCode} (${exit.reason ?? 'Error'})${limit}.` });
  }
  if (context.tail === 0 || (!exit && !status.state?.running)) return evidence;
  const lines = await lastLines(context.snapshot.client, pod, status, context);
  if (!Array.isArray(lines)) evidence.push({ fact: `Its log is not shown: ${lines.unavailable}.` });
  else if (lines.length === 0) evidence.push({ fact: 'Its log is empty.' });
  else evidence.push({ fact: `The log of ${status.name} ends:`, lines });
  return evidence;
}

/** The API server's refusal names the quota. */
async function quotaFacts({ cause, at }: RootCause, snapshot: Snapshot): Promise<string[]> {
  return (await snapshot.listIfAllowed(quotas, { namespace: at.metadata.namespace }))
    .filter((quota) => isOfKind(quotas, quota))
    .filter(({ metadata }) => cause.message.includes(`quota: ${metadata.name}`))
    .map(({ metadata, status: { hard = {}, used = {} } = {} }) => {
      const uses = Object.entries(hard).map(([name, limit]) => `${name} ${used[name] ?? 0} of ${limit}`);
      return `ResourceQuota ${metadata.name} has used ${uses.join(', ')}.`;
    });
}

function* podFacts(pod: Pod, cause: Cause, { graph, root }: EvidenceContext): Iterable<string> {
  const { nodeName, nodeSelector, affinity } = pod.spec;
  if (!nodeName && !cause.reason.startsWith('Missing')) {
    yield `The pod asks for ${listed(formatAmounts(effectiveRequests(pod.spec))) || 'no resources'}.`;
    if (listed(nodeSelector)) yield `Its nodeSelector is ${listed(nodeSelector)}.`;
    if (affinity) yield `It has rules of ${Object.keys(affinity).join(' and ')}.`;
  }
  const isAlike = (other: Pod) => other !== pod && whyStuck(other)?.reason === cause.reason;
  const others = podsAmong(graph.descendantsOf(root)).filter(isAlike).length;
  if (others > 0) yield `${counted(others, 'more pod')} ${others === 1 ? 'is' : 'are'} stuck the same way.`;
}

function* eventFacts({ cause, at }: RootCause, { warnings, now, mask }: EvidenceContext): Iterable<string> {
  const shown = new Set<string>();
  for (const { reason, message, count, time } of warnings(at)) {
    const isRedundant = REDUNDANT_EVENTS.has(reason) || /^Error: \w+$/.test(message);
    const isTheCause = reason === cause.reason || cause.message.includes(oneLine(message));
    if (isRedundant || isTheCause || shown.has(reason) || shown.size === EVENTS_SHOWN) continue;
    shown.add(reason);
    yield `Event ${reason}, ${count > 1 ? `${count} times, last ` : ''}${ageOf(time, now)} ago: ${oneLine(mask?.(message) ?? message, 500)}`;
  }
}

export async function evidenceFor(rootCause: RootCause, context: EvidenceContext): Promise<Evidence[]> {
  const { cause, at } = rootCause;
  const { problems = [] } = cause;
  const pod = isOfKind(pods, at) ? at : undefined;
  const deletedAt = at.metadata.deletionTimestamp;
  const facts = [
    ...(problems.length > 1 ? problems.map(({ field, message }) => `${field}: ${message}`) : []),
    ...(deletedAt ? [`${titleOf(at)} was deleted ${ageOf(deletedAt, context.now)} ago.`] : []),
    ...(cause.reason === 'QuotaExceeded' ? await quotaFacts(rootCause, context.snapshot) : []),
    ...(pod ? podFacts(pod, cause, context) : []),
    ...eventFacts(rootCause, context),
  ].map((fact) => ({ fact }));
  if (!pod) return facts;
  const container = cause.about?.container ?? whyStuck(pod)?.about?.container;
  return [...facts, ...(await containerEvidence(pod, container, context))];
}
