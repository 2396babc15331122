import { createHash } from 'node:crypto';
import type { Problem } from '../../../model/cause.ts';
import { isObject, type JsonObject, valueAt } from '../../../model/json.ts';
import { readYamlField } from '../yaml-field.ts';

/** What Ray calls an application that has no name. */
export const DEFAULT_APPLICATION = 'default';

/** A config is remembered in an annotation, and an object's annotations may total 256 KiB. */
export const MAX_REMEMBERED_BYTES = 128 * 1024;

/** A Serve multi-application config. Ray is the judge of what is in it. */
export type ServeConfig = JsonObject;

type ReadConfig = { config: ServeConfig; problem?: undefined } | { config?: undefined; problem: Problem };

export function readServeConfig(spec: { serveConfigV2?: string }): ReadConfig {
  const { value, error } = readYamlField(spec.serveConfigV2);
  if (isObject(value)) return { config: value };
  const message = error ?? 'must be a YAML mapping with an `applications` list, as `serve build` writes';
  return { problem: { field: 'spec.serveConfigV2', message } };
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
