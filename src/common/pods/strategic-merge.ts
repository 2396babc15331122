// Kubernetes' strategic merge patch, for a pod or a part of one: a JSON merge patch in which some lists merge by a key.
import type { Problem } from '../../api/objects.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

const DIRECTIVE = '$patch';

/** Any other list is replaced whole. */
const MERGE_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['ephemeralContainers', 'name'],
  ['env', 'name'],
  ['imagePullSecrets', 'name'],
  ['resourceClaims', 'name'],
  ['schedulingGates', 'name'],
  ['volumes', 'name'],
  ['hostAliases', 'ip'],
  ['ownerReferences', 'uid'],
  ['ports', 'containerPort'],
  ['topologySpreadConstraints', 'topologyKey'],
  ['volumeDevices', 'devicePath'],
  ['volumeMounts', 'mountPath'],
]);
/** Their keys are the user's, and mean nothing here. */
const TEXT_MAPS = new Set(['labels', 'annotations', 'nodeSelector', 'matchLabels']);

/** The patch's items keep their order and go first, except behind an untouched item that preceded them before. */
function mergeList(list: readonly JsonObject[], patch: readonly JsonObject[], key: string): unknown[] {
  const items = patch.filter((item) => item[DIRECTIVE] === undefined);
  if (patch.some((item) => item[DIRECTIVE] === 'replace')) return items;
  const placeOf = (item: JsonObject) => list.findIndex((each) => each[key] === item[key]);
  let untouched = list.filter((each) => !patch.some((item) => item[key] === each[key]));
  const merged = items.flatMap((item) => {
    const ahead = untouched.filter((each) => list.indexOf(each) < placeOf(item));
    untouched = untouched.slice(ahead.length);
    return [...ahead, merge(list[placeOf(item)], item)];
  });
  return [...merged, ...untouched];
}

function merge(target: unknown, patch: unknown, field = ''): unknown {
  if (Array.isArray(patch)) {
    const list: unknown[] = Array.isArray(target) ? target : [];
    const key = MERGE_KEYS.get(field);
    if (key) return mergeList(list.filter(isObject), patch.filter(isObject), key);
    return field === 'finalizers' ? [...new Set<unknown>([...(patch as unknown[]), ...list])] : patch;
  }
  if (!isObject(patch)) return patch;
  const { [DIRECTIVE]: directive, ...fields } = patch;
  if (directive === 'delete') return {};
  const merged = new Map(Object.entries(isObject(target) && directive !== 'replace' ? target : {}));
  for (const [name, value] of Object.entries(fields)) {
    if (value === null) merged.delete(name);
    else merged.set(name, merge(merged.get(name), value, name));
  }
  return Object.fromEntries(merged);
}

/** Changes neither argument. The patch must be absent, or one that `patchProblems` accepts. */
export function strategicMerge<T>(target: T, patch: unknown): T {
  return patch == null ? target : (merge(target, structuredClone(patch)) as T);
}

function listProblems(list: unknown, key: string, field: string): Problem[] {
  if (!Array.isArray(list)) return [{ field, message: 'must be a list' }];
  return list.flatMap((item: unknown, index) =>
    isObject(item) && (item[key] !== undefined || item[DIRECTIVE] === 'replace')
      ? patchProblems(item, `${field}[${index}]`)
      : [{ field: `${field}[${index}].${key}`, message: 'is required, since the list is merged by it' }],
  );
}

/** `path` is where the patch is in the user's manifest. */
export function patchProblems(patch: unknown, path: string): Problem[] {
  if (patch == null) return [];
  if (!isObject(patch)) return [{ field: path, message: 'must be a mapping' }];
  return Object.entries(patch).flatMap(([name, value]): Problem[] => {
    const field = `${path}.${name}`;
    if (name === DIRECTIVE)
      return value === 'replace' || value === 'delete'
        ? []
        : [{ field, message: 'must be replace or delete' }];
    if (name.startsWith('$'))
      return [{ field, message: `is not supported; the only directive is ${DIRECTIVE}` }];
    const key = MERGE_KEYS.get(name);
    if (key && value !== null) return listProblems(value, key, field);
    const mustBeMapping = (name === 'metadata' || name === 'spec') && !isObject(value);
    if (mustBeMapping) return [{ field, message: 'must be a mapping' }];
    return isObject(value) && !TEXT_MAPS.has(name) ? patchProblems(value, field) : [];
  });
}
