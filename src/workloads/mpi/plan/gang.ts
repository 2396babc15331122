import { findCondition } from '../../../api/conditions.ts';
import { annotationOf, type Pod, type PodTemplate } from '../../../api/objects.ts';
import { type GangRole, inheritedAnnotations } from '../../../common/gang/gang.ts';
import { placeGang, type Placement } from '../../../common/gang/placement.ts';
import { isFinished } from '../../../common/pods/state.ts';
import { memoizeBy } from '../../../lib/memoize.ts';
import { type Event, warningEvent } from '../../../plan/controller.ts';
import { SSH_DEFAULTS } from '../api.ts';
import { ANNOTATIONS } from '../names.ts';
import type { Validated } from '../observe.ts';
import type { Desired, RoleName } from '../validate.ts';
import type { Runtime } from './lifecycle.ts';

const POLICY = 'spec.runPolicy.schedulingPolicy';

type Templates = Record<RoleName, PodTemplate>;

/** A job that has not ended, with its gang and its final templates. */
export type Placed = Validated & { templates: Templates; placement: Placement };

/** Whether the launcher is created only once the workers are ready. Upstream waits on any value but the default. */
export function launchesLate({ spec, version, workerCount }: Desired): boolean {
  const policy = spec.launcherCreationPolicy || SSH_DEFAULTS.launcherCreationPolicy;
  return version === 'v2beta1' && workerCount > 0 && policy !== SSH_DEFAULTS.launcherCreationPolicy;
}

/** In v1 a template may name another scheduler, and a gang that counted its pods would never fill. */
function isOutsideGang({ version, roles, scheduler }: Desired, role: RoleName): boolean {
  const [own, ours] = [roles[role].template.spec.schedulerName, scheduler.schedulerName];
  return version === 'v1' && Boolean(own && ours && own !== ours);
}

/** Where `minAvailable` is less than all, the launcher is counted first, unless it is created late. */
function gangRoles(observed: Validated, templates: Templates): GangRole[] {
  const { scheduler, policy } = observed;
  const isElsewhere = (pod: Pod) => !isFinished(pod) && pod.spec.schedulerName !== scheduler.schedulerName;
  const joining = (role: RoleName, count: number, pods: readonly Pod[]) =>
    isOutsideGang(observed, role) ? 0 : Math.max(count - pods.filter(isElsewhere).length, 0);
  const least = policy.schedulingPolicy?.minAvailable ?? Infinity;
  const late = launchesLate(observed);
  const launchers = Math.min(joining('launcher', 1, observed.launchers), least);
  const workers = joining('worker', observed.workerCount, observed.workers);
  return [
    { ...templates.launcher, name: 'launcher', count: launchers, late },
    { ...templates.worker, name: 'worker', count: Math.min(workers, least - (late ? 0 : launchers)) },
  ];
}

/** Each pod event is a pass, and few of them change anything that the templates are built from. */
const bareTemplates = memoizeBy(
  ({ desired: { spec, job, version, settings } }) => [
    spec,
    job.metadata.uid,
    version,
    settings,
    annotationOf(job, ANNOTATIONS.wait),
  ],
  ({ desired, build }: { desired: Desired; build: Runtime['build'] }): Templates => ({
    launcher: build.launcherTemplate(desired),
    worker: build.workerTemplate(desired),
  }),
);

export function place(observed: Validated, { build }: Runtime): Placed {
  const { job, name, version, policy, roles, scheduler, seen } = observed;
  const bare = bareTemplates({ desired: observed, build });
  const { queue, priorityClass, minResources, scheduleTimeoutSeconds } = policy.schedulingPolicy ?? {};
  const ofPods =
    roles.launcher.template.spec.priorityClassName || roles.worker.template.spec.priorityClassName;
  const inherits = version === 'v2beta1' && scheduler.features.includes('priorityClass');
  const gang = {
    owner: job,
    name,
    roles: gangRoles(observed, bare),
    members: () => observed.allPods,
    isRepeat:
      (job.metadata.generation ?? 1) > 1 || findCondition(job.status?.conditions, 'Running') !== undefined,
    queue,
    priorityClass: priorityClass || (inherits ? ofPods : undefined),
    timeoutSeconds: scheduleTimeoutSeconds,
    resources: minResources,
    annotations: version === 'v1' ? inheritedAnnotations(job) : undefined,
  };
  const placement = placeGang(scheduler, gang, seen);
  const join = (role: RoleName) =>
    isOutsideGang(observed, role) ? bare[role] : placement.template(role, bare[role]);
  return { ...observed, placement, templates: { launcher: join('launcher'), worker: join('worker') } };
}

export function* gangWarnings(observed: Placed): Iterable<Event> {
  // Kueue reads the priority class, with or without a gang scheduler.
  const { priorityClass, ...forGang } = observed.policy.schedulingPolicy ?? {};
  const podCount = observed.workerCount + 1;
  yield* observed.placement.events;
  if (!observed.scheduler.schedulerName && Object.keys(forGang).length > 0) {
    const message = `${POLICY} has no effect: the operator was started without a gang scheduler`;
    yield warningEvent('FieldIgnored', message);
  } else if ((forGang.minAvailable ?? 0) > podCount) {
    const message = `${POLICY}.minAvailable is more than the job's ${podCount} pods, so the gang is all of them`;
    yield warningEvent('FieldIgnored', message);
  }
  for (const role of ['launcher', 'worker'] as const) {
    const message = `the ${role}'s template names another scheduler, so its pods are left out of the gang`;
    if (isOutsideGang(observed, role)) yield warningEvent('SettedPodTemplateSchedulerName', message);
  }
}
