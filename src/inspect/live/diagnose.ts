// The answer to `muster why`.
import { setTimeout as sleep } from 'node:timers/promises';
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { valueAt } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { type Cause, stuck } from '../../plan/cause.ts';
import { Lineage } from '../lineage.ts';
import { controllerFor, type Planners, titleOf } from '../planners.ts';
import { ageOf } from '../print/text.ts';
import { detailsOf, stateOf } from './describe.ts';
import { NOT_READY, warningsIn } from './events.ts';
import { type Evidence, evidenceFor } from './evidence.ts';
import { maskAround } from './logs.ts';
import { operatorPresence, type Presence } from './presence.ts';
import { type Replan, replan } from './replan.ts';
import { queueSource } from './sources.ts';
import { summaryOf, whyUnattended } from './standing.ts';
import { type Scene, trace, type Traced } from './trace.ts';
import { World } from './world.ts';

export interface Diagnosis {
  kind: string;
  name: string;
  namespace?: string;
  state: string;
  verdict: 'fine' | 'waiting' | 'stuck' | 'failed';
  reason?: string;
  message?: string;
  /** From the workload down to where the trouble starts. */
  path: { kind: string; name: string; state: string; details: string[] }[];
  evidence: Evidence[];
  next?: string;
}

export interface DiagnosisOptions {
  leaseName: string;
  now: () => number;
  /** How many log lines to quote. */
  tail: number;
  /** How long an operator is given to catch up before it is taken to be absent. */
  patience?: number;
}

interface Study {
  root: KubeObject;
  scene: Scene;
  traced?: Traced;
  plans: Map<KubeObject, Replan>;
}

const POLL_EVERY = 250;

async function study(
  workload: KubeObject,
  world: World,
  presence: Presence,
  now: () => number,
): Promise<Study> {
  const { planners } = world;
  const controller = controllerFor(planners, workload);
  if (!controller) throw new UserError(`no controller of Muster's runs ${titleOf(workload)}`);
  const [warnings, queued = []] = await Promise.all([
    warningsIn(world, workload.metadata.namespace),
    world.listOrNote(queueSource(workload.metadata.namespace)),
    world.loadAround(controller, workload.metadata.namespace, workload),
  ]);
  return world.resolve(() => {
    const root = world.store.find(workload) ?? workload;
    const plans = new Map<KubeObject, Replan>();
    const planOf = (each: KubeObject): Replan => {
      const its = controllerFor(planners, each);
      const plan =
        plans.get(each) ?? (its && its.manages?.(each) !== false ? replan(each, its, world, now()) : {});
      plans.set(each, plan);
      return plan;
    };
    const scene = {
      planners,
      lineage: new Lineage([...world.store.all(), ...queued]),
      now: now(),
      warnings,
      replan: planOf,
      isUnattended: presence.state === 'lapsed',
    };
    return { root, scene, plans, traced: trace(root, scene) };
  });
}

/** What shows that nobody acts on the workload. While an operator leads, only a sure sign counts. */
function neglect({ root, plans, traced }: Study, presence: Presence, planners: Planners): string | undefined {
  if (controllerFor(planners, root)?.manages?.(root) === false) return undefined;
  const sure = whyUnattended(root);
  if (sure || presence.state === 'leading') return sure;
  // An operator that is refused, or is backing off from a failure, also leaves things undone.
  const isExcused =
    traced &&
    presence.state === 'unknown' &&
    (traced.cause.isRefusal || (traced.cause.stuck && !isTerminating(root)));
  const [late, plan] = [...plans].find(([, { overdue }]) => overdue) ?? [];
  return late && !isExcused
    ? `an operator would ${plan?.overdue}${late === root ? '' : ` for ${titleOf(late)}`}, and none has`
    : undefined;
}

function leaseFact({ state, lease }: Presence, { leaseName }: DiagnosisOptions, now: number): string {
  if (!lease) return `There is no Lease ${leaseName} that you may read.`;
  const subject = `Lease ${lease.metadata.namespace}/${lease.metadata.name}`;
  const age = ageOf(lease.spec?.renewTime, now);
  if (state === 'leading') return `${subject} is held by ${lease.spec?.holderIdentity}.`;
  return `No operator is running: ${subject} was ${lease.spec?.holderIdentity ? 'last renewed' : 'given up'} ${age} ago.`;
}

function causeOfNeglect(sign: string, { state, lease }: Presence): Cause {
  if (state === 'leading') {
    const next = "Check the operator's --watch-namespace and --controllers, and its log.";
    return stuck('NotWatched', `an operator is running, but has not acted on this: ${sign}`, { next });
  }
  const pods = `kubectl get pods ${lease ? `-n ${lease.metadata.namespace}` : '-A'} -l app.kubernetes.io/name=muster`;
  return stuck('NoOperator', `no operator ${lease ? 'is' : 'seems to be'} running: ${sign}`, {
    next: `Install or start Muster, or see why it is down: ${pods}`,
  });
}

/** The workload as it is once it has changed, or once the patience is spent. */
async function afterPatience(workload: KubeObject, world: World, patience: number): Promise<KubeObject> {
  const kind = controllerFor(world.planners, workload)?.kind;
  const served = kind && (await world.served(kind));
  for (let waited = 0; served && waited < patience; waited += POLL_EVERY) {
    await sleep(POLL_EVERY);
    const current = await world.client.get(served, workload.metadata);
    if (!current) throw new UserError(`${titleOf(workload)} has just been deleted`);
    if (current.metadata.resourceVersion !== workload.metadata.resourceVersion && !whyUnattended(current))
      return current;
  }
  return workload;
}

function* circumstances({ root, plans, scene }: Study, world: World): Iterable<string> {
  const { planners } = world;
  if (controllerFor(planners, root)?.manages?.(root) === false) {
    const manager = valueAt(root, ['spec', 'managedBy']) ?? valueAt(root, ['spec', 'runPolicy', 'managedBy']);
    yield `Muster leaves it to ${typeof manager === 'string' ? manager : 'another controller'}.`;
  }
  for (const [workload, { blindness }] of plans) {
    const { rollout } = summaryOf(workload, scene.planners);
    if (rollout) yield `The rollout of ${titleOf(workload)} stands at ${rollout}.`;
    if (blindness) yield `This goes by the status of ${titleOf(workload)}, since ${blindness}.`;
  }
  if (world.gaps.size > 0) yield `Something may be missing here: ${[...world.gaps].join('; ')}.`;
}

export async function diagnose(
  workload: KubeObject,
  firstWorld: World,
  options: DiagnosisOptions,
): Promise<Diagnosis> {
  const { client, planners } = firstWorld;
  const { now } = options;
  let world = firstWorld;
  const presence = await operatorPresence(client, options.leaseName, workload.metadata.namespace, now);
  let found = await study(workload, world, presence, now);
  let sign = neglect(found, presence, planners);
  if (sign && presence.state !== 'lapsed') {
    // An operator may be in the middle of it. Only the very same thing, still undone, shows that none is.
    const current = await afterPatience(workload, world, options.patience ?? 4 * SECOND);
    world = new World(client, planners);
    found = await study(current, world, presence, now);
    if (current !== workload || neglect(found, presence, planners) !== sign) sign = undefined;
  }

  const { root, scene, traced } = found;
  const summary = summaryOf(root, planners);
  const cause = sign ? causeOfNeglect(sign, presence) : traced?.cause;
  const facts = [
    ...(sign || presence.state === 'lapsed' ? [leaseFact(presence, options, scene.now)] : []),
    ...(sign && traced?.cause.stuck ? [`Besides, ${traced.cause.message}`] : []),
  ];
  const mask = traced && (await maskAround(client, root, traced.at, scene.lineage));
  const particular =
    traced && !sign ? await evidenceFor(traced, root, scene, world, { ...options, mask }) : [];
  const path = scene.lineage.pathTo(traced && !sign ? traced.at : root, root);
  // A gang stands between a workload and its pods, though it owns none.
  const gangs = cause?.reason.startsWith('Gang')
    ? scene.lineage
        .descendantsOf(root)
        .filter(
          (each) => each.kind === 'PodGroup' && cause.message.includes(`PodGroup ${each.metadata.name}`),
        )
    : [];
  const hasFailed = summary.outcome === 'failed' && !sign && !isTerminating(root);
  return {
    kind: root.kind,
    name: root.metadata.name,
    namespace: root.metadata.namespace,
    state: summary.state,
    verdict: hasFailed ? 'failed' : cause ? (cause.stuck ? 'stuck' : 'waiting') : 'fine',
    reason: cause?.reason,
    // A probe's output, or a status that another operator wrote, may quote a Secret too.
    message:
      cause && mask && (hasFailed || cause.reason === NOT_READY) ? mask(cause.message) : cause?.message,
    path: [...new Set([...path, ...gangs.slice(-1)])].map((each) => ({
      kind: each.kind,
      name: each.metadata.name,
      state: stateOf(each, planners),
      details: detailsOf(each),
    })),
    evidence: [...[...facts, ...circumstances(found, world)].map((fact) => ({ fact })), ...particular],
    next: cause?.next,
  };
}
