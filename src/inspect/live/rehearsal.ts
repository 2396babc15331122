// What Muster would do on starting now: its planners, run on a copy of the cluster with the pods' real answers.
import type { KubeObject } from '../../api/objects.ts';
import type { Controller } from '../../plan/controller.ts';
import { causeOfError } from '../../plan/decide.ts';
import type { Write } from '../../simulate/applier.ts';
import { Simulation } from '../../simulate/simulation.ts';
import { Lineage } from '../lineage.ts';
import { isWorkload } from '../planners.ts';
import { counted } from '../print/text.ts';
import { summaryOf } from './standing.ts';
import type { World } from './world.ts';

export interface Rehearsed {
  workload: KubeObject;
  /** Such as `update 3 Pods`. */
  changes: string[];
  /** Why it is unsupported, or would not simply go on as it is. */
  concerns: string[];
}

const RUNS_WORK = new Set(['Pod', 'Job']);

function play(world: World, now: number, warn: (resource: KubeObject, message: string) => void): Simulation {
  const overheard = (controller: Controller): Controller => ({
    ...controller,
    plan(resource, seen, notes) {
      try {
        const plan = controller.plan(resource, seen, notes);
        for (const { type, message } of plan.events ?? []) if (type === 'Warning') warn(resource, message);
        return plan;
      } catch (error) {
        return { cause: causeOfError(error) };
      }
    },
  });
  const called = new Set<string>();
  const simulation = new Simulation({
    ...world.planners,
    controllers: world.planners.controllers.map(overheard),
    now,
    starts: () => false,
    serves: (kind, field) => world.serves(kind, field),
    missed(kind, name, namespace) {
      if (kind.kind !== 'Pod') world.lookUp(kind, name, namespace);
    },
    reply(request) {
      // A call is not sent, so what the pod would say after it is unknown.
      const { uid } = request.endpoint.pod.metadata;
      if ('purpose' in request) called.add(uid);
      return 'purpose' in request || called.has(uid) ? undefined : world.reply(request);
    },
  });
  for (const object of world.store.all()) simulation.store.create(object);
  simulation.settle();
  return simulation;
}

function inWords(writes: readonly Write[]): string[] {
  const groups = new Map<string, Set<string>>();
  for (const { verb, object } of writes) {
    const action =
      { status: 'update the status of', commit: 'update', call: 'send a request to' }[verb as string] ?? verb;
    const key = `${action}\n${object.kind}`;
    groups.set(key, (groups.get(key) ?? new Set<string>()).add(object.metadata.name));
  }
  return [...groups].map(([key, names]) => {
    const [action, kind = ''] = key.split('\n');
    return `${action} ${names.size === 1 ? `${kind} ${[...names].join()}` : counted(names.size, kind)}`;
  });
}

/** One entry for each workload that no other workload owns. `world` must hold all that the controllers watch. */
export function rehearse(world: World, now: number): Promise<Rehearsed[]> {
  const { planners } = world;
  const isDisruptive = ({ verb, object }: Write) =>
    verb === 'delete' ||
    verb === 'evict' ||
    (verb === 'create' && (RUNS_WORK.has(object.kind) || isWorkload(planners, object)));

  return world.resolve(() => {
    const warnings = new Map<string, Set<string>>();
    const simulation = play(world, now, ({ metadata: { uid } }, message) =>
      warnings.set(uid, (warnings.get(uid) ?? new Set<string>()).add(message)),
    );
    const { writes, store } = simulation;
    const lineage = new Lineage([...world.store.all(), ...writes.map(({ object }) => object)]);
    const roots = world.store.all().filter((each) => isWorkload(planners, each) && !lineage.ownerOf(each));

    return roots.map((workload) => {
      const family = [workload, ...lineage.descendantsOf(workload)];
      const uids = new Set(family.map(({ metadata }) => metadata.uid));
      const own = writes.filter(({ object }) => uids.has(object.metadata.uid));
      // A pod that is stuck now is no less so under the old operator.
      const causes = family
        .map((each) => simulation.causeOf(each))
        .filter((cause) => cause?.stuck && cause.about?.kind !== 'Pod');
      const [before, after] = [workload, store.find(workload) ?? workload].map((each) =>
        summaryOf(each, planners),
      );
      const concerns = [
        ...causes.map((cause) => `${cause?.reason}: ${cause?.message}`),
        ...[...uids].flatMap((uid) => [...(warnings.get(uid) ?? [])]),
        ...inWords(own.filter(isDisruptive)).map((change) => `Muster would ${change}`),
        ...(after?.outcome === 'failed' && !before?.outcome ? [`Muster would mark it ${after.state}`] : []),
      ];
      return { workload, changes: inWords(own), concerns: [...new Set(concerns)] };
    });
  });
}
