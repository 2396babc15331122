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
import { isTerminating, type Problem } from '../../api/objects.ts';
import { parseSpec } from '../../api/schema.ts';
import { gangAccess } from '../../common/gang/placement.ts';
import { TAKEN_OVER_AT } from '../../common/takeover.ts';
import { invalid, waiting } from '../../plan/cause.ts';
import { type Access, type Controller, type Event, MULTI_KUEUE } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import { attemptOf } from './attempt.ts';
import { blueprintOf } from './blueprint.ts';
import { deadline, overdue, pastDeadline } from './deadline.ts';
import { gangWarnings, placed } from './gang.ts';
import {
  deletions,
  planActive,
  planEnded,
  planStop,
  planSuspended,
  recordEnd,
  stateOf,
} from './lifecycle.ts';
import { membersOf } from './members.ts';
import { mpiCounters, mpiGauges } from './metrics.ts';
import { LABELS, OPERATOR_NAMES } from './names.ts';
import { orphans } from './orphans.ts';
import { type MpiJob, mpiJobs } from './resource.ts';
import type { MpiPlan, Notes, Run, Runtime } from './runtime.ts';
import { mpiJobSpec, type Version } from './schema.ts';
import type { MpiSettings } from './settings.ts';
import { copyState, STATE } from './state.ts';
import { hasEnded, Progress, report, summarize } from './status.ts';
import { kubectlRuntime } from './v1/runtime.ts';
import { sshRuntime } from './v2beta1/runtime.ts';
import { NO_CONTAINER, problemsOf, warningsOf } from './validate.ts';
import { pin, PINNED, versionOf } from './version.ts';

const RUNTIMES: Record<Version, Runtime> = { v1: kubectlRuntime, v2beta1: sshRuntime };

function refusal(version: Version, problems: readonly Problem[]): MpiPlan {
  if (version === 'v2beta1') return { cause: invalid('ValidationError', problems) };
  const events = problems
    .filter(({ message }) => message === NO_CONTAINER)
    .map(({ field }): Event => ({
      type: 'Warning',
      reason: 'ErrResourceDoesNotExist',
      message: `${field} is empty`,
    }));
  return { cause: invalid('MPIJobFailedValidation', problems), events };
}

function saving({ status, events, moved }: Progress, plan: MpiPlan): MpiPlan {
  return {
    ...plan,
    status,
    commit: { ...plan.commit, status: moved },
    events: [...events, ...(plan.events ?? [])],
  };
}

/** What already runs is left as it is until the job is corrected, unless it is suspended or its deadline passes. */
function planInvalid(run: Run, problems: readonly Problem[]): MpiPlan {
  const { job, attempt, seen } = run;
  const runtime = RUNTIMES[job.version];
  const refused = refusal(job.version, problems);
  const progress = new Progress(job.resource.status, seen.now);
  if (!progress.holds('Created') || attempt.record.exit) return refused;
  if (job.policy.suspend && !hasEnded(progress.status))
    return saving(progress, {
      ...planStop(run, runtime, progress),
      commit: { annotations: stateOf(run) },
      ...refused,
    });
  const late = pastDeadline(run);
  if (!late) return { ...refused, wakeAt: deadline(job, progress.status) };
  if (!hasEnded(progress.status)) recordEnd(run, late, progress);
  return saving(progress, { steps: [deletions(overdue(run, progress.status), runtime)], ...refused });
}

function planValid(run: Run, notes: Notes | undefined): MpiPlan {
  const { job, attempt, seen } = run;
  const { resource, version } = job;
  const runtime = RUNTIMES[version];
  const progress = new Progress(resource.status, seen.now);
  if (hasEnded(resource.status)) return saving(progress, planEnded(run, runtime, progress));
  const held = pastDeadline(run) ? undefined : runtime.hold?.(run);
  if (held) return { ...held, wakeAt: deadline(job, resource.status) };
  const commit = { annotations: { ...stateOf(run), ...pin(resource, version) } };
  if (attempt.undecidedUntil) {
    const cause = waiting('LauncherExited', 'the launcher has exited; checking that it lost no worker');
    return { commit, steps: [copyState(run, stateOf(run))], cause, wakeAt: attempt.undecidedUntil };
  }

  const isNew = !progress.holds('Created');
  progress.set('Created', true, 'MPIJobCreated', `MPIJob ${job.name} is created`);
  const outcome = runtime.outcome(run);
  if (outcome) {
    recordEnd(run, outcome, progress);
    return saving(progress, planEnded(run, runtime, progress));
  }

  const placedRun = placed(run, runtime.templates(job));
  if (placedRun.placement.problems.length > 0) return planInvalid(run, placedRun.placement.problems);
  const plan = (job.policy.suspend ? planSuspended : planActive)(placedRun, runtime, progress);
  // Once for each version of the spec, and not again when the operator restarts.
  const { generation } = resource.metadata;
  const warns = isNew || (notes !== undefined && notes.warnedAt !== generation);
  return saving(progress, {
    ...plan,
    commit,
    events: [...(plan.events ?? []), ...(warns ? [...warningsOf(job), ...gangWarnings(placedRun)] : [])],
    notes: { warnedAt: generation },
  });
}

function plan(resource: MpiJob, seen: Seen, notes: Notes | undefined, settings: MpiSettings): MpiPlan {
  if (isTerminating(resource)) return {};
  const own = seen.list(pods, { owner: resource.metadata.uid });
  const version = versionOf(resource, own);
  const parsed = parseSpec(mpiJobSpec, resource.spec);
  if (parsed.problems) return { ...refusal(version, parsed.problems), notes };
  const job = blueprintOf(resource, parsed.spec, version, settings);
  const found = { job, members: membersOf(job, own, seen), seen };
  const run = { ...found, attempt: attemptOf(found) };
  const problems = [...problemsOf(resource, parsed.spec, version)];
  return { notes, ...(problems.length > 0 ? planInvalid(run, problems) : planValid(run, notes)) };
}

/** Some API servers let only one who may delete an object adopt it. */
const kept = (kind: Access['kind']): Access => ({
  kind,
  watch: 'ours',
  verbs: ['create', 'patch', 'delete'],
});

export function mpiJobController(settings: MpiSettings): Controller<MpiJob, Notes> {
  const ownPods = Object.values(OPERATOR_NAMES).map((value): Access => ({
    kind: pods,
    watch: { label: LABELS.operator, value },
    verbs: ['create', 'patch', 'delete'],
  }));
  return {
    name: 'mpijob',
    kind: mpiJobs,
    uses: [
      { kind: mpiJobs, verbs: ['delete'] },
      ...ownPods,
      // Never used, but only one who holds a right may put it in the launcher's Role.
      { kind: pods, subresource: 'exec', verbs: ['create'] },
      ...[configMaps, services, serviceAccounts, roles, roleBindings, jobs].map(kept),
      { kind: secrets, verbs: ['create', 'patch', 'delete'] },
      { kind: jobs, subresource: 'status', verbs: ['patch'] },
      ...gangAccess(...Object.values(settings.schedulers)),
    ],
    manages: ({ spec }) => spec?.runPolicy?.managedBy !== MULTI_KUEUE,
    stateAnnotations: [...Object.values(STATE), PINNED, TAKEN_OVER_AT],
    orphans,
    plan: (resource, seen, notes) => plan(resource, seen, notes, settings),
    report,
    summarize,
    counters: mpiCounters,
    gauges: mpiGauges,
  };
}
