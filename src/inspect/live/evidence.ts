// The facts behind a cause, from the object where the trouble starts.
import { pods } from '../../api/core-kinds.ts';
import { isOfKind, type Kind } from '../../api/kind.ts';
import { isTerminating, type KubeObject, type Pod, type Resource } from '../../api/objects.ts';
import { whyStuck } from '../../common/pods/diagnosis.ts';
import { effectiveRequests } from '../../common/pods/requests.ts';
import { containerStatuses } from '../../common/pods/state.ts';
import type { Mask } from '../../kube/secret-masking.ts';
import { formatAmounts } from '../../lib/quantity.ts';
import { oneLine } from '../../plan/cause.ts';
import { titleOf } from '../planners.ts';
import { ageOf, counted } from '../print/text.ts';
import { lastLines } from './logs.ts';
import type { Scene, Traced } from './trace.ts';
import type { World } from './world.ts';

export interface Evidence {
  fact: string;
  /** Quoted from a log. */
  lines?: string[];
}

interface Quoting {
  /** How many log lines. */
  tail: number;
  /** Without it, no log is quoted. */
  mask?: Mask;
}

type Amounts = Record<string, string>;
const quotas: Kind<Resource<unknown, { hard?: Amounts; used?: Amounts }>> = {
  group: '',
  version: 'v1',
  kind: 'ResourceQuota',
  plural: 'resourcequotas',
};

const ECHOES = new Set(['BackOff', 'FailedScheduling']);
const EVENTS_SHOWN = 2;
const listed = (amounts: object | undefined) =>
  Object.entries(amounts ?? {})
    .map(([name, amount]) => `${name}=${amount}`)
    .join(', ');

function* placementFacts(pod: Pod): Iterable<string> {
  const { nodeSelector, affinity } = pod.spec;
  yield `The pod asks for ${listed(formatAmounts(effectiveRequests(pod.spec))) || 'no resources'}.`;
  if (listed(nodeSelector)) yield `Its nodeSelector is ${listed(nodeSelector)}.`;
  if (affinity) yield `It has rules of ${Object.keys(affinity).join(' and ')}.`;
}

async function containerEvidence(
  pod: Pod,
  name: string | undefined,
  world: World,
  now: number,
  { tail, mask }: Quoting,
): Promise<Evidence[]> {
  const statuses = containerStatuses(pod);
  const status =
    statuses.find((each) => each.name === name) ??
    statuses.find(({ ready, state }) => !ready && state?.running);
  if (!status) return [];
  const { state, lastState } = status;
  const exit = state?.terminated ?? lastState?.terminated;
  const evidence: Evidence[] = [];
  if (exit) {
    const container = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].find(
      (each) => each.name === status.name,
    );
    const limit = exit.reason === 'OOMKilled' && container?.resources?.limits?.memory;
    const ended = `Container ${status.name} ended ${ageOf(exit.finishedAt, now)} ago with exit code ${exit.exitCode}`;
    evidence.push({
      fact: `${ended} (${exit.reason ?? 'Error'})${limit ? `; its memory limit is ${limit}` : ''}.`,
    });
  }
  if (tail === 0 || (!exit && !state?.running)) return evidence;
  const lines = await lastLines(world.client, pod, status.name, tail, mask);
  if (!Array.isArray(lines)) return [...evidence, { fact: `Its log is not shown: ${lines.unavailable}.` }];
  return [
    ...evidence,
    lines.length > 0 ? { fact: `The log of ${status.name} ends:`, lines } : { fact: 'Its log is empty.' },
  ];
}

async function quotaFacts(message: string, namespace: string | undefined, world: World): Promise<string[]> {
  const all = await world.listIfAllowed(quotas, { namespace });
  return all
    .filter((quota) => isOfKind(quotas, quota))
    .filter(({ metadata }) => message.includes(`quota: ${metadata.name}`))
    .map(({ metadata, status }) => {
      const uses = Object.entries(status?.hard ?? {}).map(
        ([name, hard]) => `${name} ${status?.used?.[name] ?? 0} of ${hard}`,
      );
      return `ResourceQuota ${metadata.name} has used ${uses.join(', ')}.`;
    });
}

function* sharedFate({ cause, at }: Traced, root: KubeObject, { lineage }: Scene): Iterable<string> {
  const others = lineage
    .descendantsOf(root)
    .filter((each) => each !== at && isOfKind(pods, each) && whyStuck(each)?.reason === cause.reason);
  if (others.length > 0)
    yield `${counted(others.length, 'more pod')} ${others.length === 1 ? 'is' : 'are'} stuck the same way.`;
}

function* eventFacts(
  { cause, at }: Traced,
  { warnings, now }: Scene,
  mask: Mask | undefined,
): Iterable<string> {
  const told = new Set<string>();
  for (const { reason, message, count, time } of warnings(at)) {
    // Retries, and other wordings of the cause, add nothing.
    const isEcho = ECHOES.has(reason) || /^Error: \w+$/.test(message) || reason === cause.reason;
    if (isEcho || told.has(reason) || cause.message.includes(oneLine(message)) || told.size === EVENTS_SHOWN)
      continue;
    told.add(reason);
    yield `Event ${reason}, ${count > 1 ? `${count} times, last ` : ''}${ageOf(time, now)} ago: ${oneLine(mask?.(message) ?? message, 500)}`;
  }
}

export async function evidenceFor(
  traced: Traced,
  root: KubeObject,
  scene: Scene,
  world: World,
  quoting: Quoting,
): Promise<Evidence[]> {
  const { cause, at } = traced;
  const pod = isOfKind(pods, at) ? at : undefined;
  const facts = [
    ...(cause.problems && cause.problems.length > 1
      ? cause.problems.map(({ field, message }) => `${field}: ${message}`)
      : []),
    ...(isTerminating(at)
      ? [`${titleOf(at)} was deleted ${ageOf(at.metadata.deletionTimestamp, scene.now)} ago.`]
      : []),
    ...(cause.reason === 'QuotaExceeded'
      ? await quotaFacts(cause.message, at.metadata.namespace, world)
      : []),
    ...(pod && !pod.spec.nodeName && !cause.reason.startsWith('Missing') ? placementFacts(pod) : []),
    ...(pod ? sharedFate(traced, root, scene) : []),
    ...eventFacts(traced, scene, quoting.mask),
  ];
  const container = pod && (cause.about?.container ?? whyStuck(pod)?.about?.container);
  return [
    ...facts.map((fact) => ({ fact })),
    ...(pod ? await containerEvidence(pod, container, world, scene.now, quoting) : []),
  ];
}
