import { createHash } from 'node:crypto';
import type { Problem } from '../../../api/objects.ts';
import { isObject, type JsonObject, valueAt } from '../../../lib/json.ts';
import { listSome } from '../../../plan/cause.ts';
import { SERVE_PORT } from '../cluster/spec.ts';
import { readYamlField } from '../fields.ts';

/** What Ray calls an application that has no name. */
export const DEFAULT_APPLICATION = 'default';

/** A config is remembered in an annotation, and an object's annotations may total 256 KiB. */
export const MAX_REMEMBERED_BYTES = 128 * 1024;

/** A Serve multi-application config. Ray validates what is in it. */
export type ServeConfig = JsonObject;

const SHAPE = 'an `applications` list, as `serve build` writes';

type ReadConfig = { config: ServeConfig; problem?: undefined } | { config?: undefined; problem: Problem };

export function readServeConfig(spec: { serveConfigV2?: string }): ReadConfig {
  const { value, error } = readYamlField(spec.serveConfigV2);
  const refused = (message: string) => ({ problem: { field: 'spec.serveConfigV2', message } });
  if (!isObject(value)) return refused(error ?? `must be a YAML mapping with ${SHAPE}`);
  const missing = missingField(value);
  if (!missing) return { config: value };
  const unknown = unknownFields(value);
  return refused(unknown.length > 0 ? `${missing}; check the spelling of ${listSome(unknown)}` : missing);
}

/** What every release of Ray demands. */
function missingField({ applications }: ServeConfig): string | undefined {
  if (!Array.isArray(applications)) return `needs ${SHAPE}`;
  const index = applications.findIndex((application) => !valueAt(application, ['import_path']));
  return index < 0 ? undefined : `applications[${index}] needs an import_path, such as model:app`;
}

/** Where Serve's proxies listen. */
export function httpPort(config: ServeConfig | undefined): number {
  return Number(valueAt(config, ['http_options', 'port'])) || SERVE_PORT;
}

export function applicationNames(config: ServeConfig): string[] {
  const applications: unknown[] = Array.isArray(config.applications) ? config.applications : [];
  return applications.map((application) => {
    const name = valueAt(application, ['name']);
    return typeof name === 'number' || (typeof name === 'string' && name) ? `${name}` : DEFAULT_APPLICATION;
  });
}

/** The config as an annotation holds it, unless it is too long for one. */
export function asAnnotation(config: ServeConfig): string | undefined {
  const text = JSON.stringify(config);
  return Buffer.byteLength(text) <= MAX_REMEMBERED_BYTES ? text : undefined;
}

/** Of the exact JSON: a `specHash` would miss an edit that empties a value of `user_config`. */
export function digestOf(config: ServeConfig): string {
  return createHash('sha256').update(JSON.stringify(config)).digest('hex').slice(0, 16);
}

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

/** Paths such as `applications[0].import_pth`. Ray ignores a key that it does not know. */
export function unknownFields(config: JsonObject): string[] {
  return [...unknownIn(config, '', '')];
}
