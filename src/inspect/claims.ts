// GPUs that a pod asks for through Dynamic Resource Allocation.
import type { Kind } from '../api/kind.ts';
import type { Metadata, Pod } from '../api/objects.ts';
import { isObject, valueAt } from '../lib/json.ts';

const dra = { group: 'resource.k8s.io', version: 'v1', fallbackVersions: ['v1beta2', 'v1beta1'] };
export const CLAIM_KINDS: readonly Kind[] = [
  { ...dra, kind: 'ResourceClaimTemplate', plural: 'resourceclaimtemplates' },
  { ...dra, kind: 'ResourceClaim', plural: 'resourceclaims' },
];

type Known = { apiVersion: string; kind: string; metadata: Metadata };

const GPU_CLASS = /gpu|(^|[.-])mig[.-]/i;
/** NVIDIA's channels between nodes, which are asked for beside GPUs. */
const OTHER_CLASS = /^compute-domain/;

export function isAboutDevices({ apiVersion }: Pick<Known, 'apiVersion'>): boolean {
  return apiVersion.startsWith(`${dra.group}/`);
}

/** Claims, their templates and DeviceClasses. Of two with one name, the later counts. */
export class Claims {
  readonly #byName = new Map<string, Known>();

  constructor(objects: readonly Known[] = []) {
    for (const object of objects.filter(isAboutDevices)) {
      const { kind, metadata } = object;
      this.#byName.set(
        `${kind} ${kind === 'DeviceClass' ? '' : metadata.namespace}/${metadata.name}`,
        object,
      );
    }
  }

  /** A template gives each pod its own devices, while pods share those of a claim. `doubts` say what is left out. */
  gpusOf(pods: readonly Pod[]): { gpus: number; doubts: string[] } {
    const [shared, doubts] = [new Set<string>(), new Set<string>()];
    let gpus = 0;
    for (const { metadata, spec } of pods) {
      for (const { resourceClaimName: claim, resourceClaimTemplateName: template } of spec.resourceClaims ??
        []) {
        const kind = claim ? 'ResourceClaim' : 'ResourceClaimTemplate';
        const key = `${kind} ${metadata.namespace}/${claim ?? template}`;
        if (shared.has(key)) continue;
        if (claim) shared.add(key);
        const object = this.#byName.get(key);
        const requests = valueAt(object, ['spec', ...(claim ? [] : ['spec']), 'devices', 'requests']);
        const counts = Array.isArray(requests) ? requests.map((each) => this.#gpusIn(each)) : [];
        for (const count of object ? counts : ['is not in the files']) {
          if (typeof count === 'number') gpus += count;
          else doubts.add(`${kind} ${claim ?? template} ${count}`);
        }
      }
    }
    return { gpus, doubts: [...doubts] };
  }

  /** Or why there is no telling. Of alternatives the first counts. */
  #gpusIn(request: unknown): number | string {
    if (!isObject(request)) return 0;
    const { exactly, firstAvailable } = request;
    const wanted: unknown = exactly ?? (Array.isArray(firstAvailable) ? firstAvailable[0] : request);
    const {
      deviceClassName: name,
      count = 1,
      allocationMode,
      adminAccess,
    } = isObject(wanted) ? wanted : request;
    if (typeof name !== 'string') return 'names no DeviceClass';
    if (adminAccess || OTHER_CLASS.test(name)) return 0;
    const deviceClass = this.#byName.get(`DeviceClass /${name}`);
    if (!GPU_CLASS.test(`${name} ${JSON.stringify(valueAt(deviceClass, ['spec']))}`))
      return deviceClass ? 0 : `asks for DeviceClass ${name}, which is not in the files`;
    if (allocationMode === 'All') return 'asks for all that a node has';
    return typeof count === 'number' && count > 0 ? count : 'has a count that is not a positive number';
  }
}
