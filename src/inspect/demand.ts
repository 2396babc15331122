// What pods ask of the scheduler, including the GPUs that they claim through Dynamic Resource Allocation.
import type { Kind } from '../api/kind.ts';
import type { Pod } from '../api/objects.ts';
import { effectiveRequests, isGpuResource } from '../common/pods/requests.ts';
import { isObject, valueAt } from '../lib/json.ts';
import { add, sumAmounts, toNumber, ZERO } from '../lib/quantity.ts';
import type { Manifest } from '../simulate/store.ts';

const dra = { group: 'resource.k8s.io', version: 'v1', fallbackVersions: ['v1beta2', 'v1beta1'] };
export const CLAIM_KINDS: readonly Kind[] = [
  { ...dra, kind: 'ResourceClaimTemplate', plural: 'resourceclaimtemplates' },
  { ...dra, kind: 'ResourceClaim', plural: 'resourceclaims' },
];

const GPU_CLASS = /gpu|(^|[.-])mig[.-]/i;
/** NVIDIA's channels between nodes, which are asked for beside GPUs. */
const OTHER_CLASS = /^compute-domain/;

export function isAboutDevices({ apiVersion }: { apiVersion: string }): boolean {
  return apiVersion.startsWith(`${dra.group}/`);
}

/** Claims, their templates and DeviceClasses. Of two with one name, the later counts. */
export class Claims {
  readonly #byName = new Map<string, Manifest>();

  constructor(objects: readonly Manifest[] = []) {
    for (const object of objects.filter(isAboutDevices)) {
      const namespace = object.kind === 'DeviceClass' ? '' : object.metadata.namespace;
      this.#byName.set(`${object.kind} ${namespace}/${object.metadata.name}`, object);
    }
  }

  /** A template gives each pod its own devices, while pods share those of a claim. `uncounted` says what is left out. */
  gpusOf(pods: readonly Pod[]): { gpus: number; uncounted: string[] } {
    const [shared, uncounted] = [new Set<string>(), new Set<string>()];
    let gpus = 0;
    for (const { metadata, spec } of pods) {
      for (const { resourceClaimName: claim, resourceClaimTemplateName } of spec.resourceClaims ?? []) {
        const kind = claim ? 'ResourceClaim' : 'ResourceClaimTemplate';
        const name = claim ?? resourceClaimTemplateName;
        const key = `${kind} ${metadata.namespace}/${name}`;
        if (shared.has(key)) continue;
        if (claim) shared.add(key);
        const object = this.#byName.get(key);
        const requests = valueAt(object, ['spec', ...(claim ? [] : ['spec']), 'devices', 'requests']);
        const counts = Array.isArray(requests) ? requests.map((each) => this.#gpusIn(each)) : [];
        for (const count of object ? counts : ['is not in the files']) {
          if (typeof count === 'number') gpus += count;
          else uncounted.add(`${kind} ${name} ${count}`);
        }
      }
    }
    return { gpus, uncounted: [...uncounted] };
  }

  /** The GPUs in one request, or why they cannot be counted. Of alternatives, the first counts. */
  #gpusIn(request: unknown): number | string {
    if (!isObject(request)) return 0;
    const { exactly, firstAvailable } = request;
    const chosen: unknown = exactly ?? (Array.isArray(firstAvailable) ? firstAvailable[0] : request);
    const wanted = isObject(chosen) ? chosen : request;
    const { deviceClassName: name, count = 1 } = wanted;
    if (typeof name !== 'string') return 'names no DeviceClass';
    if (wanted.adminAccess || OTHER_CLASS.test(name)) return 0;
    const deviceClass = this.#byName.get(`DeviceClass /${name}`);
    if (!GPU_CLASS.test(`${name} ${JSON.stringify(deviceClass?.spec)}`))
      return deviceClass ? 0 : `asks for DeviceClass ${name}, which is not in the files`;
    if (wanted.allocationMode === 'All') return 'asks for all that a node has';
    return typeof count === 'number' && count > 0 ? count : 'has a count that is not a positive number';
  }
}

/** In cores, bytes and devices. */
export interface Demand {
  pods: number;
  cpu: number;
  memory: number;
  gpus: number;
}

export function demandOf(pods: readonly Pod[], claims: Claims): Demand {
  const amounts = sumAmounts(pods.map(({ spec }) => effectiveRequests(spec)));
  const gpus = [...amounts].reduce((sum, [name, each]) => (isGpuResource(name) ? add(sum, each) : sum), ZERO);
  const amount = (name: string) => toNumber(amounts.get(name) ?? ZERO);
  return {
    pods: pods.length,
    cpu: amount('cpu'),
    memory: Math.round(amount('memory')),
    gpus: toNumber(gpus) + claims.gpusOf(pods).gpus,
  };
}

/** Pods, CPU, memory and GPUs, as text. */
export function demandCells({ pods, cpu, memory, gpus }: Demand): string[] {
  const rounded = (value: number, digits: number) => String(Number(value.toFixed(digits)));
  const power = [4, 3, 2, 1].find((each) => memory >= 1024 ** each) ?? 0;
  const unit = ['', 'Ki', 'Mi', 'Gi', 'Ti'][power] ?? '';
  return [String(pods), rounded(cpu, 3), rounded(memory / 1024 ** power, 2) + unit, rounded(gpus, 2)];
}
