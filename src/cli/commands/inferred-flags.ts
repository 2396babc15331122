// The operator's flags that show in what it has made, so that the user need not repeat them.
import { pods } from '../../api/core-kinds.ts';
import { controllerOf } from '../../api/objects.ts';
import { GANG_FLAGS, knownSchedulers } from '../../common/gang/flags.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { isDefinedBy } from '../../inspect/planners.ts';
import { FAMILIES } from '../../operator/families.ts';
import { withPlugins } from '../../operator/plugins.ts';
import { COMPONENT } from '../../workloads/gpu-pool/names.ts';
import { gpuPools } from '../../workloads/gpu-pool/pool/api.ts';

type Flags = Readonly<Record<string, unknown>>;

/** Goes by the gang objects that each family's workloads own. */
async function schedulersInUse(snapshot: Snapshot, flags: Flags, namespace?: string): Promise<string> {
  if (flags.batchScheduler ?? flags.enableBatchScheduler ?? flags.config) return '';
  const choosers = FAMILIES.filter((family) => GANG_FLAGS.every((flag) => family.flags?.includes(flag)));
  const chosen = new Map<string, string>();
  for (const { name, kinds } of knownSchedulers(await withPlugins({ flags, env: process.env }))) {
    const gangs = kinds[0] ? await snapshot.listIfAllowed(kinds[0], { namespace }) : [];
    const owners = gangs.flatMap((gang) => controllerOf(gang) ?? []);
    for (const { name: family, definitions } of choosers) {
      if (owners.some((owner) => isDefinedBy(definitions, owner))) chosen.set(family, name);
    }
  }
  return [...chosen].map(([family, name]) => `${family}=${name}`).join(',');
}

/** Where the hypervisors run, if that is one namespace. */
async function poolNamespaceInUse(snapshot: Snapshot, flags: Flags): Promise<string | undefined> {
  if (flags.gpuPoolNamespace || (await snapshot.listIfAllowed(gpuPools, {})).length === 0) return undefined;
  const hypervisors = await snapshot.listIfAllowed(pods, { labelSelector: `${COMPONENT}=hypervisor` });
  const [namespace, another] = new Set(hypervisors.map(({ metadata }) => metadata.namespace));
  return another ? undefined : namespace;
}

/** Only those that the user did not give. */
export async function inferredFlags(snapshot: Snapshot, flags: Flags, namespace?: string): Promise<Flags> {
  const [batchScheduler, gpuPoolNamespace] = await Promise.all([
    schedulersInUse(snapshot, flags, namespace),
    poolNamespaceInUse(snapshot, flags),
  ]);
  return { ...(batchScheduler && { batchScheduler }), ...(gpuPoolNamespace && { gpuPoolNamespace }) };
}
