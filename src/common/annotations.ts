import type * as z from 'zod';
import type { Labels, Metadata } from '../api/objects.ts';
import { parseJson } from '../lib/json.ts';
import { memoize } from '../lib/memoize.ts';
import { SHARED_STATE_ANNOTATIONS } from '../plan/stored-state.ts';

/** State that is stored as JSON in one annotation. */
export interface JsonAnnotation<T> {
  key: string;
  /** Undefined if it is missing or does not fit the schema. The value is cached, so never change it. */
  read(object: { metadata?: Metadata }): T | undefined;
  /** For a commit, a draft or `annotate`. */
  write(value: T): Labels;
}

export function jsonAnnotation<S extends z.ZodType>(key: string, schema: S): JsonAnnotation<z.output<S>> {
  const parse = memoize((annotations: Labels) => schema.safeParse(parseJson(annotations[key])).data);
  return {
    key,
    read({ metadata }) {
      const annotations = metadata?.annotations;
      return annotations?.[key] === undefined ? undefined : parse(annotations);
    },
    write: (value) => ({ [key]: JSON.stringify(value) }),
  };
}

/** A resource's annotations, without the stored state that every kind has and without the keys in `omitted`. */
export function annotationsForChild({ annotations = {} }: Metadata, omitted: readonly string[]): Labels {
  const isPassedOn = (key: string) => !omitted.includes(key) && !SHARED_STATE_ANNOTATIONS.includes(key);
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => isPassedOn(key)));
}
