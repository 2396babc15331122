// Keeps the disruption budgets that a workload asks for, around whatever its own planner does.
import { pods } from '../../api/core-kinds.ts';
import { resourceNameOf } from '../../api/kind.ts';
import { annotationOf, type Draft, isTerminating, type KubeObject } from '../../api/objects.ts';
import { type Action, keep, remove } from '../../plan/actions.ts';
import { type Cause, invalid } from '../../plan/cause.ts';
import { type Access, CHILD_VERBS, type Controller, type Plan, warningEvent } from '../../plan/controller.ts';
import { subjectOf } from '../../plan/refusals.ts';
import { patched } from '../../plan/resolve.ts';
import type { Refusal, Seen } from '../../plan/seen.ts';
import { isLive, nodeDeadSince } from '../pods/state.ts';
import { type Budget, budgets, noEvictions, servingBudget, whileReady } from './budgets.ts';
import { isMarked, mark, protectionLabels, unmark } from './marks.ts';
import type { DrainRules, Replicas } from './rules.ts';
import { DO_NOT_EVICT, drainProblems, MIN_AVAILABLE, minAvailableOf } from './settings.ts';

type AnyPlan = Plan<KubeObject, unknown>;

interface Protection {
  /** A warning is given when its budget is created. */
  wanted: { draft: Draft<Budget>; warning?: string }[];
  podChanges: Action[];
}

interface Pass {
  controller: Controller;
  rules: DrainRules;
  seen: Seen;
  plan: AnyPlan;
  /** Whether it has a budget already. */
  isProtected: boolean;
}

const NONE: Protection = { wanted: [], podChanges: [] };
const OWNS = ['spec.selector', 'spec.minAvailable', 'spec.maxUnavailable', 'spec.unhealthyPodEvictionPolicy'];
const KEPT = { owns: OWNS, events: { done: 'CreatedDisruptionBudget' } };
const DELETED = { events: { done: 'DeletedDisruptionBudget' } };

/** The resource as it will be once the plan's commit and status are saved. */
function asPlanned(resource: KubeObject, { commit, status }: AnyPlan): KubeObject {
  const committed = patched(resource, { metadata: { annotations: commit?.annotations ?? {} } });
  return { ...committed, ...(status !== undefined && { status }) };
}

function protectJob(job: KubeObject, { controller, rules, seen, isProtected }: Pass): Protection {
  const value = annotationOf(job, DO_NOT_EVICT) ?? 'false';
  // A mistyped value changes nothing, and the protection still ends with the job.
  const asks = value === 'true' ? !rules.whyUnprotectable?.(job) : value !== 'false' && isProtected;
  if (!asks && !isProtected) return NONE;
  const { outcome, wantedPods = 0 } = controller.summarize?.(job) ?? {};
  const live = (rules.jobPods?.(job, seen) ?? []).filter(isLive);
  // The work on a dead node is lost already, and its repair begins with a drain.
  const kept = new Set(asks && !outcome ? live.filter((pod) => !nodeDeadSince(pod)) : []);
  const podChanges = live.flatMap((pod) =>
    kept.has(pod) ? mark(pod, job) : isMarked(pod, job) ? unmark(pod, job) : [],
  );
  if (kept.size === 0) return { wanted: [], podChanges };
  // Counting the pods that are still to come saves a write for each.
  const count = Math.max(live.length, wantedPods);
  const name = `${job.metadata.name}-${controller.name}`;
  return { wanted: [{ draft: noEvictions(name, protectionLabels(job), count) }], podChanges };
}

/** A lazy step can be read only once, and none that deletes pods for a rollout is lazy. */
function podsDeletedBy({ steps = [] }: AnyPlan): Set<string> {
  const actions = steps.flatMap((step) => (Array.isArray(step) ? (step as Action[]) : []));
  return new Set(actions.flatMap((action) => (action.type === 'delete' ? action.target.metadata.uid : [])));
}

function* budgetsFor(service: KubeObject, set: Replicas, leaving: ReadonlySet<string>) {
  const field = `metadata.annotations.${MIN_AVAILABLE}`;
  const { essential, wanted, noun } = set;
  if (essential && minAvailableOf(service, Math.max(wanted, 1)) > 0) {
    const warning = `${field}: a drain cannot evict ${essential.what}`;
    yield { draft: whileReady(noEvictions(essential.name, essential.labels, 1)), warning };
  }
  const least = minAvailableOf(service, wanted);
  if (least === 0) return;
  const warning = `${field}: leaves no ${noun} of ${wanted} to spare, so a drain can evict none`;
  yield { draft: servingBudget(set, least, leaving), warning: least === wanted ? warning : undefined };
}

function protectService(service: KubeObject, { rules, seen, plan }: Pass): Protection {
  if (annotationOf(service, MIN_AVAILABLE) === undefined) return NONE;
  const leaving = podsDeletedBy(plan);
  const sets = rules.serving?.(service, seen) ?? [];
  return { wanted: sets.flatMap((set) => [...budgetsFor(service, set, leaving)]), podChanges: [] };
}

/**
 * Budgets go first, so that one is tightened before a rollout deletes a pod. Whatever is refused goes last, so that
 * the workload does not wait for it.
 */
function withSteps(plan: AnyPlan, first: Action[], last: Action[][], refusals: readonly Refusal[]): AnyPlan {
  const isRefused = refusals.some(({ action }) => subjectOf(action).kind === budgets.kind);
  const own = plan.steps ?? [];
  const isNeeded = (step: Action[]) => step.length > 0;
  const steps = isRefused
    ? [...own, ...[...last, first].filter(isNeeded)]
    : [...[first].filter(isNeeded), ...own, ...last.filter(isNeeded)];
  return { ...plan, steps };
}

function planProtection(resource: KubeObject, existing: readonly Budget[], pass: Pass): AnyPlan {
  const { rules, seen, plan } = pass;
  const { wanted, podChanges } = (rules.jobPods ? protectJob : protectService)(
    asPlanned(resource, plan),
    pass,
  );
  if (wanted.length + podChanges.length + existing.length === 0) return plan;
  const live = new Map(existing.map((budget) => [budget.metadata.name, budget]));
  const names = new Set(wanted.map(({ draft }) => draft.metadata.name));
  const keeps = wanted.flatMap(({ draft }) => {
    const budget = live.get(draft.metadata.name ?? '');
    return budget && isTerminating(budget) ? [] : keep(budgets, draft, KEPT);
  });
  const removals = existing.filter(({ metadata }) => !names.has(metadata.name));
  const warnings = wanted.flatMap(({ draft, warning }) =>
    warning && !live.has(draft.metadata.name ?? '') ? warningEvent('BlocksDrains', warning) : [],
  );
  // The budget goes after the marks, since it is what shows that there may be any.
  const last = [podChanges, removals.map((budget) => remove(budgets, budget, DELETED))];
  return { ...withSteps(plan, keeps, last, seen.refusals), events: [...(plan.events ?? []), ...warnings] };
}

function withProblems(cause: Cause | undefined, problems: NonNullable<Cause['problems']>): Cause {
  return cause?.problems?.length
    ? invalid(cause.reason, [...cause.problems, ...problems])
    : invalid('InvalidAnnotation', problems);
}

/** The controller, also keeping budgets if one of `all` is for its kind. A bad annotation does not stop the workload. */
export function withDrainProtection(controller: Controller, all: readonly DrainRules[] = []): Controller {
  const rules = all.find(({ kind }) => resourceNameOf(kind) === resourceNameOf(controller.kind));
  if (!rules) return controller;
  const hasBudgets = rules.jobPods !== undefined || rules.serving !== undefined;
  const uses: Access[] = [
    ...(hasBudgets ? [{ kind: budgets, watch: 'ours' as const, verbs: CHILD_VERBS }] : []),
    ...(rules.jobPods ? [{ kind: pods, verbs: ['patch' as const] }] : []),
  ];
  return {
    ...controller,
    uses: [...controller.uses, ...uses],
    plan(resource, seen, notes) {
      const plan = controller.plan(resource, seen, notes);
      if (isTerminating(resource)) return plan;
      const problems = drainProblems(resource, rules);
      const reported = problems.length > 0 ? { ...plan, cause: withProblems(plan.cause, problems) } : plan;
      // A service keeps the budgets that it has until its value is corrected.
      const isOff = annotationOf(resource, MIN_AVAILABLE) === undefined;
      if (!hasBudgets || (rules.serving && problems.length > 0 && !isOff)) return reported;
      const existing = seen.list(budgets, { owner: resource.metadata.uid });
      const isProtected = existing.length > 0;
      if (!isProtected && isOff && annotationOf(resource, DO_NOT_EVICT) === undefined) return reported;
      return planProtection(resource, existing, { controller, rules, seen, plan: reported, isProtected });
    },
  };
}
