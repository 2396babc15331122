// What recovery does for every kind that has pods: it avoids nodes that failed, and removes pods that are stuck on them.
import { configMaps, jobs, pods } from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import { annotationOf, isTerminating, type KubeObject, type Pod } from '../../api/objects.ts';
import { earliest } from '../../lib/time.ts';
import { type Controller, type Plan, warningEvent } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import { isAvailable } from '../pods/state.ts';
import { invalidIfAny, problemsOf } from '../validation.ts';
import { failureOf } from './failures.ts';
import { attemptsOf, HISTORY } from './history.ts';
import { avoidedNodes, avoiding } from './nodes.ts';
import { forcedDeletions } from './restart.ts';
import { checkRecovery, FORCE_DELETE_AFTER, JOB_SETTINGS, type RecoverySettings } from './settings.ts';

export function withBadNodes(controller: Controller, { avoidNodesFor }: RecoverySettings): Controller {
  const watches = (kind: Kind) => controller.uses.some((access) => access.kind === kind && access.watch);
  if (!watches(pods)) return controller;
  const watchesJobs = watches(jobs);

  /** Jobs check these annotations with the rest of their spec. Other kinds run on, and say what has no effect. */
  function report(resource: KubeObject, { cause, events = [] }: Plan<KubeObject, unknown>) {
    if (!resource.metadata.annotations || controller.stateAnnotations?.includes(HISTORY.key)) return {};
    const problems = problemsOf((v) => checkRecovery(v, resource, [FORCE_DELETE_AFTER]));
    const ignored = JOB_SETTINGS.filter((key) => annotationOf(resource, key) !== undefined).map((key) =>
      warningEvent(
        'FieldIgnored',
        `the annotation ${key} is for jobs, and has no effect on a ${resource.kind}`,
      ),
    );
    return {
      cause: cause?.problems ? cause : (invalidIfAny('InvalidAnnotation', problems) ?? cause),
      events: [...events, ...ignored],
    };
  }

  function ailingPods(resource: KubeObject, seen: Seen): Pod[] {
    const ownJobs = watchesJobs ? seen.list(jobs, { owner: resource.metadata.uid }) : [];
    return [resource, ...ownJobs].flatMap(({ metadata }) =>
      seen.list(pods, { owner: metadata.uid }).filter((pod) => pod.spec.nodeName && !isAvailable(pod)),
    );
  }

  return {
    ...controller,
    uses: [...controller.uses, { kind: configMaps, watch: 'ours', verbs: ['create', 'patch'] }],
    plan(resource, seen, notes) {
      const plan = controller.plan(resource, seen, notes);
      const ailing = ailingPods(resource, seen);
      const forced = forcedDeletions(resource, ailing, seen.now);
      const verdicts = [
        ...ailing.flatMap((pod) => failureOf(pod) ?? []),
        ...attemptsOf(resource).flatMap(({ verdict }) => verdict ?? []),
      ];
      const avoids = avoidNodesFor > 0 && !isTerminating(resource) && (plan.steps ?? verdicts[0]);
      const { nodes = [], actions = [] } = avoids ? avoidedNodes(verdicts, avoidNodesFor, seen) : {};
      const reported = { ...plan, ...report(resource, plan), wakeAt: earliest(plan.wakeAt, forced.wakeAt) };
      if (nodes.length + forced.actions.length === 0) return reported;
      const own = (plan.steps ?? []).map((step) => ({ [Symbol.iterator]: () => avoiding(nodes, step) }));
      // The list goes last, so that a refusal to store it holds up nothing.
      return { ...reported, steps: [forced.actions, ...own, actions] };
    },
  };
}
