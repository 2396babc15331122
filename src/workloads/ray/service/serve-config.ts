import { createHash } from 'node:crypto';
import type { Problem } from '../../../api/objects.ts';
import { isObject, type JsonObject, valueAt } from '../../../lib/json.ts';
import { listSome } from '../../../plan/cause.ts';
import { SERVE_PORT } from '../cluster/spec.ts';
import { readYamlField } from '../fields.ts';
import { unknownFields } from './serve-fields.ts';

/** What Ray calls an application that has no name. */
export const DEFAULT_APPLICATION = 'default';

/** A config is remembered in an annotation, and an object's annotations may total 256 KiB. */
export const MAX_REMEMBERED_BYTES = 128 * 1024;

/** A Serve multi-application config. Ray is the judge of what is in it. */
export type ServeConfig = JsonObject;

const SHAPE = 'an `applications` list, as `serve build` writes';

type ReadConfig = { config: ServeConfig; problem?: undefined } | { config?: undefined; problem: Problem };

export function readServeConfig(spec: { serveConfigV2?: string }): ReadConfig {
  const { value, error } = readYamlField(spec.serveConfigV2);
  const refused = (message: string) => ({ problem: { field: 'spec.serveConfigV2', message } });
  if (!isObject(value)) return refused(error ?? `must be a YAML mapping with ${SHAPE}`);
  const lack = lackOf(value);
  if (!lack) return { config: value };
  const unknown = unknownFields(value);
  return refused(unknown.length > 0 ? `${lack}; check the spelling of ${listSome(unknown)}` : lack);
}

/** What every release of Ray demands. */
function lackOf({ applications }: ServeConfig): string | undefined {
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
export function rememberable(config: ServeConfig): string | undefined {
  const text = JSON.stringify(config);
  return Buffer.byteLength(text) <= MAX_REMEMBERED_BYTES ? text : undefined;
}

/** Of the exact JSON: a `fingerprint` would miss an edit that empties a value of `user_config`. */
export function digestOf(config: ServeConfig): string {
  return createHash('sha256').update(JSON.stringify(config)).digest('hex').slice(0, 16);
}
