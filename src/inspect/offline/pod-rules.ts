// A CRD accepts any pod template of the right shape, and the API server refuses only the pods made from it.
// These are the refusals that people meet most.
import type { OpenApiSchema } from '../../model/crd.ts';
import { isDnsLabel, isLabelKey, isLabelValue } from '../../model/names.ts';
import type { Container, Metadata, PodSpec } from '../../model/objects.ts';
import { parseQuantity, toNumber } from '../../model/quantity.ts';
import type { Path } from '../files/finding.ts';
import { didYouMean, suggestion } from '../spelling.ts';
import type { Conformance, Objection } from './conform.ts';
import { notOneOf } from './scalars.ts';

const NATIVE_RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];
const GPU = 'nvidia.com/gpu';
const NVIDIA_GPUS = /^nvidia\.com\/[pv]?gpu$/;
const NAME_RULE = 'must be at most 63 lower-case letters, digits and "-"';

/** By a field that tells the type, then the field with the choices. */
const CHOICES: [marker: string, field: string, allowed: string[]][] = [
  ['image', 'imagePullPolicy', ['Always', 'IfNotPresent', 'Never']],
  ['initContainers', 'restartPolicy', ['Always', 'OnFailure', 'Never']],
  ['initContainers', 'dnsPolicy', ['ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None']],
  ['containerPort', 'protocol', ['TCP', 'UDP', 'SCTP']],
  ['tolerationSeconds', 'effect', ['NoSchedule', 'PreferNoSchedule', 'NoExecute']],
  ['tolerationSeconds', 'operator', ['Equal', 'Exists', 'Lt', 'Gt']],
];

const has = (schema: OpenApiSchema, field: string) => schema.properties?.[field] !== undefined;
const isDevice = (name: string) => name.includes('/') && !name.includes('kubernetes.io/');
const atValue = (path: Path, message: string): Objection => ({ path, message, part: 'value' });

function* labelObjections({ labels = {}, annotations = {} }: Metadata, path: Path): Iterable<Objection> {
  const text = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
  for (const [map, keys] of Object.entries({ labels, annotations })) {
    for (const key of Object.keys(keys).filter(
      (each) => !isLabelKey(map === 'labels' ? each : each.toLowerCase()),
    ))
      yield { path: [...path, map, key], message: `the key must be ${text}, after any "domain/"` };
  }
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelValue(value)) yield atValue([...path, 'labels', key], `must be ${text}`);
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
  for (const [name, amount] of Object.entries(requests)) {
    const [request, limit] = [parseQuantity(amount)?.nanos ?? 0n, parseQuantity(limits[name])?.nanos];
    const at = [...path, 'requests', name];
    if (isDevice(name) && request !== limit)
      yield atValue(at, 'a device needs a limit equal to its request; give only the limit');
    else if (limit !== undefined && request > limit)
      yield atValue(at, `is above the limit of ${limits[name]}; lower it, or raise the limit`);
  }
}

function* podObjections(
  spec: Partial<PodSpec>,
  path: Path,
  addedVolumes: ReadonlySet<string> | undefined,
): Iterable<Objection> {
  const volumes = (spec.volumes ?? []).map(({ name }) => name);
  for (const [index, name] of volumes.entries()) {
    if (name === undefined) continue;
    if (!isDnsLabel(name)) yield atValue([...path, 'volumes', index, 'name'], NAME_RULE);
    if (volumes.indexOf(name) < index)
      yield atValue([...path, 'volumes', index, 'name'], 'is used twice in this pod; rename one');
  }
  const names = new Set<string>();
  for (const list of ['initContainers', 'containers'] as const) {
    const containers: Partial<Container>[] = spec[list] ?? [];
    for (const [index, container] of containers.entries()) {
      const at = [...path, list, index];
      const { name, image, volumeMounts = [], ports = [] } = container;
      if (name !== undefined && !isDnsLabel(name)) yield atValue([...at, 'name'], NAME_RULE);
      if (name && names.has(name)) yield atValue([...at, 'name'], 'is used twice in this pod; rename one');
      names.add(name ?? '');
      if (!image) yield { path: [...at, 'image'], message: 'is required; add it' };
      yield* resourceObjections(container, [...at, 'resources']);
      for (const [number, port] of ports.entries()) {
        if (port.containerPort < 1 || port.containerPort > 65535)
          yield atValue([...at, 'ports', number, 'containerPort'], 'must be from 1 to 65535');
        if (port.name && (port.name.length > 15 || !isDnsLabel(port.name)))
          yield atValue([...at, 'ports', number, 'name'], NAME_RULE.replace('63', '15'));
      }
      for (const [number, { name: volume }] of volumeMounts.entries()) {
        if (volume === undefined || volumes.includes(volume) || addedVolumes?.has(volume)) continue;
        const fix = suggestion(volume, volumes.filter(Boolean), '; add it to volumes');
        // Without pods to look at, it may be one of those that Muster adds.
        const severity = addedVolumes ? undefined : 'warning';
        yield {
          ...atValue([...at, 'volumeMounts', number, 'name'], `the pod has no such volume${fix}`),
          severity,
        };
      }
    }
  }
}

/** `addedVolumes` are the names of the volumes in the pods that Muster made, if it made any. */
export function* kubernetesObjections(
  mappings: Conformance['mappings'],
  addedVolumes: ReadonlySet<string> | undefined,
): Iterable<Objection> {
  for (const { path, value, schema } of mappings) {
    if (path.at(-1) === 'metadata') yield* labelObjections(value, path);
    if (has(schema, 'initContainers')) yield* podObjections(value, path, addedVolumes);
    for (const [marker, field, allowed] of CHOICES) {
      const chosen = value[field];
      if (has(schema, marker) && typeof chosen === 'string' && chosen && !allowed.includes(chosen))
        yield atValue([...path, field], notOneOf(chosen, allowed).message);
    }
  }
}
