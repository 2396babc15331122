// The annotations with which a user steers the rollouts of any kind.
import { annotationOf, type KubeObject, type Metadata } from '../../api/objects.ts';
import { type Cause, waiting } from '../../plan/cause.ts';
import { type Event, warningEvent } from '../../plan/controller.ts';

export const PAUSED = 'muster.dev/rollout-paused';
export const CHANGE_CAUSE = 'kubernetes.io/change-cause';
export const HISTORY_LIMIT = 'muster.dev/revision-history-limit';
export const ROLLOUT_PAUSED = 'RolloutPaused';

const DEFAULT_LIMIT = 10;
const MAX_LIMIT = 50;

export const isPaused = (resource: { metadata?: Metadata }): boolean =>
  annotationOf(resource, PAUSED) === 'true';

/** The cause to report for whatever a pause holds back. */
export function whyPaused(resource: KubeObject): Cause | undefined {
  if (!isPaused(resource)) return undefined;
  const next = `Run: muster rollout resume ${resource.kind.toLowerCase()}/${resource.metadata.name}`;
  return waiting(ROLLOUT_PAUSED, 'the rollout is paused', { next });
}

function givenLimit(resource: KubeObject): number | undefined {
  const text = annotationOf(resource, HISTORY_LIMIT) ?? String(DEFAULT_LIMIT);
  return /^\d+$/.test(text) && Number(text) <= MAX_LIMIT ? Number(text) : undefined;
}

/** How many revisions are kept beside the current one. A limit that cannot be read must lose none. */
export const historyLimit = (resource: KubeObject): number => givenLimit(resource) ?? MAX_LIMIT;

/** A mistake here is no reason to stop a workload, so it draws only a warning. */
export function settingWarnings(resource: KubeObject): Event[] {
  const mistakes = [
    givenLimit(resource) === undefined && `${HISTORY_LIMIT} must be a whole number from 0 to ${MAX_LIMIT}`,
    !['true', 'false'].includes(annotationOf(resource, PAUSED) ?? 'false') &&
      `${PAUSED} must be "true" or "false"; the rollout is not paused`,
  ];
  return mistakes.flatMap((text) =>
    text ? warningEvent('InvalidAnnotation', `The annotation ${text}.`) : [],
  );
}
