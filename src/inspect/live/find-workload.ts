// Finds the workload that the user named.
import type { ResourceDefinition } from '../../api/crd.ts';
import { resourceNameOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import { pathOf, type Selection } from '../../kube/client.ts';
import { UserError } from '../../lib/user-error.ts';
import { titleOf, workloadDefinitions } from '../planners.ts';
import { suggestion } from '../spelling.ts';
import type { Snapshot } from './snapshot.ts';

export const INSTALL_CRDS = 'install with: muster crds | kubectl apply --server-side -f -';

export interface WorkloadQuery {
  definitions: readonly ResourceDefinition[];
  name?: string;
}

function namesOf({ kind, shortNames = [] }: ResourceDefinition): string[] {
  const names = [kind.kind.toLowerCase(), kind.plural, ...shortNames];
  return names.flatMap((name) => [name, `${name}.${kind.group}`, `${name}.${kind.version}.${kind.group}`]);
}

/** Reads `KIND/NAME`, `KIND NAME`, `KIND`, a name of any kind, or nothing. */
export function parseWorkloadQuery(
  words: readonly string[],
  all: readonly ResourceDefinition[],
): WorkloadQuery {
  const [first, name, ...extra] = words.flatMap((word) => word.split('/'));
  if (extra.length > 0 || first === '' || name === '')
    throw new UserError(`"${words.join(' ')}" is not one workload; write KIND/NAME`);
  if (first === undefined) return { definitions: all };
  const definitions = all.filter((definition) => namesOf(definition).includes(first.toLowerCase()));
  if (definitions.length > 0) return { definitions, name };
  if (name === undefined) return { definitions: all, name: first };
  const kinds = [...new Set(all.map(({ kind }) => kind.kind.toLowerCase()))];
  throw new UserError(
    `there is no kind "${first}"${suggestion(first, kinds, `; choose from ${kinds.join(', ')}`)}`,
  );
}

/** Narrows a query to the kinds that the cluster has. Throws if it has none, since "not found" would mislead. */
export async function onlyInstalled(snapshot: Snapshot, { definitions, name }: WorkloadQuery) {
  const served = await Promise.all(definitions.map(({ kind }) => snapshot.served(kind)));
  if (served.some(Boolean)) return { name, definitions: definitions.filter((_, index) => served[index]) };
  const [only] = definitions.length === 1 ? definitions : [];
  const what = only ? `no CRD ${resourceNameOf(only.kind)}` : "none of Muster's CRDs";
  throw new UserError(`the cluster has ${what}; ${INSTALL_CRDS}`);
}

/** Without a namespace, it looks in all. */
export async function findWorkload(snapshot: Snapshot, query: WorkloadQuery, namespace?: string) {
  const { definitions, name = '' } = query;
  const list = async (selection: Selection) =>
    (await Promise.all(definitions.map(({ kind }) => snapshot.listIfAllowed(kind, selection)))).flat();
  const fieldSelector = `metadata.name=${name.replaceAll(/[\\,=]/g, String.raw`\$&`)}`;
  const kind = definitions.length === 1 ? definitions[0]?.kind : undefined;

  async function find(): Promise<KubeObject[]> {
    if (!kind || !namespace) return list({ namespace, fieldSelector });
    const path = pathOf((await snapshot.served(kind)) ?? kind, { namespace, name });
    return [(await snapshot.client.find<KubeObject>({ path })) ?? []].flat();
  }

  async function hint(): Promise<string> {
    const gaps = [...snapshot.gaps].map((gap) => `; ${gap}`).join('');
    const [other] = namespace ? await list({ fieldSelector }) : [];
    if (other) return `; there is one in ${other.metadata.namespace}: add -n ${other.metadata.namespace}`;
    const names = (await list({ namespace })).map(({ metadata }) => metadata.name);
    return suggestion(name, names, gaps);
  }

  await onlyInstalled(snapshot, query);
  const found = await find();
  const [first] = found;
  if (first && found.length === 1) return first;
  if (first) {
    const choices = found.map((each) => titleOf(each) + (namespace ? '' : ` -n ${each.metadata.namespace}`));
    throw new UserError(`"${name}" could be ${choices.join(' or ')}; say which`);
  }
  const where = namespace && !kind?.clusterScoped ? ` in namespace ${namespace}` : '';
  throw new UserError(`there is no ${kind?.kind ?? 'workload'} "${name}"${where}${await hint()}`);
}

/** The one workload that the words of a command line name. */
export function findNamed(words: readonly string[], snapshot: Snapshot, namespace: string | undefined) {
  const query = parseWorkloadQuery(words, workloadDefinitions(snapshot.planners));
  if (!query.name)
    throw new UserError(`say which, as in ${words[0]}/NAME; muster status ${words[0]} lists them`);
  return findWorkload(snapshot, query, namespace);
}
