// `muster run --dry-run`: the planners run on a copy of the cluster, with the pods' real answers.
import type { KubeObject } from '../../api/objects.ts';
import type { Controller } from '../../plan/controller.ts';
import { causeOfError } from '../../plan/decide.ts';
import type { Write } from '../../simulate/applier.ts';
import { Simulation } from '../../simulate/simulation.ts';
import { summaryOf } from '../live/reported-status.ts';
import type { Snapshot } from '../live/snapshot.ts';
import { OwnerGraph } from '../owner-graph.ts';
import { isWorkload } from '../planners.ts';
import { counted, type Paint, paragraphs } from '../terminal/text.ts';

interface DryRunResult {
  workload: KubeObject;
  /** Such as `update 3 Pods`. */
  changes: string[];
  /** Why it is unsupported, or would not simply go on as it is. */
  concerns: string[];
}

const VERBS: Record<string, string> = {
  status: 'update the status of',
  commit: 'update',
  call: 'send a request to',
};
const RUNS_WORK = new Set(['Pod', 'Job']);

function simulate(
  snapshot: Snapshot,
  now: number,
  warn: (resource: KubeObject, message: string) => void,
): Simulation {
  const withWarnings = (controller: Controller): Controller => ({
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
    ...snapshot.planners,
    controllers: snapshot.planners.controllers.map(withWarnings),
    now,
    starts: () => false,
    serves: (kind, field) => snapshot.serves(kind, field),
    missed(kind, name, namespace) {
      if (kind.kind !== 'Pod') snapshot.lookUp(kind, name, namespace);
    },
    reply(request) {
      // A call is not sent, so what the pod would say after it is unknown.
      const { uid } = request.endpoint.pod.metadata;
      if ('purpose' in request) called.add(uid);
      return 'purpose' in request || called.has(uid) ? undefined : snapshot.reply(request);
    },
  });
  for (const object of snapshot.store.all()) simulation.store.create(object);
  simulation.settle();
  return simulation;
}

function describeWrites(writes: readonly Write[]): string[] {
  const groups = new Map<string, Set<string>>();
  for (const { verb, object } of writes) {
    const key = `${VERBS[verb] ?? verb}\n${object.kind}`;
    groups.set(key, (groups.get(key) ?? new Set<string>()).add(object.metadata.name));
  }
  return [...groups].map(([key, names]) => {
    const [action, kind = ''] = key.split('\n');
    return `${action} ${names.size === 1 ? `${kind} ${[...names].join()}` : counted(names.size, kind)}`;
  });
}

/** One entry for each workload that no other workload owns. `snapshot` must hold all that the controllers watch. */
export function dryRunAll(snapshot: Snapshot, now: number): Promise<DryRunResult[]> {
  const { planners } = snapshot;
  const isDisruptive = ({ verb, object }: Write) =>
    verb === 'delete' ||
    verb === 'evict' ||
    (verb === 'create' && (RUNS_WORK.has(object.kind) || isWorkload(planners, object)));

  return snapshot.resolve(() => {
    const warnings = new Map<string, Set<string>>();
    const simulation = simulate(snapshot, now, ({ metadata: { uid } }, message) =>
      warnings.set(uid, (warnings.get(uid) ?? new Set<string>()).add(message)),
    );
    const { writes, store } = simulation;
    const graph = new OwnerGraph([...snapshot.store.all(), ...writes.map(({ object }) => object)]);
    const roots = snapshot.store.all().filter((each) => isWorkload(planners, each) && !graph.ownerOf(each));

    return roots.map((workload) => {
      const tree = [workload, ...graph.descendantsOf(workload)];
      const uids = new Set(tree.map(({ metadata }) => metadata.uid));
      const own = writes.filter(({ object }) => uids.has(object.metadata.uid));
      // A pod that is stuck now is stuck under the old operator too.
      const causes = tree
        .map((each) => simulation.causeOf(each))
        .filter((cause) => cause?.stuck && cause.about?.kind !== 'Pod');
      const after = summaryOf(store.find(workload) ?? workload, planners);
      const wouldFail = after.outcome === 'failed' && !summaryOf(workload, planners).outcome;
      const concerns = [
        ...causes.map((cause) => `${cause?.reason}: ${cause?.message}`),
        ...[...uids].flatMap((uid) => [...(warnings.get(uid) ?? [])]),
        ...describeWrites(own.filter(isDisruptive)).map((change) => `Muster would ${change}`),
        ...(wouldFail ? [`Muster would mark it ${after.state}`] : []),
      ];
      return { workload, changes: describeWrites(own), concerns: [...new Set(concerns)] };
    });
  });
}

export function dryRunLines(
  all: readonly DryRunResult[],
  warnings: readonly string[],
  paint: Paint,
): string[] {
  const title = ({ workload: { kind, metadata } }: DryRunResult) =>
    paint('bold', `${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`);
  const troubled = all.filter(({ concerns }) => concerns.length > 0);
  const verdict = troubled.length > 0 ? `${troubled.length} would not` : 'all would';
  return paragraphs(
    all.map((each) => `${title(each)}: ${paint(undefined, each.changes.join('; ') || 'no change')}`),
    warnings.map((warning) => `${paint('yellow', 'Warning:')} ${paint(undefined, warning)}`),
    troubled.flatMap((each) => [title(each), ...each.concerns.map((text) => `  ${paint('red', text)}`)]),
    [`Nothing was written. Of ${counted(all.length, 'workload')}, ${verdict} go on as before.`],
  );
}
