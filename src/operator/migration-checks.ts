// What can go wrong around a takeover, apart from the workloads themselves.
import { customResourceDefinitions, leases } from '../api/core-kinds.ts';
import { isOfKind, type Kind, resourceNameOf } from '../api/kind.ts';
import { annotationOf, type KubeObject } from '../api/objects.ts';
import type { Snapshot } from '../inspect/live/snapshot.ts';
import { predecessorLeases } from './election.ts';
import type { Chosen } from './families.ts';
import { gpuPoolWarnings } from './gpu-pool-checks.ts';

interface Webhook {
  name: string;
  failurePolicy?: string;
  clientConfig: { service?: { namespace: string; name: string } };
  rules?: { apiGroups?: string[]; resources?: string[] }[];
}

const WEBHOOK_KINDS = ['Validating', 'Mutating'].map((sort): Kind<KubeObject & { webhooks?: Webhook[] }> => ({
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  kind: `${sort}WebhookConfiguration`,
  plural: `${sort.toLowerCase()}webhookconfigurations`,
  clusterScoped: true,
}));

const kindsOf = ({ families }: Chosen) =>
  families.flatMap(({ definitions }) => definitions.map(({ kind }) => kind));

function installerOf(crd: KubeObject): string {
  const release = annotationOf(crd, 'meta.helm.sh/release-name');
  if (release && annotationOf(crd, 'helm.sh/resource-policy') !== 'keep')
    return `uninstalling the Helm release ${release}`;
  const application = annotationOf(crd, 'argocd.argoproj.io/tracking-id')?.split(':')[0];
  if (application && !annotationOf(crd, 'argocd.argoproj.io/sync-options')?.includes('Delete=false'))
    return `deleting the Argo CD application ${application}`;
  return "`kubectl delete` on the old operator's manifests";
}

async function crdWarnings(snapshot: Snapshot, chosen: Chosen): Promise<string[]> {
  const byInstaller = new Map<string, string[]>();
  for (const name of kindsOf(chosen).map(resourceNameOf)) {
    const [crd] = await snapshot.listIfAllowed(customResourceDefinitions, {
      fieldSelector: `metadata.name=${name}`,
    });
    if (crd) byInstaller.set(installerOf(crd), [...(byInstaller.get(installerOf(crd)) ?? []), name]);
  }
  return [...byInstaller].map(
    ([installer, names]) =>
      `${installer} can delete ${names.join(', ')}, and with a CRD goes every workload of its kind. Remove the old operator's Deployment, never its CRDs.`,
  );
}

async function webhookWarnings(snapshot: Snapshot, chosen: Chosen): Promise<string[]> {
  const guards = ({ failurePolicy, rules = [] }: Webhook) =>
    failurePolicy !== 'Ignore' &&
    rules.some(({ apiGroups = [], resources = [] }) =>
      kindsOf(chosen).some(
        ({ group, plural }) =>
          apiGroups.includes(group) && (resources.includes(plural) || resources.includes('*')),
      ),
    );
  const found: string[] = [];
  for (const kind of WEBHOOK_KINDS) {
    for (const configuration of await snapshot.listIfAllowed(kind, {})) {
      const webhook = isOfKind(kind, configuration) && configuration.webhooks?.find(guards);
      if (!webhook) continue;
      const { service } = webhook.clientConfig;
      const server = service ? `Service ${service.namespace}/${service.name}` : 'its server';
      found.push(
        `${kind.kind} ${configuration.metadata.name} refuses every edit once ${server} is gone. If that is the old operator's, remove the webhook ${webhook.name} first.`,
      );
    }
  }
  return found;
}

async function predecessorWarnings(snapshot: Snapshot, { flags, families }: Chosen): Promise<string[]> {
  const names = families.map(({ name }) => name);
  const found: string[] = [];
  for (const { operator, flag, lease } of predecessorLeases(flags, names, snapshot.client.namespace)) {
    for (const held of await snapshot.listIfAllowed(leases, {
      fieldSelector: `metadata.name=${lease.name}`,
    })) {
      const { namespace } = held.metadata;
      if (namespace === lease.namespace || !isOfKind(leases, held) || !held.spec?.holderIdentity) continue;
      found.push(
        `${operator}'s Lease is in ${namespace}, but Muster would take the one in ${lease.namespace}, and run beside it. Set ${flag}=${namespace}.`,
      );
    }
  }
  for (const { name, toStop } of families.flatMap(({ predecessors }) => predecessors)) {
    if (toStop) found.push(`Muster does not wait for ${name}. If you have it, first ${toStop}.`);
  }
  return found;
}

export async function migrationWarnings(snapshot: Snapshot, chosen: Chosen): Promise<string[]> {
  const lists = await Promise.all(
    [predecessorWarnings, webhookWarnings, crdWarnings, gpuPoolWarnings].map((find) =>
      find(snapshot, chosen),
    ),
  );
  return lists.flat();
}
