import type { Pod } from '../../api/objects.ts';
import { type Gang, type GangRole, inheritedAnnotations } from '../../common/gang/gang.ts';
import { placeGang } from '../../common/gang/placement.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { isFinished } from '../../common/pods/state.ts';
import type { Event } from '../../plan/controller.ts';
import type { Blueprint } from './blueprint.ts';
import type { PlacedRun, Run, Templates } from './runtime.ts';
import { SSH_DEFAULTS } from './schema.ts';

type RoleName = keyof Templates;

const POLICY = 'spec.runPolicy.schedulingPolicy';

export const schedulerOf = ({ settings, version }: Blueprint): GangScheduler => settings.schedulers[version];

/** Upstream waits on any value but the default. */
export function launchesLate({ spec, version, worker }: Blueprint): boolean {
  const policy = spec.launcherCreationPolicy || SSH_DEFAULTS.launcherCreationPolicy;
  return version === 'v2beta1' && worker.replicas > 0 && policy !== SSH_DEFAULTS.launcherCreationPolicy;
}

/** In v1 a template may name another scheduler, and a gang that counted its pods would never fill. */
function staysOut(job: Blueprint, role: RoleName): boolean {
  const [own, ours] = [job[role].template.spec.schedulerName, schedulerOf(job).schedulerName];
  return job.version === 'v1' && Boolean(own && ours && own !== ours);
}

/** The launcher is first into a partial gang, unless it is made only once the workers run. */
function rolesOf({ job, members }: Run, templates: Templates): GangRole[] {
  const isElsewhere = (pod: Pod) =>
    !isFinished(pod) && pod.spec.schedulerName !== schedulerOf(job).schedulerName;
  const joining = (role: RoleName, pods: Iterable<Pod>) =>
    staysOut(job, role) ? 0 : Math.max(job[role].replicas - [...pods].filter(isElsewhere).length, 0);
  const least = job.policy.schedulingPolicy?.minAvailable ?? Infinity;
  const late = launchesLate(job);
  const launchers = Math.min(joining('launcher', members.launchers), least);
  const workers = Math.min(joining('worker', members.workers.values()), least - (late ? 0 : launchers));
  return [
    { name: 'launcher', count: launchers, spec: templates.launcher.spec, late },
    { name: 'worker', count: workers, spec: templates.worker.spec },
  ];
}

function gangOf(run: Run, templates: Templates): Gang {
  const { job } = run;
  const { queue, priorityClass, minResources, scheduleTimeoutSeconds } = job.policy.schedulingPolicy ?? {};
  const ofPods = job.launcher.template.spec.priorityClassName || job.worker.template.spec.priorityClassName;
  const inherits = job.version === 'v2beta1' && schedulerOf(job).features.includes('priorityClass');
  return {
    owner: job.resource,
    name: job.name,
    roles: rolesOf(run, templates),
    queue,
    priorityClass: priorityClass || (inherits ? ofPods : undefined),
    timeoutSeconds: scheduleTimeoutSeconds,
    resources: minResources,
    annotations: job.version === 'v1' ? inheritedAnnotations(job.resource) : undefined,
  };
}

export function placed(run: Run, bare: Templates): PlacedRun {
  const placement = placeGang(schedulerOf(run.job), gangOf(run, bare), run.seen);
  const join = (role: RoleName) =>
    staysOut(run.job, role) ? bare[role] : placement.template(role, bare[role]);
  return { ...run, placement, templates: { launcher: join('launcher'), worker: join('worker') } };
}

export function* gangWarnings({ job, placement }: PlacedRun): Iterable<Event> {
  const warning = (reason: string, message: string): Event => ({ type: 'Warning', reason, message });
  // Kueue reads the priority class, with or without a gang scheduler.
  const { priorityClass, ...forGang } = job.policy.schedulingPolicy ?? {};
  const podCount = job.worker.replicas + 1;
  yield* placement.events;
  if (!schedulerOf(job).schedulerName && Object.keys(forGang).length > 0) {
    yield warning(
      'FieldIgnored',
      `${POLICY} has no effect: the operator was started without a gang scheduler`,
    );
  } else if ((forGang.minAvailable ?? 0) > podCount) {
    yield warning(
      'FieldIgnored',
      `${POLICY}.minAvailable is more than the job's ${podCount} pods, so the gang is all of them`,
    );
  }
  for (const role of (['launcher', 'worker'] as const).filter((name) => staysOut(job, name))) {
    const message = `the ${role}'s template names another scheduler, so its pods are left out of the gang`;
    yield warning('SettedPodTemplateSchedulerName', message);
  }
}
