// From what the user typed to a workload in the cluster.
import type { ResourceDefinition } from '../../api/crd.ts';
import { resourceNameOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import { pathOf } from '../../kube/client.ts';
import { UserError } from '../../lib/user-error.ts';
import { titleOf } from '../planners.ts';
import { suggestion } from '../spelling.ts';
import type { World } from './world.ts';

export interface Target {
  definitions: readonly ResourceDefinition[];
  name?: string;
}

function namesOf({ kind, shortNames = [] }: ResourceDefinition): string[] {
  const names = [kind.kind.toLowerCase(), kind.plural, ...shortNames];
  return names.flatMap((name) => [name, `${name}.${kind.group}`, `${name}.${kind.version}.${kind.group}`]);
}

/** Reads `KIND/NAME`, `KIND NAME`, `KIND`, a name of any kind, or nothing. */
export function parseTarget(words: readonly string[], all: readonly ResourceDefinition[]): Target {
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

/** Only the kinds that the cluster has. Refuses one with none, where any answer would be "not found". */
export async function installedOf(world: World, { definitions, name }: Target): Promise<Target> {
  const served = await Promise.all(definitions.map(({ kind }) => world.served(kind)));
  if (served.some(Boolean)) return { name, definitions: definitions.filter((_, index) => served[index]) };
  const [only] = definitions.length === 1 ? definitions : [];
  const what = only ? `no CRD ${resourceNameOf(only.kind)}` : "none of Muster's CRDs";
  throw new UserError(
    `the cluster has ${what}; install with: muster crds | kubectl apply --server-side -f -`,
  );
}

async function named(
  world: World,
  { definitions, name = '' }: Target,
  namespace: string | undefined,
): Promise<KubeObject[]> {
  const lists = definitions.map(async ({ kind }) => {
    if (definitions.length > 1 || !namespace) {
      const fieldSelector = `metadata.name=${name.replaceAll(/[\\,=]/g, String.raw`\$&`)}`;
      return world.listIfAllowed(kind, { namespace, fieldSelector });
    }
    const path = pathOf((await world.served(kind)) ?? kind, { namespace, name });
    return (await world.client.find<KubeObject>({ path })) ?? [];
  });
  return (await Promise.all(lists)).flat();
}

async function whereElse(world: World, target: Target, namespace: string | undefined): Promise<string> {
  const unread = [...world.gaps].map((gap) => `; ${gap}`).join('');
  const [elsewhere] = namespace ? await named(world, target, undefined) : [];
  if (elsewhere)
    return `; there is one in ${elsewhere.metadata.namespace}: add -n ${elsewhere.metadata.namespace}`;
  const lists = await Promise.all(
    target.definitions.map(({ kind }) => world.listIfAllowed(kind, { namespace })),
  );
  return suggestion(
    target.name ?? '',
    lists.flat().map(({ metadata }) => metadata.name),
    unread,
  );
}

/** Without a namespace, it looks in all. */
export async function findWorkload(
  world: World,
  target: Target,
  namespace: string | undefined,
): Promise<KubeObject> {
  await installedOf(world, target);
  const found = await named(world, target, namespace);
  const [first] = found;
  if (first && found.length === 1) return first;
  if (first) {
    const choices = found.map((each) => titleOf(each) + (namespace ? '' : ` -n ${each.metadata.namespace}`));
    throw new UserError(`"${target.name}" could be ${choices.join(' or ')}; say which`);
  }
  const kind = target.definitions.length === 1 ? target.definitions[0]?.kind : undefined;
  const where = namespace && !kind?.clusterScoped ? ` in namespace ${namespace}` : '';
  const hint = await whereElse(world, target, namespace);
  throw new UserError(`there is no ${kind?.kind ?? 'workload'} "${target.name}"${where}${hint}`);
}
