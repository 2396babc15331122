// The answer to `muster why`.
import { setTimeout as sleep } from 'node:timers/promises';
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { valueAt } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { aboutOf, type Cause, stuck } from '../../plan/cause.ts';
import { whoHoldsGpus } from '../gpus/holders.ts';
import { historyEvidence } from '../history.ts';
import { NOT_READY, warningsIn } from '../live/events.ts';
import { type OperatorLease, readOperatorLease } from '../live/operator-lease.ts';
import { describeObject, type Description, summaryOf, whyStatusIsStale } from '../live/reported-status.ts';
import { queueQuery, Snapshot } from '../live/snapshot.ts';
import { mentions, type RootCause, trace, type TraceContext } from '../live/trace.ts';
import { OwnerGraph } from '../owner-graph.ts';
import { controllerFor, isManaged, titleOf } from '../planners.ts';
import { ageOf } from '../terminal/text.ts';
import { type Evidence, evidenceFor } from './evidence.ts';
import { gpuShareEvidence } from './gpu-shares.ts';
import { maskAround } from './logs.ts';
import { type Replan, replan } from './replan.ts';

export interface Diagnosis {
  kind: string;
  name: string;
  namespace?: string;
  state: string;
  verdict: 'fine' | 'waiting' | 'stuck' | 'failed';
  reason?: string;
  message?: string;
  /** From the workload down to where the trouble starts. */
  path: Description[];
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

interface Analysis extends TraceContext {
  snapshot: Snapshot;
  root: KubeObject;
  rootCause?: RootCause;
  /** Of each workload that the trace came to. */
  plans: Map<KubeObject, Replan>;
}

const POLL_EVERY = 250;

async function analyze(
  workload: KubeObject,
  snapshot: Snapshot,
  operator: OperatorLease,
  clock: () => number,
) {
  const { planners, store } = snapshot;
  const { namespace } = workload.metadata;
  const controller = controllerFor(planners, workload);
  if (!controller) throw new UserError(`no controller of Muster's runs ${titleOf(workload)}`);
  const [warnings, queued = []] = await Promise.all([
    warningsIn(snapshot, namespace),
    snapshot.tryList(queueQuery(namespace)),
    snapshot.loadAround(controller, namespace, workload),
  ]);
  return snapshot.resolve((): Analysis => {
    const [root, now] = [store.find(workload) ?? workload, clock()];
    const plans = new Map<KubeObject, Replan>();
    const planOnce = (each: KubeObject): Replan => {
      const its = isManaged(planners, each) && controllerFor(planners, each);
      const plan = plans.get(each) ?? (its ? replan(each, its, snapshot, now) : {});
      plans.set(each, plan);
      return plan;
    };
    const graph = new OwnerGraph([...store.all(), ...queued]);
    const isOperatorDown = operator.state === 'lapsed';
    const context = { planners, graph, now, warnings, replan: planOnce, isOperatorDown };
    return { ...context, snapshot, root, plans, rootCause: trace(root, context) };
  });
}

/** What shows that no operator acts on the workload. While one holds the Lease, only a stale status counts. */
function signOfInaction({ root, plans, rootCause, planners }: Analysis, { state }: OperatorLease) {
  if (!isManaged(planners, root)) return undefined;
  const stale = whyStatusIsStale(root);
  if (stale || state === 'leading') return stale;
  // An operator that is refused, or is backing off from a failure, also leaves things undone.
  const cause = rootCause?.cause;
  if (state === 'unknown' && (cause?.isRefusal || (cause?.stuck && !isTerminating(root)))) return undefined;
  const [late, plan] = [...plans].find(([, { pending }]) => pending) ?? [];
  return (
    late && `an operator would ${plan?.pending}${late === root ? '' : ` for ${titleOf(late)}`}, and none has`
  );
}

function causeOfInaction(sign: string, { state, lease }: OperatorLease): Cause {
  if (state === 'leading') {
    const next = "Check the operator's --watch-namespace and --controllers, and its log.";
    return stuck('NotWatched', `an operator is running, but has not acted on this: ${sign}`, { next });
  }
  const pods = `kubectl get pods ${lease ? `-n ${lease.metadata.namespace}` : '-A'} -l app.kubernetes.io/name=muster`;
  const next = `Install or start Muster, or see why it is down: ${pods}`;
  return stuck('NoOperator', `no operator ${lease ? 'is' : 'seems to be'} running: ${sign}`, { next });
}

function leaseFact({ state, lease }: OperatorLease, leaseName: string, now: number): string {
  if (!lease) return `There is no Lease ${leaseName} that you may read.`;
  const subject = `Lease ${lease.metadata.namespace}/${lease.metadata.name}`;
  const age = ageOf(lease.spec?.renewTime, now);
  if (state === 'leading') return `${subject} is held by ${lease.spec?.holderIdentity}.`;
  return `No operator is running: ${subject} was ${lease.spec?.holderIdentity ? 'last renewed' : 'given up'} ${age} ago.`;
}

/** The workload once an operator has updated it, or the very same object after `timeout`. */
async function waitForUpdate(workload: KubeObject, snapshot: Snapshot, timeout: number): Promise<KubeObject> {
  const kind = controllerFor(snapshot.planners, workload)?.kind;
  const served = kind && (await snapshot.served(kind));
  for (let waited = 0; served && waited < timeout; waited += POLL_EVERY) {
    await sleep(POLL_EVERY);
    const current = await snapshot.client.get(served, workload.metadata);
    if (!current) throw new UserError(`${titleOf(workload)} has just been deleted`);
    if (current.metadata.resourceVersion !== workload.metadata.resourceVersion && !whyStatusIsStale(current))
      return current;
  }
  return workload;
}

/** Facts that do not depend on the cause. */
function* generalFacts({ root, plans, planners, snapshot }: Analysis): Iterable<string> {
  if (!isManaged(planners, root)) {
    const manager = valueAt(root, ['spec', 'managedBy']) ?? valueAt(root, ['spec', 'runPolicy', 'managedBy']);
    yield `Muster leaves it to ${typeof manager === 'string' ? manager : 'another controller'}.`;
  }
  for (const [workload, { unknown }] of plans) {
    const { rollout } = summaryOf(workload, planners);
    if (rollout) yield `The rollout of ${titleOf(workload)} stands at ${rollout}.`;
    if (unknown) yield `This goes by the status of ${titleOf(workload)}, since ${unknown}.`;
  }
  yield* snapshot.describeGaps();
}

export async function diagnose(
  workload: KubeObject,
  snapshot: Snapshot,
  options: DiagnosisOptions,
): Promise<Diagnosis> {
  const { client, planners } = snapshot;
  const { now, leaseName, tail, patience = 4 * SECOND } = options;
  const operator = await readOperatorLease(client, leaseName, workload.metadata.namespace, now);
  let analysis = await analyze(workload, snapshot, operator, now);
  let sign = signOfInaction(analysis, operator);
  if (sign && operator.state !== 'lapsed') {
    // An operator may be acting right now. Only the same thing, still undone after a wait, shows that none is.
    const current = await waitForUpdate(workload, snapshot, patience);
    analysis = await analyze(current, new Snapshot(client, planners), operator, now);
    if (current !== workload || signOfInaction(analysis, operator) !== sign) sign = undefined;
  }

  const { root, graph, rootCause } = analysis;
  const { state, outcome } = summaryOf(root, planners);
  const cause = sign ? causeOfInaction(sign, operator) : rootCause?.cause;
  const facts = [
    ...(sign || operator.state === 'lapsed' ? [leaseFact(operator, leaseName, analysis.now)] : []),
    ...(sign && rootCause?.cause.stuck ? [`Besides, ${rootCause.cause.message}`] : []),
  ];
  const mask = rootCause && (await maskAround(client, root, rootCause.at, graph));
  const shown = sign ? undefined : rootCause;
  const evidence = shown ? await evidenceFor(shown, { ...analysis, tail, mask }) : [];
  evidence.push(...(await whoHoldsGpus(root, graph.descendantsOf(root), shown?.cause, analysis)));
  evidence.push(...historyEvidence(root, evidence, tail, analysis.now));
  // A PodGroup that holds the pods back ends the path, though it owns none of them.
  const isWaitingGang = (each: KubeObject) =>
    cause?.reason === 'GangPending' && each.kind === 'PodGroup' && mentions(cause, each);
  const gangs = graph.descendantsOf(root).filter(isWaitingGang);
  const path = new Set([...graph.pathTo(shown?.at ?? root, root), ...gangs.slice(-1)]);
  const hasFailed = outcome === 'failed' && !sign && !isTerminating(root);
  // A probe's output, or a status that another operator wrote, may quote a Secret too.
  const needsMask = cause && mask && (hasFailed || cause.reason === NOT_READY);
  return {
    ...aboutOf(root),
    state,
    verdict: hasFailed ? 'failed' : cause ? (cause.stuck ? 'stuck' : 'waiting') : 'fine',
    reason: cause?.reason,
    message: needsMask ? mask(cause.message) : cause?.message,
    path: [...path].map((each) => describeObject(each, planners)),
    evidence: [
      ...[...facts, ...generalFacts(analysis)].map((fact) => ({ fact })),
      ...evidence,
      ...gpuShareEvidence(root, analysis.snapshot.store),
    ],
    next: cause?.next,
  };
}
