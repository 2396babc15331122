// A CRD accepts any pod template of the right shape, and the API server refuses only the pods made from it.
// These are the refusals that people meet most.
import type { OpenApiSchema } from '../../api/crd.ts';
import { isLabelKey, isLabelValue } from '../../api/names.ts';
import type { Container, PodSpec } from '../../api/objects.ts';
import type { JsonObject } from '../../lib/json.ts';
import { parseQuantity, toNumber } from '../../lib/quantity.ts';
import type { Path } from '../manifests/values.ts';
import { didYouMean, suggestion } from '../spelling.ts';
import { fieldProblems, LABEL_TEXT } from './field-rules.ts';
import { atValue, type PathProblem, type SchemaCheck } from './schema.ts';

const NATIVE_RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];
const GPU = 'nvidia.com/gpu';
const NVIDIA_GPUS = /^nvidia\.com\/[pv]?gpu$/;
const LABELS = /^metadata\.(labels|annotations)$|\.(nodeSelector|matchLabels)$/;

const isDevice = (name: string) => name.includes('/') && !name.includes('kubernetes.io/');

/** The names of the volumes in the pods that Muster made, if it made any. */
type Volumes = ReadonlySet<string> | undefined;

function* labelProblems(labels: JsonObject, path: Path): Iterable<PathProblem> {
  const isLabel = path.at(-1) !== 'annotations';
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelKey(isLabel ? key : key.toLowerCase()))
      yield { path: [...path, key], message: `the key must be ${LABEL_TEXT}, after any "domain/"` };
    if (isLabel && typeof value === 'string' && !isLabelValue(value))
      yield atValue([...path, key], `must be ${LABEL_TEXT}`);
  }
}

function* amountProblems(name: string, amount: string | number, path: Path): Iterable<PathProblem> {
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

function* resourceProblems({ resources = {} }: Partial<Container>, path: Path): Iterable<PathProblem> {
  const { requests = {}, limits = {} } = resources;
  for (const [side, amounts] of Object.entries({ requests, limits })) {
    for (const [name, amount] of Object.entries(amounts))
      yield* amountProblems(name, amount, [...path, side, name]);
  }
  const names = Object.keys({ ...requests, ...limits });
  const hasHugePages = names.some((name) => name.startsWith('hugepages-'));
  if (hasHugePages && !names.includes('cpu') && !names.includes('memory'))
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

/** An item of a list, with its path. */
type Item = [value: Record<string, unknown>, path: Path];

const itemsOf = (list: readonly object[] = [], path: Path) =>
  list.map((item, index) => [item, [...path, index]] as Item);

/** A problem for each item whose `field` an earlier one has too. */
function* repeats(items: readonly Item[], field: string, where: string): Iterable<PathProblem> {
  const seen = new Set<unknown>();
  for (const [{ [field]: value }, path] of items) {
    if (value && seen.has(value)) yield atValue([...path, field], `is used twice in this ${where}`);
    seen.add(value);
  }
}

function* containerProblems(
  container: Partial<Container>,
  path: Path,
  spec: Partial<PodSpec>,
  addedVolumes: Volumes,
): Iterable<PathProblem> {
  const { volumeMounts = [], ports = [], resources, securityContext } = container;
  yield* resourceProblems(container, [...path, 'resources']);
  yield* repeats(itemsOf(ports, [...path, 'ports']), 'name', 'container; rename one');
  yield* repeats(itemsOf(volumeMounts, [...path, 'volumeMounts']), 'mountPath', 'container; change one');
  for (const [index, { hostPort, containerPort }] of ports.entries()) {
    if (spec.hostNetwork && hostPort && hostPort !== containerPort && path.at(-2) === 'containers')
      yield atValue([...path, 'ports', index, 'hostPort'], 'must equal containerPort with hostNetwork');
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
      yield atValue([...path, 'volumeMounts', index, 'mountPropagation'], 'needs securityContext.privileged');
    if (name === undefined || volumes.includes(name) || addedVolumes?.has(name)) continue;
    const message = `the pod has no such volume${suggestion(name, volumes, '; add it to volumes')}`;
    // Without pods to look at, it may be one of those that Muster adds.
    const severity = addedVolumes ? undefined : 'warning';
    yield { ...atValue([...path, 'volumeMounts', index, 'name'], message), severity };
  }
}

function* podProblems(spec: Partial<PodSpec>, path: Path, addedVolumes: Volumes): Iterable<PathProblem> {
  const containers = (['initContainers', 'containers'] as const).flatMap((list) =>
    itemsOf(spec[list], [...path, list]),
  );
  yield* repeats(containers, 'name', 'pod; rename one');
  yield* repeats(itemsOf(spec.volumes, [...path, 'volumes']), 'name', 'pod; rename one');
  for (const [container, at] of containers) yield* containerProblems(container, at, spec, addedVolumes);
}

/** A field that Muster copies into a pod, such as the autoscaler's `imagePullPolicy`. */
function* copiedFieldProblems(value: JsonObject, path: Path, schema: OpenApiSchema): Iterable<PathProblem> {
  const { properties = {} } = schema;
  const { imagePullPolicy } = value;
  if (properties.image) yield* fieldProblems({ image: 'any', imagePullPolicy }, path, ['containers']);
  if (properties.tolerationSeconds) yield* fieldProblems(value, path, ['tolerations']);
  if (properties.containerPort) yield* fieldProblems(value, path, ['containers', 'ports']);
  if (properties.name && properties.valueFrom) yield* fieldProblems(value, path, ['containers', 'env']);
}

export function* kubernetesProblems(
  mappings: SchemaCheck['mappings'],
  addedVolumes: Volumes,
): Iterable<PathProblem> {
  const specs = mappings.filter(({ schema }) => schema.properties?.initContainers);
  for (const { path, value } of specs) yield* podProblems(value, path, addedVolumes);
  for (const { path, value, schema } of mappings) {
    const spec = specs.find((each) => each.path.every((key, index) => key === path[index]));
    if (spec) yield* fieldProblems(value, path, path.slice(spec.path.length));
    else yield* copiedFieldProblems(value, path, schema);
    if (LABELS.test(path.slice(-2).join('.'))) yield* labelProblems(value, path);
  }
}
