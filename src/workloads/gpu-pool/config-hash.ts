// These hashes equal TensorFusion 1.x's, which lets either operator take over from the other without a restart.
// They are stored on pods, so nothing here may ever change.
import { compareText } from '../../api/objects.ts';
import { isObject } from '../../lib/json.ts';

export const COMPONENT_NAMES = ['hypervisor', 'worker', 'client'] as const;
export type ComponentName = (typeof COMPONENT_NAMES)[number];

export const CLIENT_PATCHES = [
  'patchToPod',
  'patchToContainer',
  'patchToEmbeddedWorkerContainer',
  'patchEmbeddedWorkerToPod',
] as const;

const FIELD_ORDER: Record<ComponentName, readonly string[]> = {
  hypervisor: ['image', 'vectorImage', 'portNumber', 'podTemplate', 'enableVector'],
  worker: ['image', 'podTemplate'],
  client: ['remoteModeImage', 'embeddedModeImage', 'operatorEndpoint', ...CLIENT_PATCHES],
};

const FNV_OFFSET = 0xcbf29ce484222325n;
const FNV_PRIME = 0x100000001b3n;

/** JSON as Go writes it: keys sorted unless an order is given, and HTML's characters escaped. */
function goJson(value: unknown, keys?: readonly string[]): string {
  if (Array.isArray(value)) return `[${value.map((item) => goJson(item)).join(',')}]`;
  if (isObject(value)) {
    const ordered = keys ?? Object.keys(value).toSorted(compareText);
    return `{${ordered.map((key) => `${goJson(key)}:${goJson(value[key])}`).join(',')}}`;
  }
  return escaped(JSON.stringify(value ?? null));
}

function escaped(json: string): string {
  return json.replaceAll(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** 64-bit FNV-1a, in hexadecimal. */
function fnv(text: string): string {
  let hash = FNV_OFFSET;
  for (const byte of new TextEncoder().encode(text))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * FNV_PRIME);
  return hash.toString(16).padStart(16, '0');
}

export const objectHash = (value: unknown): string => fnv(goJson(value));

function configJson(component: ComponentName, config: Readonly<Record<string, unknown>>): string {
  const isSet = (key: string) => config[key] != null && config[key] !== '' && config[key] !== false;
  return goJson(config, FIELD_ORDER[component].filter(isSet));
}

/** Takes a block of `componentConfig` as it is stored. */
export function configHash(component: ComponentName, config: Readonly<Record<string, unknown>>): string {
  return fnv(configJson(component, config));
}

/** What TensorFusion labels a worker with. The keys of the workload's spec keep their order. */
export function workerHash(config: Readonly<Record<string, unknown>>, spec: object): string {
  return fnv(configJson('worker', config) + escaped(JSON.stringify(spec)));
}
