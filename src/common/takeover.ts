// Taking over from another operator restarts nothing. Where Muster would stop or replace something that the other
// operator left running, it holds off until the user next edits the spec.
import { annotationOf, type KubeObject } from '../api/objects.ts';

/** On a job that another operator began: its generation when Muster took it over. */
export const TAKEN_OVER_AT = 'muster.dev/taken-over-at';

export interface Takeover {
  /** The version of the spec at the takeover, for the kind to store. */
  at: string;
  /** The spec has not been edited since. */
  isHeld: boolean;
}

/**
 * Undefined for a resource that Muster began. Each kind has its own released place for `stored`. Until something is
 * stored there, `isFirstSight` says whether another operator ran the resource.
 */
export function takeoverOf(
  version: string | number | undefined,
  stored: string | number | undefined,
  isFirstSight = false,
): Takeover | undefined {
  const at = stored ?? (isFirstSight ? version : undefined);
  return at === undefined ? undefined : { at: String(at), isHeld: String(at) === String(version) };
}

/** For the kinds that store it in `TAKEN_OVER_AT`. */
export function annotatedTakeover(resource: KubeObject, isFirstSight: boolean): Takeover | undefined {
  return takeoverOf(resource.metadata.generation, annotationOf(resource, TAKEN_OVER_AT), isFirstSight);
}
