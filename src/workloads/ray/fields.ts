// Spec fields that several of the Ray kinds have: `managedBy`, and those that hold YAML.
import { Lexer } from 'yaml';
import * as z from 'zod';
import { rules } from '../../api/schema.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { MULTI_KUEUE } from '../../plan/controller.ts';

const OURS = 'ray.io/kuberay-operator';

export const managedBy = (): z.ZodOptional<z.ZodString> =>
  z
    .string()
    .meta(
      rules(
        { rule: 'self == oldSelf', message: 'managedBy is immutable' },
        {
          rule: `self in ['${OURS}', '${MULTI_KUEUE}']`,
          message: `managedBy must be ${OURS} or ${MULTI_KUEUE}`,
        },
      ),
    )
    .optional()
    .describe(
      `Who acts on this resource: ${OURS}, the default, means Muster; ${MULTI_KUEUE} leaves it to Kueue.`,
    );

export function isManagedByUs({ spec }: { spec?: { managedBy?: string } }): boolean {
  return (spec?.managedBy ?? OURS) === OURS;
}

// Parsing holds up every other resource, for up to about a second at these limits.
const MAX_LENGTH = 256 * 1024;
const MAX_TOKENS = 100_000;
const ADVICE = 'move large values to a ConfigMap or the image';
const MAX_CACHED_LENGTH = 8 * 2 ** 20;

/** The error follows the field's name. The value is shared, and must not be changed. */
type ParsedYaml = ReturnType<typeof parseYaml>;

// By text, since every write of a status makes the spec a new object.
const cache = new Map<string, ParsedYaml>();
let cachedLength = 0;

function hasTooManyTokens(text: string): boolean {
  const tokens = new Lexer().lex(text);
  for (let count = 0; count <= MAX_TOKENS; count++) if (tokens.next().done) return false;
  return true;
}

function read(text: string): ParsedYaml {
  if (hasTooManyTokens(text)) return { error: `has more than ${MAX_TOKENS} YAML tokens; ${ADVICE}` };
  const { value, error } = parseYaml(text);
  return error === undefined ? { value } : { error: `is not valid YAML: ${error}` };
}

/** Reads a field that holds YAML, such as `serveConfigV2`. */
export function readYamlField(text = ''): ParsedYaml {
  if (text.length > MAX_LENGTH) return { error: `is longer than ${MAX_LENGTH / 1024} KiB; ${ADVICE}` };
  const known = cache.get(text);
  if (known) return known;
  const parsed = read(text);
  if (cachedLength > MAX_CACHED_LENGTH) {
    cache.clear();
    cachedLength = 0;
  }
  cachedLength += text.length + JSON.stringify(parsed).length;
  cache.set(text, parsed);
  return parsed;
}
