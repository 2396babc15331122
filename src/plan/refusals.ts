import type { Reason } from '../api/conditions.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Action, Call } from './actions.ts';
import { aboutOf, type Cause, oneLine, stuck } from './cause.ts';
import { isOk, type Reply } from './probe.ts';
import type { Refusal } from './seen.ts';

const VERBS = { keep: 'write', patch: 'update', delete: 'delete', evict: 'evict' };

/** Marks a refusal in a status that has room for a message alone, as a RayJob's on KubeRay's CRD. It is stored. */
const REFUSAL_MARK = 'could not ';

const EXPLANATIONS: Record<Refusal['problem'], { reason: string; next?: string }> = {
  quota: { reason: 'QuotaExceeded', next: "Raise the namespace's ResourceQuota, or ask for less." },
  taken: { reason: 'NameTaken', next: 'Delete the other object, or rename this resource.' },
  forbidden: {
    reason: 'Forbidden',
    next: "Check the namespace's admission policies and the operator's RBAC.",
  },
  invalid: { reason: 'Rejected', next: 'Correct what the message names.' },
  budget: { reason: 'DisruptionBudget', next: 'Make more pods ready, or relax the PodDisruptionBudget.' },
  altered: {
    reason: 'AlteredByAdmission',
    next: 'Make the mutating webhook or policy add to what a pod has instead of replacing it. List them with: kubectl get mutatingwebhookconfigurations',
  },
  failed: { reason: 'RequestFailed' },
};

export const NAME_TAKEN: Pick<Refusal, 'problem' | 'message'> = {
  problem: 'taken',
  message: 'the name is held by an object that belongs to something else',
};

/** The event reason that the action gave for this way of failing, if any. */
export function failureEventOf({ action: { events }, problem }: Refusal): string | undefined {
  return (problem === 'taken' && events?.taken) || events?.failed;
}

/** The kind and name that an action is about. For a generated name, that is the prefix. */
export function subjectOf(action: Action): { kind: string; name: string; namespace?: string } {
  if (action.type === 'keep') {
    const { name, generateName = '', namespace } = action.draft.metadata;
    return { kind: action.kind.kind, name: name ?? generateName, namespace };
  }
  const { kind, metadata } = action.type === 'call' ? action.endpoint.pod : action.target;
  return { kind, name: metadata.name, namespace: metadata.namespace };
}

export function describeRefusal({ action, message }: Refusal): string {
  const { kind, name } = subjectOf(action);
  const attempt = action.type === 'call' ? action.purpose : `${VERBS[action.type]} ${kind} ${name}`;
  return oneLine(`${REFUSAL_MARK}${attempt}: ${message}`);
}

export function causeOfRefusal(refusal: Refusal): Cause {
  const { reason, next } = EXPLANATIONS[refusal.problem];
  return stuck(reason, describeRefusal(refusal), { next });
}

/** The cause that the Job controller's `FailedCreate` Event gives. Each attempt has another pod name, which is left out. */
export function causeOfFailedCreate(job: KubeObject, event: string): Cause {
  const { name } = job.metadata;
  const why = event.replace(
    /^(\(combined from similar events\): )?Error creating: (pods "[^"]*" is forbidden: )?/,
    '',
  );
  const { reason, next } = EXPLANATIONS[isQuotaMessage(why) ? 'quota' : 'forbidden'];
  return stuck(reason, `${REFUSAL_MARK}create the pod of Job ${name}: ${why}`, { about: aboutOf(job), next });
}

/** The API server gives a quota's refusal no status code or reason of its own. */
export function isQuotaMessage(message: string): boolean {
  return /exceeded quota|failed quota/.test(message);
}

/** The reasons that actions give their Events, as the upstream operators do. */
const EVENT_REASONS = /^(FailedTo[A-Z]|ErrResourceExists$)/;

function restored({ reason, message }: Reason): Cause {
  const named = Object.values(EXPLANATIONS).find((each) => each.reason === reason);
  const explanation = named ?? (isQuotaMessage(message) ? EXPLANATIONS.quota : { reason, next: undefined });
  return stuck(explanation.reason, message, { next: explanation.next });
}

/** The refusal that a condition or an Event reports, going by its reason. */
export function refusalByReason(reported: Reason): Cause | undefined {
  const isNamed = Object.values(EXPLANATIONS).some(({ reason }) => reason === reported.reason);
  return isNamed || EVENT_REASONS.test(reported.reason) ? restored(reported) : undefined;
}

/** The refusal in a status that has lost its reason, because the CRD has no conditions. */
export function refusalByMark(reported: Reason): Cause | undefined {
  return reported.message.startsWith(REFUSAL_MARK) ? restored(reported) : undefined;
}

/** A pod's reply to a call that counts as a failure. */
export class CallFailed extends Error {
  readonly replyStatus: number;

  constructor(message: string, { status }: Reply) {
    super(message);
    this.replyStatus = status;
  }
}

export function assertCallSucceeded(call: Call, reply: Reply): void {
  const usual = isOk(reply) ? undefined : oneLine(`answered ${reply.status}: ${reply.body}`);
  const failure = call.whyFailed ? call.whyFailed(reply) : usual;
  if (failure !== undefined) throw new CallFailed(failure, reply);
}
