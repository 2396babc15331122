import { shellQuote } from '../../../../api/names.ts';
import { type Container, type Labels, sortedByKey } from '../../../../api/objects.ts';
import { literal } from '../../../../common/pods/edit.ts';
import { isGpuResource } from '../../../../common/pods/requests.ts';
import { isObject, parseJson } from '../../../../lib/json.ts';
import { type Amounts, parseAmounts, type Quantity, roundUp, toNumber } from '../../../../lib/quantity.ts';
import type { NodeType } from '../../names.ts';
import type { HeadGroup, RayClusterSpec, WorkerGroup } from '../api/index.ts';
import { AGENT_PORT, GCS_PORT, METRICS_PORT, rayContainer } from '../spec.ts';

export type StartParams = Record<string, string>;

/** Flags that take `true` or `false` as a value, where the others are switches. */
const BOOLEAN_OPTIONS = new Set(['log-color', 'include-dashboard', 'include-log-monitor']);

const RAY_NAMES_OF_ACCELERATORS = [
  ['aws.amazon.com/neuroncore', 'neuron_cores'],
  ['google.com/tpu', 'TPU'],
] as const;

export function gcsPort(spec: RayClusterSpec): string {
  return spec.headGroupSpec.rayStartParams?.port ?? String(GCS_PORT);
}

const whole = (quantity: Quantity): string => roundUp(quantity).toString();
const resourcesParam = (amounts: object): string =>
  shellQuote(JSON.stringify(Object.fromEntries(sortedByKey(Object.entries(amounts)))));

function fromGroupResources(resources: Labels | undefined): StartParams {
  const params: StartParams = {};
  const custom: [string, number][] = [];
  for (const [name, quantity] of sortedByKey(parseAmounts(resources))) {
    const lowered = name.toLowerCase();
    if (lowered === 'cpu') params['num-cpus'] = whole(quantity);
    else if (lowered === 'memory') params.memory = whole(quantity);
    else if (isGpuResource(lowered)) params['num-gpus'] = whole(quantity);
    else custom.push([literal(name), toNumber(quantity)]);
  }
  return custom.length > 0 ? { ...params, resources: resourcesParam(Object.fromEntries(custom)) } : params;
}

function fromGroupLabels(labels: Labels | undefined): StartParams {
  const pairs = sortedByKey(Object.entries(labels ?? {})).map(([key, value]) => `${key}=${value}`);
  return pairs.length > 0 ? { labels: pairs.join(',') } : {};
}

function nonZeroAmounts(list: Parameters<typeof parseAmounts>[0]): Amounts {
  return new Map(sortedByKey(parseAmounts(list)).filter(([, { nanos }]) => nanos !== 0n));
}

function fromContainer({ resources }: Container): StartParams {
  const limits = nonZeroAmounts(resources?.limits);
  const cpus = limits.get('cpu') ?? nonZeroAmounts(resources?.requests).get('cpu');
  const memory = limits.get('memory');
  const gpus = [...limits].find(([name]) => isGpuResource(name))?.[1];
  return {
    ...(cpus && { 'num-cpus': whole(cpus) }),
    ...(memory && { memory: whole(memory) }),
    ...(gpus && { 'num-gpus': whole(gpus) }),
  };
}

function parseResourcesParam(param: string): unknown {
  // Without the look-behind, a long run of quotes in the middle takes quadratic time.
  return parseJson(param.replaceAll(/^['"`]+|(?<!['"`])['"`]+$/g, ''));
}

/** A `resources` parameter that is not JSON, such as `$RESOURCES`, is left alone. Ray then detects accelerators itself. */
function withAccelerators(params: StartParams, { resources }: Container): StartParams {
  const given = parseResourcesParam(params.resources ?? '{}');
  if (!isObject(given)) return params;
  const limits = nonZeroAmounts(resources?.limits);
  const added = RAY_NAMES_OF_ACCELERATORS.flatMap(([name, rayName]): [string, number][] => {
    const quantity = limits.get(name);
    return quantity && !(rayName in given) ? [[rayName, toNumber(quantity)]] : [];
  });
  return added.length > 0
    ? { ...params, resources: resourcesParam({ ...given, ...Object.fromEntries(added) }) }
    : params;
}

/** The user's parameters override `defaults` and what the container's limits imply, but not `forced`. */
export function startParams(
  group: HeadGroup | WorkerGroup,
  defaults: StartParams,
  forced: StartParams = {},
): StartParams {
  const container = rayContainer(group.template);
  const params = {
    'metrics-export-port': String(METRICS_PORT),
    'dashboard-agent-listen-port': String(AGENT_PORT),
    ...defaults,
    ...fromContainer(container),
    ...group.rayStartParams,
    ...fromGroupResources(group.resources),
    ...fromGroupLabels(group.labels),
    ...forced,
    block: 'true',
  };
  return withAccelerators(params, container);
}

function flag([name, value]: [string, string]): string {
  const lowered = value.toLowerCase();
  if (BOOLEAN_OPTIONS.has(name) || (lowered !== 'true' && lowered !== 'false')) return ` --${name}=${value} `;
  return lowered === 'true' ? ` --${name} ` : '';
}

/** Values are not quoted, as manifests bring their own quotes and `$VARIABLES`. The spacing is KubeRay's. */
export function startLine(nodeType: NodeType, params: StartParams): string {
  return `ray start ${nodeType === 'head' ? '--head ' : ''}${sortedByKey(Object.entries(params)).map(flag).join('')}`;
}

/** The shell line that runs the container's own command and then Ray, or undefined if that command starts Ray. */
export function containerLine({ command = [], args = [] }: Container, start: string): string | undefined {
  const own = [...command, ...args].map((word) => ` ${word} `).join('');
  if (own.includes('ray start')) return undefined;
  const line = `ulimit -n \${RAY_START_ULIMIT_OPEN_FILES:-65536}; ${start}`;
  return own === '' ? line : `${own} && ${line}`;
}
