import {
  configMaps,
  jobs,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../api/core-kinds.ts';
import { isTerminating } from '../../api/objects.ts';
import { gangAccess } from '../../common/gang/placement.ts';
import type { Silence } from '../../common/recovery/hang.ts';
import { HISTORY, type History, historyAnnotation, historyOf } from '../../common/recovery/history.ts';
import { withRevisedVerdict } from '../../common/recovery/verdict.ts';
import { TAKEN_OVER_AT } from '../../common/takeover.ts';
import { invalidIfAny } from '../../common/validation.ts';
import { type Cause, waiting } from '../../plan/cause.ts';
import { CHILD_VERBS, type Controller, MULTI_KUEUE, type Plan, warningEvent } from '../../plan/controller.ts';
import { mergePlans } from '../../plan/merge.ts';
import { type MpiJob, mpiJobs, type Version } from './api.ts';
import { ATTEMPT } from './attempt.ts';
import { withAttemptTemplates } from './build/attempt.ts';
import { launcherOf, workerFailures } from './failures.ts';
import type { MpiSettings } from './index.ts';
import { mpiCounters, mpiGauges } from './metrics.ts';
import { LABELS, OPERATOR_NAMES, PINNED_VERSION } from './names.ts';
import { observe, orphans, pinOf, type Validated, versionOf } from './observe.ts';
import { gangWarnings, place } from './plan/gang.ts';
import {
  deletePods,
  planActive,
  planEnded,
  planResuming,
  planSuspended,
  RUNTIMES,
} from './plan/lifecycle.ts';
import { deadlineOf, pastDeadline, podsPastDeadline, recordOutcome } from './plan/outcome.ts';
import { planQueueAgain, planRestart } from './plan/restart.ts';
import { RETRIES, storeState } from './plan/retries.ts';
import { review } from './plan/review.ts';
import { hasCondition, hasEnded, StatusBuilder, summarize, wasSuspended } from './status.ts';
import { planHold } from './takeover.ts';
import { ignoredFields, INVALID_REASONS, validate } from './validate.ts';

export interface Notes {
  /** The generation whose warnings were last given. */
  warnedAt: number | undefined;
  silence?: Silence;
}
export type MpiPlan = Plan<MpiJob, Notes>;

const isNew = ({ job, allPods, configMap }: Validated) =>
  !hasCondition(job.status, 'Created') && allPods.length === 0 && !configMap;

function reportInvalid(version: Version, cause: Cause): MpiPlan {
  // training-operator has an Event of its own for a role without containers.
  const empty = cause.problems?.filter(({ type }) => version === 'v1' && type === 'Required') ?? [];
  const events = empty.map(({ field }) => warningEvent('ErrResourceDoesNotExist', `${field} is empty`));
  return { cause, events };
}

/** What already runs is left as it is until the job is corrected, unless it is suspended or its deadline passes. */
function planInvalid(observed: Validated, cause: Cause): MpiPlan {
  const { job, version, policy, attempt } = observed;
  const reported = reportInvalid(version, cause);
  const status = new StatusBuilder(observed);
  if (isNew(observed) || attempt.record.exit) return reported;
  if (policy.suspend && !hasEnded(job.status))
    return status.addTo(storeState(observed), planSuspended(observed, status), reported);
  const outcome = pastDeadline(observed);
  if (!outcome) return { ...reported, wakeAt: deadlineOf(observed) };
  if (!hasEnded(job.status)) recordOutcome(observed, status, outcome);
  return status.addTo({ steps: [deletePods(observed, podsPastDeadline(observed, status.value))] }, reported);
}

function planAfterEnd(observed: Validated, status: StatusBuilder): MpiPlan {
  const { job, seen } = observed;
  const shown = () => workerFailures(observed, launcherOf(observed)).filter(({ undated }) => !undated);
  const annotations = historyAnnotation(withRevisedVerdict(historyOf(job), shown, seen.now));
  return status.addTo({ commit: { annotations } }, planEnded(observed, status));
}

function planValid(observed: Validated, notes: Notes | undefined): MpiPlan {
  const { job, name, policy, attempt, recovery } = observed;
  const status = new StatusBuilder(observed);
  if (hasEnded(job.status)) return planAfterEnd(observed, status);
  const earlier =
    planHold(observed) ?? planRestart(observed, status, recovery.history) ?? planQueueAgain(observed);
  if (earlier) return earlier;
  if (attempt.undecidedUntil) {
    const cause = waiting('LauncherExited', 'the launcher has exited; checking that it lost no worker');
    return mergePlans(stateOf(observed, recovery.history), { cause, wakeAt: attempt.undecidedUntil });
  }

  const { history, wait, outcome, restarts, silence, events, wakeAt } = review(observed, notes);
  const reviewed = { events, wakeAt, notes: { warnedAt: notes?.warnedAt, silence } };
  if (wait) return mergePlans(stateOf(observed, history), wait, reviewed);
  const restart = restarts && planRestart(observed, status, history);
  if (restart) return mergePlans(restart, reviewed);

  // Once for each version of the spec, and not again when the operator restarts.
  const isEdited = notes?.warnedAt !== undefined && notes.warnedAt !== job.metadata.generation;
  const warns = !status.has('Created') || isEdited;
  status.set('Created', true, 'MPIJobCreated', `MPIJob ${name} is created`);
  if (outcome) {
    recordOutcome(observed, status, outcome);
    const exit = attempt.record.exit && ATTEMPT.write(attempt.record);
    const commit = { annotations: { ...historyAnnotation(history), ...exit } };
    return status.addTo({ commit, events }, planEnded(observed, status));
  }
  const going = planUnderWay(observed, status, stateOf(observed, history), warns);
  // A new job's first state is created with its ConfigMap, so only a deadline's start is worth a write before the pods.
  const savesLater = isNew(observed) && !policy.suspend && policy.activeDeadlineSeconds === undefined;
  return mergePlans(savesLater ? { ...going, commit: undefined } : going, {
    events,
    wakeAt,
    notes: { warnedAt: job.metadata.generation, silence },
  });
}

function stateOf(observed: Validated, history: History): MpiPlan {
  return mergePlans(storeState(observed, history), { commit: { annotations: pinOf(observed) } });
}

function planUnderWay(observed: Validated, status: StatusBuilder, store: MpiPlan, warns: boolean): MpiPlan {
  const { job, version, policy } = observed;
  const runtime = RUNTIMES[version];
  const placed = withAttemptTemplates(place(observed, runtime));
  const cause = invalidIfAny(INVALID_REASONS[version], placed.placement.problems);
  if (cause) return planInvalid(observed, cause);
  const warnings = { events: warns ? [...ignoredFields(observed), ...gangWarnings(placed)] : [] };
  if (policy.suspend) {
    const steps = runtime.whileSuspended?.(placed);
    return status.addTo(store, planSuspended(observed, status), { steps }, warnings);
  }
  const resuming = wasSuspended(job.status) && planResuming(observed);
  if (resuming) return status.addTo({ commit: store.commit }, resuming, warnings);
  return status.addTo(store, planActive(placed, status), warnings);
}

export function mpiJobController(settings: MpiSettings): Controller<MpiJob, Notes> {
  const podWatches = Object.values(OPERATOR_NAMES).map((value) => ({ label: LABELS.operator, value }));
  const watchedKinds = [configMaps, services, serviceAccounts, roles, roleBindings, jobs];
  return {
    name: 'mpijob',
    kind: mpiJobs,
    uses: [
      { kind: mpiJobs, verbs: ['delete'] },
      ...podWatches.map((watch) => ({ kind: pods, watch, verbs: CHILD_VERBS })),
      { kind: pods, subresource: 'log', verbs: ['get'] },
      // Never used, but only one who holds a right may put it in the launcher's Role.
      { kind: pods, subresource: 'exec', verbs: ['create'] },
      ...watchedKinds.map((kind) => ({ kind, watch: 'ours' as const, verbs: CHILD_VERBS })),
      { kind: secrets, verbs: CHILD_VERBS },
      { kind: jobs, subresource: 'status', verbs: ['patch'] },
      ...gangAccess(...Object.values(settings.schedulers)),
    ],
    manages: ({ spec }) => spec?.runPolicy?.managedBy !== MULTI_KUEUE,
    stateAnnotations: [RETRIES.key, ATTEMPT.key, HISTORY.key, PINNED_VERSION, TAKEN_OVER_AT],
    orphans,
    plan(job, seen, notes) {
      if (isTerminating(job)) return {};
      const version = versionOf(job, seen);
      const { desired, cause } = validate(job, version, settings);
      if (!desired) return { notes, ...reportInvalid(version, cause) };
      const observed = { ...desired, ...observe(desired, seen) };
      const plan = cause ? planInvalid(observed, cause) : planValid(observed, notes);
      return { ...plan, notes: plan.notes ?? notes };
    },
    summarize,
    counters: mpiCounters,
    gauges: mpiGauges,
  };
}
