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
/** Ray's autoscaler adds it just before it deletes an idle cluster. */
export const IDLE_FINALIZER = 'ray.io/idle-termination-cleanup-finalizer';

// On the RayCluster, and copied to its pods.
export const OVERWRITE_COMMAND_ANNOTATION = 'ray.io/overwrite-container-cmd';
export const FAULT_TOLERANCE_ANNOTATION = 'ray.io/ft-enabled';
export const STORAGE_NAMESPACE_ANNOTATION = 'ray.io/external-storage-namespace';

// On pods.
export const TEMPLATE_HASH_ANNOTATION = 'muster.dev/template-hash';
export const RECREATE_HASH_ANNOTATION = 'ray.io/upgrade-strategy-recreate-hash';
/** The Secret that a head's token came from. A cached pod has no env to tell it. */
export const TOKEN_SECRET_ANNOTATION = 'muster.dev/token-secret';
/** The pod's address, once its certificate has it. */
export const CERTIFIED_IP_ANNOTATION = 'muster.dev/certified-ip';
/** The Ray labels that `labelRefs` takes from the pod's Node, as JSON. */
export const NODE_LABELS_ANNOTATION = 'muster.dev/node-labels';

/** On the Service of multi-host workers, with the cluster's name as its value. */
export const WORKER_SERVICE_LABEL = 'ray.io/headless-worker-svc';
