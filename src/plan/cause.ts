import type { KubeObject } from '../api/objects.ts';

/** Something wrong with one field, such as `spec.workerGroupSpecs[0].minReplicas`. The message includes the fix. */
export interface Problem {
  field: string;
  message: string;
}

/** Why a resource is not where its spec wants it. Status, events and `muster why` all tell this. */
export interface Cause {
  /** One CamelCase word, as in a condition. */
  reason: string;
  /** One line, free of anything that changes by itself such as an elapsed time. */
  message: string;
  /** True if waiting alone may never cure it. */
  stuck: boolean;
  /** The object to look at next. */
  about?: { kind: string; name: string; namespace?: string; container?: string };
  /** What the user can do about it. */
  next?: string;
  problems?: readonly Problem[];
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

export function aboutOf({ kind, metadata: { name, namespace } }: KubeObject): NonNullable<Cause['about']> {
  return { kind, name, namespace };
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
