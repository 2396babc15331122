import { parseDocument, type ScalarTag, type SchemaOptions, type Tags } from 'yaml';
import { messageOf } from './user-error.ts';

const MAX_ALIAS_EXPANSION = 10_000;
const REPLACED_TAGS = /:(timestamp|int|float)$/;
const NUMBER =
  /^[-+]?(?:0x[\da-f_]+|0o[0-7_]+|0b[01_]+|(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:e[-+]?\d+)?)$/i;

function readNumber(text: string): number | string {
  const digits = text.replaceAll('_', '').replace(/^[-+]/, '');
  const value = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  if (!Number.isFinite(value)) return text;
  return text.startsWith('-') ? -value : value;
}

const numberTag = (name: string): ScalarTag => ({
  tag: `tag:yaml.org,2002:${name}`,
  default: true,
  test: NUMBER,
  identify: (value) => typeof value === 'number',
  resolve: readNumber,
  stringify: ({ value }) => String(value),
});

/**
 * Go's reader, which Kubernetes and Ray's operator use, knows neither timestamps nor base 60,
 * and takes `.` and `e2` for text where YAML 1.1 sees numbers.
 */
function asGoReads(tags: Tags): Tags {
  const kept = tags.filter((tag) => typeof tag === 'string' || !REPLACED_TAGS.test(tag.tag));
  return [...kept, numberTag('int'), numberTag('float')];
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
