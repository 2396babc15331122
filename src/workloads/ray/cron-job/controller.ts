import { isTrue, setConditions, whileTrue } from '../../../api/conditions.ts';
import { annotationOf, isOwnerless, isTerminating } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { type Validation, Validator } from '../../../common/validation.ts';
import { isTimeZone, parseSchedule, type Schedule } from '../../../lib/cron.ts';
import { MINUTE, parseTimestamp, timestamp } from '../../../lib/time.ts';
import { adopt, keep, type Patch } from '../../../plan/actions.ts';
import { type Cause, invalid, waiting, withCause } from '../../../plan/cause.ts';
import {
  CHILD_VERBS,
  type Controller,
  normalEvent,
  type Plan,
  type Summary,
} from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { nameProblems } from '../cluster/validate/index.ts';
import { rayJobs } from '../job/api.ts';
import type { RayJobSettings } from '../job/observe.ts';
import { localPathWarnings, specProblems } from '../job/validate.ts';
import { creationEvents } from '../names.ts';
import { type RayCronJob, rayCronJobs, rayCronJobSpec } from './api.ts';
import { checkTemplate, metadataForJobs, readTemplate } from './template.ts';

export interface RayCronJobSettings extends RayJobSettings {
  /** For a schedule that names none. */
  timeZone: () => string;
}

const CRON_JOB_LABEL = 'ray.io/cronjob-name';
const TICK_ANNOTATION = 'ray.io/cronjob-scheduled-timestamp';
/** Leaves room for the tick in the job's name. */
const MAX_NAME_LENGTH = 36;

const SUSPENDED = normalEvent('SuspendedRayCronJob', 'no job is started while spec.suspend is true');

function jobDraft(cronJob: RayCronJob, tick: number) {
  const { name } = cronJob.metadata;
  const { labels, annotations, finalizers } = metadataForJobs(cronJob);
  const metadata = {
    name: `${name}-${Math.floor(tick / MINUTE)}`,
    labels: { ...labels, [CRON_JOB_LABEL]: name },
    annotations: { ...annotations, [TICK_ANNOTATION]: timestamp(tick) },
    finalizers,
  };
  return { metadata, spec: readTemplate(cronJob.spec?.jobTemplate).spec };
}

/** The jobs of an earlier RayCronJob of this name. A user's copy of one has the label, but another name. */
function orphans(cronJob: RayCronJob, seen: Seen): Patch[] {
  const made = seen.list(rayJobs, { label: CRON_JOB_LABEL, value: cronJob.metadata.name }).filter((job) => {
    const tick = isOwnerless(job) ? parseTimestamp(annotationOf(job, TICK_ANNOTATION)) : undefined;
    return tick !== undefined && job.metadata.name === jobDraft(cronJob, tick).metadata.name;
  });
  return adopt(rayJobs, made, cronJob);
}

function validate(cronJob: RayCronJob, settings: RayCronJobSettings): Validation<Schedule> {
  const { metadata, spec } = cronJob;
  const { problems: malformed } = parseSpec(rayCronJobSpec, spec);
  if (malformed) return { cause: invalid('InvalidRayCronJobSpec', malformed) };

  const v = new Validator('', nameProblems(metadata.name, MAX_NAME_LENGTH));
  const zone = spec.timeZone ?? settings.timeZone();
  if (!isTimeZone(zone))
    v.add('spec.timeZone', `"${zone}" is not a time zone; use a name such as Europe/Paris`);
  const { schedule, error } = parseSchedule(spec.schedule, isTimeZone(zone) ? zone : 'UTC');
  if (spec.schedule.includes('TZ')) v.add('spec.schedule', 'may not name a time zone; use spec.timeZone');
  else if (error) v.add('spec.schedule', error);

  checkTemplate(v.at('spec.jobTemplate'), spec.jobTemplate);
  const { path } = readTemplate(spec.jobTemplate);
  for (const { field, message } of specProblems(jobDraft(cronJob, 0), settings))
    v.add(field.replace(/^spec/, path), message);
  if (!schedule || v.problems.length > 0) return { cause: invalid('InvalidRayCronJobSpec', v.problems) };
  return { desired: schedule };
}

/** The tick is recorded only once its job exists, and the name keeps a crash from making a second. */
function planTick(cronJob: RayCronJob, tick: number, seen: Seen): Plan<RayCronJob> {
  const { status } = cronJob;
  const draft = jobDraft(cronJob, tick);
  const { name } = draft.metadata;
  if (seen.lookUp(rayJobs, name))
    return { commit: { status: true }, status: { ...status, lastScheduleTime: timestamp(tick) } };
  return {
    status,
    steps: [[keep(rayJobs, draft, { shared: true, ...creationEvents('RayJob') })]],
    cause: waiting('CreatingRayJob', `creating RayJob ${name}`),
  };
}

function plan(cronJob: RayCronJob, seen: Seen, settings: RayCronJobSettings): Plan<RayCronJob> {
  const { metadata, spec, status } = cronJob;
  if (isTerminating(cronJob)) return {};
  const { desired: schedule, cause } = validate(cronJob, settings);
  if (!schedule) return { cause };
  if (spec.suspend) return { events: isTrue(status?.conditions, 'Suspended') ? [] : [SUSPENDED] };

  const last = parseTimestamp(status?.lastScheduleTime ?? metadata.creationTimestamp) ?? seen.now;
  const tick = schedule.latest(last, seen.now);
  if (tick !== undefined) return planTick(cronJob, tick, seen);
  // From the first tick on, each job warns for itself.
  const template = readTemplate(spec.jobTemplate);
  const events = status?.lastScheduleTime ? [] : localPathWarnings(template.spec, template.path);
  return { events, wakeAt: schedule.next(last) };
}

function report({ spec, status }: RayCronJob, cause: Cause | undefined, now: number): RayCronJob['status'] {
  const suspended = { Suspended: whileTrue(spec?.suspend && SUSPENDED) };
  const conditions = setConditions(withCause(status?.conditions, cause, now), suspended, now);
  if (!status && conditions.length === 0) return undefined;
  return { ...status, conditions: conditions.length > 0 ? conditions : undefined };
}

const summarize = ({ spec }: RayCronJob): Summary => ({ state: spec?.suspend ? 'Suspended' : 'Scheduled' });

export function rayCronJobController(settings: RayCronJobSettings): Controller<RayCronJob> {
  return {
    name: 'raycronjob',
    kind: rayCronJobs,
    uses: [{ kind: rayJobs, watch: 'all', verbs: CHILD_VERBS }],
    orphans,
    plan: (cronJob, seen) => plan(cronJob, seen, settings),
    report,
    summarize,
  };
}
