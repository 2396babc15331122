import { parseDocument, type SchemaOptions, type Tags } from 'yaml';
import { messageOf } from './user-error.ts';

const MAX_ALIAS_EXPANSION = 10_000;
const PLAIN_TEXT_TAGS = new Set(['tag:yaml.org,2002:timestamp']);

/** Go's reader, which Kubernetes and Ray's operator use, knows neither timestamps nor base 60. */
function asGoReads(tags: Tags): Tags {
  return tags.filter(
    (tag) =>
      typeof tag === 'string' ||
      !(PLAIN_TEXT_TAGS.has(tag.tag) || ('format' in tag && tag.format === 'TIME')),
  );
}

/** YAML 1.1, where bare `on` and `yes` are booleans and `<<` merges. */
export const KUBERNETES_YAML: SchemaOptions & { version: '1.1' } = { version: '1.1', customTags: asGoReads };

/** Reads one document from a field of a spec. The error gives the position but does not quote the text, which may hold a secret. */
export function parseYaml(
  text: string,
): { value: unknown; error?: undefined } | { value?: undefined; error: string } {
  try {
    const document = parseDocument(text, KUBERNETES_YAML);
    const [error] = document.errors;
    if (error) return { error: (error.message.split('\n')[0] ?? '').replace(/:$/, '') };
    const value: unknown = document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSION });
    // An alias can refer to the node that holds it, which JSON cannot.
    return { value: JSON.parse(JSON.stringify(value ?? null)) as unknown };
  } catch (error) {
    return { error: messageOf(error).split('\n')[0] ?? '' };
  }
}
