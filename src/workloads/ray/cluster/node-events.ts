// Repeats a Node's Events on the clusters that have pods there, where Ray's dashboard and a cluster's user can see them.
import type { IEvent } from 'kubernetes-models/v1';
import { kindOf } from '../../../api/kind.ts';
import type { Stored } from '../../../api/objects.ts';
import { MINUTE, parseTimestamp } from '../../../lib/time.ts';
import { oneLine } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import type { NodeEventFilter } from '../settings.ts';
import type { Observed } from './observe.ts';

type NodeEvent = Stored<IEvent>;

/** Only in the cache, where it is the index. */
const NODE_LABEL = 'muster.dev/node';
/** What is older has been repeated already, by this operator or the one before. */
const NEWS_FOR = 2 * MINUTE;
const MAX_REASON_LENGTH = 128;

/** They are kept in a namespace of their reporter's choice, and belong to none, so they are read as if they had none. */
export const nodeEvents = kindOf<NodeEvent>('v1', 'Event', {
  clusterScoped: true,
  fieldSelector: 'involvedObject.kind=Node',
  trim: (event) => ({
    ...event,
    metadata: { ...event.metadata, labels: { [NODE_LABEL]: event.involvedObject.name ?? '' } },
  }),
});

const sourcesOf = ({ source, reportingComponent }: NodeEvent) =>
  [source?.component, reportingComponent].filter(Boolean);

function isWanted(event: NodeEvent, { sources, reasons, types }: NodeEventFilter): boolean {
  const allows = (list: readonly string[], ...values: (string | undefined)[]) =>
    list.length === 0 || values.some((value) => list.includes(value ?? ''));
  return allows(sources, ...sourcesOf(event)) && allows(reasons, event.reason) && allows(types, event.type);
}

function lastSeenAt({ series, lastTimestamp, eventTime, metadata }: NodeEvent): number {
  return (
    parseTimestamp(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp) ?? 0
  );
}

/** The count is in the message, so that a fault that recurs is recorded again. */
function repetitionOf(event: NodeEvent): Event {
  const count = event.series?.count ?? event.count ?? 1;
  return {
    type: event.type === 'Warning' ? 'Warning' : 'Normal',
    reason: [event.reason || 'NodeEvent', ...sourcesOf(event).slice(0, 1)]
      .join('/')
      .slice(0, MAX_REASON_LENGTH),
    message: oneLine(
      `Node ${event.involvedObject.name}${count > 1 ? `, ${count} times` : ''}: ${event.message ?? ''}`,
    ),
  };
}

export function forwardedEvents({ children, seen, settings: { nodeEvents: filter } }: Observed): Event[] {
  if (!filter) return [];
  const usedSince = new Map<string, number>();
  for (const { metadata, spec, status } of children.owned) {
    const since = parseTimestamp(status?.startTime ?? metadata.creationTimestamp) ?? 0;
    if (spec.nodeName) usedSince.set(spec.nodeName, Math.min(usedSince.get(spec.nodeName) ?? since, since));
  }
  return [...usedSince].flatMap(([node, since]) =>
    seen
      .list(nodeEvents, { label: NODE_LABEL, value: node })
      .filter((event) => lastSeenAt(event) >= Math.max(since, seen.now - NEWS_FOR) && isWanted(event, filter))
      .map(repetitionOf),
  );
}
