import {
  type Condition,
  findCondition,
  STALLED,
  updatedCondition,
  withoutCondition,
} from '../api/conditions.ts';
import type { KubeObject, Problem } from '../api/objects.ts';
import { earliest } from '../lib/time.ts';

/** Why a resource is not where its spec wants it. The status, Events and `muster why` all show it. */
export interface Cause {
  /** One CamelCase word, as in a condition. */
  reason: string;
  /** One line, free of anything that changes by itself such as an elapsed time. */
  message: string;
  /** True if it may never pass without the user. */
  stuck: boolean;
  /** The object to look at next. */
  about?: { kind: string; name: string; namespace?: string; container?: string };
  /** What the user can do about it. */
  next?: string;
  problems?: readonly Problem[];
  /** When it began, if that was well before it could be noticed. */
  since?: number;
}

const MAX_MESSAGE_LENGTH = 1000;

/** Fits text from elsewhere into a status message or an event. */
export function oneLine(text: string, limit = MAX_MESSAGE_LENGTH): string {
  const line = text
    .slice(0, limit * 4)
    .replaceAll(/\s+/g, ' ')
    .trim();
  return line.length > limit ? `${line.slice(0, limit - 1)}…` : line;
}

export function waiting(reason: string, message: string, details?: Pick<Cause, 'about' | 'next'>): Cause {
  return { reason, message: oneLine(message), stuck: false, ...details };
}

export function stuck(reason: string, message: string, details?: Pick<Cause, 'about' | 'next'>): Cause {
  return { reason, message: oneLine(message), stuck: true, ...details };
}

export function invalid(reason: string, problems: readonly Problem[]): Cause {
  const message = problems.map(({ field, message }) => `${field}: ${message}`).join('; ');
  return { ...stuck(reason, message, { next: 'Correct the field and apply the manifest again.' }), problems };
}

export function aboutOf({ kind, metadata }: KubeObject, container?: string): NonNullable<Cause['about']> {
  return { kind, name: metadata.name, namespace: metadata.namespace, ...(container && { container }) };
}

/** The first that is stuck, or else the first. */
export function mostSerious(causes: readonly (Cause | undefined)[]): Cause | undefined {
  return causes.find((cause) => cause?.stuck) ?? causes.find(Boolean);
}

const MOST_NAMED = 5;

/** `a, b, c, d, e and 7 more` */
export function listSome(names: readonly string[]): string {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** A cause, and when to plan again because it may have changed by then. Both go into the plan. */
export interface Wait {
  cause?: Cause;
  wakeAt?: number;
}

/** A cause that holds from `time` on. */
export function causeFrom(time: number, now: number, cause: Cause): Wait {
  return now < time ? { wakeAt: time } : { cause };
}

export function mergeWaits(waits: readonly Wait[]): Wait {
  return {
    cause: mostSerious(waits.map(({ cause }) => cause)),
    wakeAt: waits.reduce<number | undefined>((first, { wakeAt }) => earliest(first, wakeAt), undefined),
  };
}

/** Sets or removes `Stalled`. It goes first, because some printer columns show the last condition. */
export function withCause(
  conditions: readonly Condition[] | undefined,
  cause: Cause | undefined,
  now: number,
): Condition[] {
  const others = withoutCondition(conditions, STALLED);
  if (!cause?.stuck) return others;
  const { reason, message } = cause;
  return [updatedCondition(conditions, { type: STALLED, status: true, reason, message }, now), ...others];
}

/** The default `report`: sets or removes `Stalled`, and leaves no empty list of conditions. */
export function reportStalled<S extends { conditions?: Condition[] }>(
  { status }: { status?: S },
  cause: Cause | undefined,
  now: number,
): S | undefined {
  const conditions = withCause(status?.conditions, cause, now);
  if (conditions.length > 0) return { ...status, conditions } as S;
  return status?.conditions ? { ...status, conditions: undefined } : status;
}

/** The cause that `withCause` wrote into a status. */
export function stalledCause(status: { conditions?: Condition[] } | undefined): Cause | undefined {
  const condition = findCondition(status?.conditions, STALLED);
  return condition && stuck(condition.reason, condition.message);
}
