import type * as z from 'zod';
import type { Labels, Metadata } from '../api/objects.ts';
import { parseJson } from '../lib/json.ts';

/** State that is stored as JSON in one annotation. */
export interface JsonAnnotation<T> {
  key: string;
  /** Undefined if it is missing or does not fit the schema. The value is cached, so never change it. */
  read(object: { metadata?: Metadata }): T | undefined;
  /** For a commit, a draft or `annotate`. */
  write(value: T): Labels;
}

export function jsonAnnotation<S extends z.ZodType>(key: string, schema: S): JsonAnnotation<z.output<S>> {
  const parsed = new WeakMap<Labels, z.output<S> | undefined>();
  return {
    key,
    read({ metadata }) {
      const annotations = metadata?.annotations;
      if (annotations?.[key] === undefined) return undefined;
      if (!parsed.has(annotations))
        parsed.set(annotations, schema.safeParse(parseJson(annotations[key])).data);
      return parsed.get(annotations);
    },
    write: (value) => ({ [key]: JSON.stringify(value) }),
  };
}
