// Ray Serve's REST API, as a probe and a call for the engine to carry out.
import * as z from 'zod';
import { SECOND } from '../../../lib/time.ts';
import { type Call, call } from '../../../plan/actions.ts';
import { oneLine } from '../../../plan/cause.ts';
import { type Endpoint, isOk, type Probe, type Reply } from '../../../plan/probe.ts';
import type { Refusal } from '../../../plan/seen.ts';
import { describeError, lastLineOf, validationErrors, withoutMiddle } from '../replies.ts';
import type { ApplicationStatus } from './api.ts';
import { applicationNames, DEFAULT_APPLICATION, type ServeConfig } from './serve-config.ts';

export const RUNNING = 'RUNNING';
export const POLL_EVERY = 2 * SECOND;

const PATH = '/api/serve/applications/';
const REFUSED = 'Ray refused spec.serveConfigV2';
const MESSAGE_HEAD = 500;
const MESSAGE_TAIL = 3500;
/** Two clusters' applications must fit in one status, and that in etcd's 1.5 MiB. */
const MAX_STATUS_LENGTH = 384 * 1024;
const SHORT_MESSAGE = 100;
/** States of a deployment, and of a replica. */
const AT_WORK = new Set(['HEALTHY', 'UPSCALING', 'DOWNSCALING']);
const IDLE = new Set(['STARTING', 'STOPPING', 'STOPPED']);

export interface ServeState {
  applications: Record<string, ApplicationStatus>;
  /** Whether any application can answer a request. Undefined if Ray does not say. */
  answers?: boolean;
  /** The config that Ray says it runs, where it says so of every application. */
  config?: ServeConfig;
}

const health = {
  status: z.string(),
  message: z
    .string()
    .nullish()
    .transform((message) => (message ? withoutMiddle(message, MESSAGE_HEAD, MESSAGE_TAIL) : undefined)),
};
const anything = z.unknown().optional();
const deployment = z.object({ ...health, replicas: z.array(z.object({ state: z.string() })).optional() });
const application = z.object({
  ...health,
  deployments: z.record(z.string(), deployment).nullish(),
  deployed_app_config: anything,
});
const instance = z.object({
  applications: z.record(z.string(), application),
  proxy_location: anything,
  http_options: anything,
  grpc_options: anything,
  target_capacity: anything,
});

/** Ray prints Python's form of a validation error: pydantic 1's up to Ray 2.54, and pydantic 2's since. */
function describeRejection(body: string): string {
  const errors = [...body.slice(0, 20_000).matchAll(/'loc': \(([^)]*)\), 'msg': (['"])(.*?)\2, 'type'/g)].map(
    ([, location = '', , message]) => {
      const path = location.replaceAll(/, (\d+)/g, '[$1]').replaceAll(', ', '.');
      return `${path.replaceAll(/\.?'__root__'|[',]/g, '') || 'config'}: ${message}`;
    },
  );
  return oneLine(`${REFUSED}: ${[...errors, ...validationErrors(body)].join('; ') || lastLineOf(body)}`, 700);
}

/** When many applications fail at once, only the ends of their messages are kept. */
function withinStatusLimit(applications: ServeState['applications']): ServeState['applications'] {
  if (JSON.stringify(applications).length <= MAX_STATUS_LENGTH) return applications;
  const shortened = JSON.stringify(applications, (key, value: unknown) =>
    key === 'message' && typeof value === 'string' ? withoutMiddle(value, 0, SHORT_MESSAGE) : value,
  );
  if (shortened.length > MAX_STATUS_LENGTH)
    throw new Error("Ray's answer lists more applications than a status can hold");
  return JSON.parse(shortened) as ServeState['applications'];
}

type Application = z.output<typeof application>;

const withoutReplicas = (deployments: NonNullable<Application['deployments']>) =>
  Object.fromEntries(
    Object.entries(deployments).map(([name, { status, message }]) => [name, { status, message }]),
  );

/**
 * A deployment that is scaled to zero starts a replica for a request. Ray lists no deployments while it imports an
 * edited application, or once that has failed, although the earlier replicas run on.
 */
function canAnswer({ status, deployments }: Application): boolean | undefined {
  if (status === RUNNING) return true;
  const all = Object.values(deployments ?? {});
  if (all.length === 0) return undefined;
  return all.every(
    ({ status, replicas }) =>
      AT_WORK.has(status) || (replicas?.some(({ state }) => !IDLE.has(state)) ?? true),
  );
}

function readState(reply: Reply): ServeState {
  if (reply.status !== 200) throw new Error(describeError(reply));
  const { data } = instance.safeParse(JSON.parse(reply.body));
  if (!data) throw new Error("Ray's answer does not describe Serve applications");
  const { applications, ...options } = data;
  const statuses = Object.entries(applications).map(
    ([name, { status, message, deployments }]): [string, ApplicationStatus] => [
      name || DEFAULT_APPLICATION,
      { status, message, serveDeploymentStatuses: deployments ? withoutReplicas(deployments) : undefined },
    ],
  );
  const configs = Object.values(applications).map((each) => each.deployed_app_config);
  const given = Object.entries(options).filter(([, value]) => value != null);
  const answers = new Set(Object.values(applications).map(canAnswer));
  const isWhole = configs.length > 0 && configs.every(Boolean);
  return {
    applications: withinStatusLimit(Object.fromEntries(statuses)),
    answers: answers.has(true) || (answers.has(undefined) && undefined),
    config: isWhole ? { ...Object.fromEntries(given), applications: configs } : undefined,
  };
}

export function serveProbe(endpoint: Endpoint, expected: ServeConfig | undefined): Probe<ServeState> {
  const names = expected ? applicationNames(expected) : [];
  return {
    endpoint,
    path: `${PATH}?api_type=declarative`,
    every: POLL_EVERY,
    eagerUntil: ({ applications }) => names.every((name) => applications[name]?.status === RUNNING),
    read: readState,
    assumed: {
      answers: true,
      applications: Object.fromEntries(names.map((name) => [name, { status: RUNNING }])),
    },
  };
}

export function deploy(endpoint: Endpoint, config: ServeConfig, change: 'applications' | 'capacity'): Call {
  return call({
    purpose: change === 'capacity' ? "set Serve's target capacity" : 'deploy the Serve applications',
    endpoint,
    method: 'PUT',
    path: PATH,
    body: config,
    whyFailed(reply) {
      if (isOk(reply)) return undefined;
      return reply.status === 400 ? describeRejection(reply.body) : describeError(reply);
    },
    events:
      change === 'capacity'
        ? { done: 'UpdatedServeTargetCapacity', failed: 'FailedToUpdateTargetCapacity' }
        : { done: 'UpdatedServeApplications', failed: 'FailedToUpdateServeApplications' },
  });
}

/** Whether Ray has turned a config down, as opposed to not answering. */
export function isRejectedBy({ pod }: Endpoint, refusals: readonly Refusal[]): boolean {
  return refusals.some(
    ({ action, replyStatus }) =>
      action.type === 'call' && action.endpoint.pod.metadata.uid === pod.metadata.uid && replyStatus === 400,
  );
}
