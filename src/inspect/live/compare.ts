import { isOfKind, resourceNameOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';
import { Claims } from '../claims.ts';
import { controllerFor, titleOf } from '../planners.ts';
import { type ApplyOptions, dryRun } from './edit.ts';
import { forecast } from './forecast.ts';
import { type Impact, impactOf } from './impact.ts';
import { claimSources } from './sources.ts';
import type { World } from './world.ts';

export interface CompareOptions extends ApplyOptions {
  maxPods: number;
  now: number;
  /** The objects of other kinds that are applied with it. */
  around?: readonly Manifest[];
}

/** What applying a manifest would do. Throws if the API server would refuse it. */
export async function compare(manifest: Manifest, world: World, options: CompareOptions): Promise<Impact> {
  const { planners, client } = world;
  const definition = planners.definitions.find(({ kind }) => isOfKind(kind, manifest));
  const version = manifest.apiVersion.split('/').at(-1) ?? '';
  const kind = definition && (await world.served({ ...definition.kind, version, fallbackVersions: [] }));
  if (!kind) {
    const crd = definition ? resourceNameOf(definition.kind) : manifest.kind;
    throw new UserError(
      `the cluster does not serve ${crd} at ${version}; install with: muster crds | kubectl apply --server-side -f -`,
    );
  }

  const live = await client.get(kind, {
    name: manifest.metadata.name ?? '',
    namespace: manifest.metadata.namespace,
  });
  const edit = await dryRun(manifest, live, kind, world, options);
  if (edit.refusal !== undefined)
    throw new UserError(`the API server would refuse ${titleOf(manifest)}: ${edit.refusal}`);
  const { stored } = edit;
  const controller = controllerFor(planners, stored as KubeObject);
  if (controller) await world.loadAround(controller, manifest.metadata.namespace, live);

  const play = (workload: Manifest) =>
    forecast(world.store.all(), workload, planners, {
      maxPods: options.maxPods,
      now: options.now,
      serves: (wanted, field) => world.serves(wanted, field),
      // A new pod's name is not worth a request each. An evicted pod's owner is left out, so that no plan waits
      // for a replacement that nothing here would make.
      missed(wanted, name, namespace) {
        if (!['Pod', 'ReplicaSet', 'StatefulSet'].includes(wanted.kind))
          world.lookUp(wanted, name, namespace);
      },
    });
  const forecasts = await world.resolve(() => ({ edited: play(stored), baseline: live && play(live) }));
  const lists = await Promise.all(
    claimSources(manifest.metadata.namespace).map((each) => world.listOrNote(each)),
  );
  const claims = new Claims([...lists.flatMap((list) => list ?? []), ...(options.around ?? [])]);
  const impact = impactOf({ manifest, stored, live }, forecasts, planners, claims);
  if (edit.isGuessed)
    impact.notes.push("No dry run was possible, so the API server's own rules and webhooks are left out.");
  if (world.gaps.size > 0) impact.notes.push(`Something may be missing here: ${[...world.gaps].join('; ')}.`);
  return impact;
}
