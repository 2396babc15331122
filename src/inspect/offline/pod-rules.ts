// A CRD accepts any pod template of the right shape, and the API server refuses only the pods made from it.
// These are the refusals that people meet most.
import type { OpenApiSchema } from '../../api/crd.ts';
import { isLabelKey, isLabelValue } from '../../api/names.ts';
import type { Container, PodSpec } from '../../api/objects.ts';
import type { JsonObject } from '../../lib/json.ts';
import { parseQuantity, toNumber } from '../../lib/quantity.ts';
import type { Path } from '../files/finding.ts';
import { didYouMean, suggestion } from '../spelling.ts';
import type { Conformance, Objection } from './conform.ts';
import { fieldObjections, LABEL_TEXT } from './field-rules.ts';

const NATIVE_RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];
const GPU = 'nvidia.com/gpu';
const NVIDIA_GPUS = /^nvidia\.com\/[pv]?gpu$/;
const LABELS = /^metadata\.(labels|annotations)$|\.(nodeSelector|matchLabels)$/;

const isDevice = (name: string) => name.includes('/') && !name.includes('kubernetes.io/');
const atValue = (path: Path, message: string): Objection => ({ path, message, part: 'value' });

function* labelObjections(labels: JsonObject, path: Path): Iterable<Objection> {
  const isLabel = path.at(-1) !== 'annotations';
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelKey(isLabel ? key : key.toLowerCase()))
      yield { path: [...path, key], message: `the key must be ${LABEL_TEXT}, after any "domain/"` };
    if (isLabel && typeof value === 'string' && !isLabelValue(value))
      yield atValue([...path, key], `must be ${LABEL_TEXT}`);
  }
}

function* amountObjections(name: string, amount: string | number, path: Path): Iterable<Objection> {
  if (!name.includes('/') && !NATIVE_RESOURCES.includes(name) && !name.startsWith('hugepages-')) {
    const fix = /^gpus?$/i.test(name)
      ? `; did you mean "${GPU}"?`
      : suggestion(name, NATIVE_RESOURCES, "; a device needs its vendor's domain");
    yield { path, message: `unknown resource${fix}` };
  } else if (!NVIDIA_GPUS.test(name) && didYouMean(name, [GPU]) && name.length <= GPU.length + 1) {
    yield { path, severity: 'warning', message: `is not a usual resource; did you mean "${GPU}"?` };
  }
  const quantity = parseQuantity(amount);
  if (!quantity) return;
  if (quantity.nanos < 0n) yield atValue(path, 'must not be negative');
  if (isDevice(name) && !Number.isInteger(toNumber(quantity))) yield atValue(path, 'must be a whole number');
  if (name === 'memory' && /^\d+m$/.test(String(amount)) && toNumber(quantity) < 2 ** 20) {
    const message = `m means thousandths of a byte; did you mean "${String(amount).replace('m', 'Mi')}"?`;
    yield { ...atValue(path, message), severity: 'warning' };
  }
}

function* resourceObjections({ resources = {} }: Partial<Container>, path: Path): Iterable<Objection> {
  const { requests = {}, limits = {} } = resources;
  for (const [side, amounts] of Object.entries({ requests, limits })) {
    for (const [name, amount] of Object.entries(amounts))
      yield* amountObjections(name, amount, [...path, side, name]);
  }
  const names = Object.keys({ ...requests, ...limits });
  if (
    names.some((name) => name.startsWith('hugepages-')) &&
    !names.includes('cpu') &&
    !names.includes('memory')
  )
    yield { path, message: 'has huge pages, which need cpu or memory beside them' };
  for (const [name, amount] of Object.entries(requests)) {
    const [request, limit] = [parseQuantity(amount)?.nanos ?? 0n, parseQuantity(limits[name])?.nanos];
    const at = [...path, 'requests', name];
    if (isDevice(name) && request !== limit)
      yield atValue(at, 'a device needs a limit equal to its request; give only the limit');
    else if (name.startsWith('hugepages-') && request !== limit)
      yield atValue(at, 'huge pages need a limit equal to their request; give only the limit');
    else if (limit !== undefined && request > limit)
      yield atValue(at, `is above the limit of ${limits[name]}; lower it, or raise the limit`);
  }
}

/** Objects to each value that an earlier one of the list has. */
function* repeats(
  values: readonly unknown[],
  pathOf: (index: number) => Path,
  where: string,
): Iterable<Objection> {
  const seen = new Set<unknown>();
  for (const [index, value] of values.entries()) {
    if (value && seen.has(value)) yield atValue(pathOf(index), `is used twice in this ${where}`);
    seen.add(value);
  }
}

function* containerObjections(
  container: Partial<Container>,
  path: Path,
  spec: Partial<PodSpec>,
  addedVolumes: ReadonlySet<string> | undefined,
): Iterable<Objection> {
  const { volumeMounts = [], ports = [], resources, securityContext } = container;
  const at = (list: string, field: string) => (index: number) => [...path, list, index, field];
  yield* resourceObjections(container, [...path, 'resources']);
  yield* repeats(
    ports.map(({ name }) => name),
    at('ports', 'name'),
    'container; rename one',
  );
  yield* repeats(
    volumeMounts.map(({ mountPath }) => mountPath),
    at('volumeMounts', 'mountPath'),
    'container; change one',
  );
  for (const [index, { hostPort, containerPort }] of ports.entries()) {
    if (spec.hostNetwork && hostPort && hostPort !== containerPort && path.at(-2) === 'containers')
      yield atValue(at('ports', 'hostPort')(index), 'must equal containerPort with hostNetwork');
  }
  const claims = (spec.resourceClaims ?? []).flatMap(({ name }) => name ?? []);
  for (const [index, { name }] of resources?.claims?.entries() ?? []) {
    if (name === undefined || claims.includes(name)) continue;
    const fix = suggestion(name, claims, '; add it to resourceClaims');
    yield atValue([...path, 'resources', 'claims', index, 'name'], `the pod has no such claim${fix}`);
  }
  const volumes = (spec.volumes ?? []).flatMap(({ name }) => name ?? []);
  for (const [index, { name, mountPropagation }] of volumeMounts.entries()) {
    if (mountPropagation === 'Bidirectional' && !securityContext?.privileged)
      yield atValue(at('volumeMounts', 'mountPropagation')(index), 'needs securityContext.privileged');
    if (name === undefined || volumes.includes(name) || addedVolumes?.has(name)) continue;
    const message = `the pod has no such volume${suggestion(name, volumes, '; add it to volumes')}`;
    // Without pods to look at, it may be one of those that Muster adds.
    const severity = addedVolumes ? undefined : 'warning';
    yield { ...atValue(at('volumeMounts', 'name')(index), message), severity };
  }
}

function* podObjections(
  spec: Partial<PodSpec>,
  path: Path,
  addedVolumes: ReadonlySet<string> | undefined,
): Iterable<Objection> {
  const containers = (['initContainers', 'containers'] as const).flatMap((list) =>
    (spec[list] ?? []).map((container, index) => ({ container, at: [...path, list, index] })),
  );
  const nameOf = (index: number) => [...(containers[index]?.at ?? path), 'name'];
  yield* repeats(
    containers.map(({ container }) => container.name),
    nameOf,
    'pod; rename one',
  );
  const volumes = spec.volumes?.map(({ name }) => name) ?? [];
  yield* repeats(volumes, (index) => [...path, 'volumes', index, 'name'], 'pod; rename one');
  for (const { container, at } of containers) yield* containerObjections(container, at, spec, addedVolumes);
}

/** A field that Muster copies into a pod, such as the autoscaler's `imagePullPolicy`. */
function* strayObjections(
  value: JsonObject,
  path: Path,
  { properties = {} }: OpenApiSchema,
): Iterable<Objection> {
  const { imagePullPolicy } = value;
  if (properties.image) yield* fieldObjections({ image: 'any', imagePullPolicy }, path, ['containers']);
  if (properties.tolerationSeconds) yield* fieldObjections(value, path, ['tolerations']);
  if (properties.containerPort) yield* fieldObjections(value, path, ['containers', 'ports']);
  if (properties.name && properties.valueFrom) yield* fieldObjections(value, path, ['containers', 'env']);
}

/** `addedVolumes` are the names of the volumes in the pods that Muster made, if it made any. */
export function* kubernetesObjections(
  mappings: Conformance['mappings'],
  addedVolumes: ReadonlySet<string> | undefined,
): Iterable<Objection> {
  const specs = mappings.filter(({ schema }) => schema.properties?.initContainers);
  for (const { path, value } of specs) yield* podObjections(value, path, addedVolumes);
  for (const { path, value, schema } of mappings) {
    const spec = specs.find((each) => each.path.every((key, index) => key === path[index]));
    if (spec) yield* fieldObjections(value, path, path.slice(spec.path.length));
    else yield* strayObjections(value, path, schema);
    if (LABELS.test(path.slice(-2).join('.'))) yield* labelObjections(value, path);
  }
}
