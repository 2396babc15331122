// The annotations of a RayCluster and its pods. Those that RayJob and RayService also use are in ../names.ts.

// On the RayCluster.
/** Opts in to replacing outdated workers. The value is how many of a group's replicas may be down: `1`, `25%`. */
export const ROLLOUT_ANNOTATION = 'muster.dev/rollout-max-unavailable';
export const INIT_RESOURCES_ANNOTATION = 'muster.dev/wait-gcs-ready-resources';
export const SERVE_SERVICE_ANNOTATION = 'ray.io/enable-serve-service';
export const DELETION_TIMEOUT_ANNOTATION = 'ray.io/gcs-ft-deletion-timeout';
/** Written by Muster; see `adoptedStorage`. */
export const ADOPTED_STORAGE_ANNOTATION = 'muster.dev/storage-namespace';
export const REDIS_FINALIZER = 'ray.io/gcs-ft-redis-cleanup-finalizer';

// On the RayCluster, and copied to its pods.
export const OVERWRITE_COMMAND_ANNOTATION = 'ray.io/overwrite-container-cmd';
export const FAULT_TOLERANCE_ANNOTATION = 'ray.io/ft-enabled';
export const STORAGE_NAMESPACE_ANNOTATION = 'ray.io/external-storage-namespace';

// On pods.
export const TEMPLATE_HASH_ANNOTATION = 'muster.dev/template-hash';
export const RECREATE_HASH_ANNOTATION = 'ray.io/upgrade-strategy-recreate-hash';
/** The Secret that a head's token came from. A cached pod has no env to tell it. */
export const TOKEN_SECRET_ANNOTATION = 'muster.dev/token-secret';

/** On the Service of multi-host workers, with the cluster's name as its value. */
export const WORKER_SERVICE_LABEL = 'ray.io/headless-worker-svc';
