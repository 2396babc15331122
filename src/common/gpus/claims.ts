// The GPUs that pods claim through Dynamic Resource Allocation.
import type { Kind } from '../../api/kind.ts';
import type { Draft, Pod } from '../../api/objects.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { migShare } from './mig.ts';

const dra = { group: 'resource.k8s.io', version: 'v1', fallbackVersions: ['v1beta2', 'v1beta1'] };
export const resourceClaims: Kind = { ...dra, kind: 'ResourceClaim', plural: 'resourceclaims' };
export const resourceSlices: Kind = {
  ...dra,
  kind: 'ResourceSlice',
  plural: 'resourceslices',
  clusterScoped: true,
};
export const CLAIM_KINDS: readonly Kind[] = [
  { ...dra, kind: 'ResourceClaimTemplate', plural: 'resourceclaimtemplates' },
  resourceClaims,
];

type Manifest = Draft & { apiVersion: string; kind: string; spec?: unknown };

const GPU_CLASS = /gpu|(^|[.-])mig[.-]/i;
/** NVIDIA's channels between nodes, which are asked for beside GPUs. */
const OTHER_CLASS = /^compute-domain/;

const MIG = /(^|[.-])mig[.-]/i;

export function isGpuDriver(driver: unknown): boolean {
  return typeof driver === 'string' && GPU_CLASS.test(driver);
}

function listAt(object: unknown, ...path: string[]): unknown[] {
  const list = valueAt(object, path);
  return Array.isArray(list) ? list : [];
}

/** The name of each of a pod's claims. One that is made from a template has none until then. */
export function claimsNamedBy({ spec, status }: Pod): { claim?: string; template?: string }[] {
  return (spec.resourceClaims ?? []).map(({ name, resourceClaimName, resourceClaimTemplateName }) => ({
    claim:
      resourceClaimName ??
      status?.resourceClaimStatuses?.find((each) => each.name === name)?.resourceClaimName,
    template: resourceClaimTemplateName,
  }));
}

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

  /** The GPUs in each claim of a live pod, with a MIG device as a fraction. `shared` identifies one that others may use. */
  of(pod: Pod): { shared?: string; count: number }[] {
    const { namespace } = pod.metadata;
    return claimsNamedBy(pod).map(({ claim, template }) => {
      const made = this.#byName.get(`ResourceClaim ${namespace}/${claim}`);
      const source = made ?? this.#byName.get(`ResourceClaimTemplate ${namespace}/${template}`)?.spec;
      const requests = listAt(source, 'spec', 'devices', 'requests');
      const results = listAt(made, 'status', 'allocation', 'devices', 'results');
      const counts =
        results.length > 0
          ? results.map((result) => this.#allocated(result, requests))
          : requests.map((request) => this.#requested(request));
      return {
        shared: template ? undefined : `${namespace}/${claim}`,
        count: counts.reduce((a, b) => a + b, 0),
      };
    });
  }

  #requested(request: unknown): number {
    const count = this.#gpusIn(request);
    const text = JSON.stringify(listAt(request, 'firstAvailable')[0] ?? request);
    return typeof count === 'number' ? count * (/"mig\./.test(text) ? migShare(text) : 1) : 0;
  }

  #allocated(result: unknown, requests: readonly unknown[]): number {
    if (!isObject(result) || result.adminAccess) return 0;
    const request = requests.find((each) => valueAt(each, ['name']) === String(result.request).split('/')[0]);
    if (!isGpuDriver(result.driver) && !this.#requested(request)) return 0;
    const device = String(result.device);
    return MIG.test(device) ? migShare(`${device} ${JSON.stringify(request)}`) : 1;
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
