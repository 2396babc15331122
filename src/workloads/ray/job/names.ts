// A RayJob's own annotations. Private state is kept here because upstream's CRDs would prune it from the status.
import { TAKEN_OVER_AT } from '../../../common/takeover.ts';

/** Set by users: "true" has the submitter's shell read the entrypoint and the JSON arguments. */
export const EXPAND = 'muster.dev/expand-in-submitter';

/** Present while a job that the operator ended may have left its Ray job or its submitter running. */
export const STOPPING = 'muster.dev/stopping';
/** The reasons of the warnings that a finished job has had, so that a restart does not repeat them. */
export const WARNED = 'muster.dev/warned';
/** How long the latest retried attempts took, as `<retry count>=<seconds>,…`. */
export const RETRIED = 'muster.dev/retried-attempts';
/** `<cluster>/<pod UID>` of a head whose sidecar may have begun the job while the workers were still awaited. */
export const EARLY_HEAD = 'muster.dev/early-head';
/** Why the head ended, from when that is seen until Ray reports the job from another. */
export const HEAD_LOSS = 'muster.dev/head-loss';
/** Present once Ray has had the job after the submitter ended, so that ending says nothing about it. */
export const OUTLIVED = 'muster.dev/outlived-submitter';
/** The attempt's names and the count of failures, as JSON. Its cluster has it too, for a job that is applied anew. */
export const ATTEMPT = 'muster.dev/attempt';

/** What no attempt inherits from the one before. */
export const OF_ONE_ATTEMPT = [EARLY_HEAD, HEAD_LOSS, OUTLIVED];
export const STATE_ANNOTATIONS = [...OF_ONE_ATTEMPT, STOPPING, WARNED, RETRIED, ATTEMPT, TAKEN_OVER_AT];
