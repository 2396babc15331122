// Ray ignores a key that it does not know, so a misspelt one would pass in silence.
import { isObject, type JsonObject } from '../../../lib/json.ts';

/** Ray 2.61's fields, and those that earlier releases had, by the key that holds them. */
const FIELDS = new Map(
  Object.entries({
    '': 'applications proxy_location http_options grpc_options controller_options logging_config tracing_config target_capacity config_id',
    applications:
      'name route_prefix import_path runtime_env host port deployments autoscaling_policy args logging_config external_scaler_enabled',
    deployments: `name num_replicas max_ongoing_requests max_queued_requests backpressure_config user_config autoscaling_config
      graceful_shutdown_wait_loop_s graceful_shutdown_timeout_s health_check_period_s health_check_timeout_s ray_actor_options
      placement_group_bundles placement_group_strategy placement_group_bundle_label_selector max_replicas_per_node logging_config
      request_router_config gang_scheduling_config deployment_actors rolling_update_percentage max_surge_percent
      max_concurrent_queries route_prefix is_driver_deployment`,
    ray_actor_options:
      'runtime_env num_cpus num_gpus memory resources accelerator_type label_selector fallback_strategy object_store_memory',
    http_options:
      'host port root_path request_timeout_s keep_alive_timeout_s ssl_keyfile ssl_certfile ssl_keyfile_password ssl_ca_certs',
    grpc_options: 'port grpc_servicer_functions request_timeout_s enable_reflection',
  }).map(([holder, fields]) => [holder, new Set(fields.split(/\s+/))]),
);

function* unknownIn(value: unknown, holder: string, path: string): Iterable<string> {
  const known = FIELDS.get(holder);
  if (known && Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* unknownIn(item, holder, `${path}[${index}]`);
  } else if (known && isObject(value)) {
    for (const [key, inner] of Object.entries(value)) {
      const at = path ? `${path}.${key}` : key;
      if (known.has(key)) yield* unknownIn(inner, key, at);
      else yield at;
    }
  }
}

/** Paths such as `applications[0].import_pth`. */
export function unknownFields(config: JsonObject): string[] {
  return [...unknownIn(config, '', '')];
}
