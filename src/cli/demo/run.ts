import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino, stdTimeFunctions } from 'pino';
import { customResourceDefinition } from '../../api/crd.ts';
import type { Kind } from '../../api/kind.ts';
import { shellQuote } from '../../api/names.ts';
import { type Client, connect } from '../../kube/client.ts';
import { SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { readable } from '../../operator/log.ts';
import { type Operator, startOperator } from '../../operator/operator.ts';
import { DEFAULT_RAY_VERSION, rayImage } from '../../sandbox/image/ray-version.ts';
import { NOT_ROOT, whyNoRealPods } from '../../sandbox/isolation.ts';
import { packageFile } from '../../sandbox/paths.ts';
import { progressOn } from '../../sandbox/progress.ts';
import { startSandbox } from '../../sandbox/start.ts';
import { CreatedObjects } from './created-objects.ts';
import { followJob, type JobProgress } from './follow.ts';
import type { Job, SubmittedJob } from './job-kinds.ts';
import { type Demo, readDemo, replaceImage, replaceRayVersion, useSandboxImages } from './manifest.ts';
import { simulateDemo } from './simulated.ts';
import { offerSudo } from './sudo.ts';

const ANOTHER_OPERATOR_WAIT = 5 * SECOND;

export interface DemoOptions {
  context?: string;
  kubeconfig?: string;
  image?: string;
  rayVersion?: string;
  simulate?: boolean;
}

type Cluster = Pick<DemoOptions, 'context' | 'kubeconfig'>;

// Only the job's output goes to stdout.
const say = (line: string) => console.error(line);
const progress = progressOn(process.stderr);

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Not a failure to report: the user asked for it, or stopped reading. */
class Interruption extends Error {
  readonly exitCode: number;

  constructor(signal: keyof typeof constants.signals) {
    super(`interrupted by ${signal}`);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** From now on, Ctrl-C or a closed output aborts the returned signal, so that there is time to clean up. */
function catchInterruptions(): AbortSignal {
  const controller = new AbortController();
  let firstAt = Infinity;
  for (const name of SIGNALS) {
    process.on(name, () => {
      const interruption = new Interruption(name);
      // One Ctrl-C can arrive twice: from the terminal, and passed on by npx.
      if (name === 'SIGINT' && performance.now() - firstAt > SECOND) process.exit(interruption.exitCode);
      if (controller.signal.aborted) return;
      firstAt = performance.now();
      say('Interrupted. A second Ctrl-C quits without waiting for the clean-up.');
      controller.abort(interruption);
    });
  }
  for (const stream of [process.stdout, process.stderr]) {
    stream.removeAllListeners('error').on('error', () => controller.abort(new Interruption('SIGPIPE')));
  }
  return controller.signal;
}

const definitionsFor = (demo: Demo) =>
  demo.family.definitions.filter(({ kind }) => demo.kind.needs.includes(kind.kind));

function operatorFor({ family }: Demo, cluster: Cluster, namespace: string): Promise<Operator> {
  const log = pino(
    {
      level: 'error',
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    { write: (record) => say(readable(record, false).trimEnd()) },
  );
  const alone = { enableLeaderElection: false, metricsAddr: '0', healthProbeBindAddress: '0' };
  return startOperator({
    log,
    flags: { ...cluster, ...alone, controllers: family.name, watchNamespace: namespace },
  });
}

/** The job comes last, so that its pods find what they mount. */
async function submit(
  demo: Demo,
  created: CreatedObjects,
  client: Client,
  signal: AbortSignal,
): Promise<SubmittedJob> {
  signal.throwIfAborted();
  const namespace = await created.createNamespace();
  for (const manifest of demo.others) await created.create(manifest, namespace);
  signal.throwIfAborted();
  const { kind, object } = await created.create(demo.job, namespace);
  const { name } = object.metadata;
  say(`Created ${kind.kind} ${name} in the namespace ${namespace}`);
  return { client, resource: kind as Kind<Job>, address: { namespace, name }, kind: demo.kind, signal, say };
}

async function inSandbox(demo: Demo, rayVersion = DEFAULT_RAY_VERSION): Promise<JobProgress> {
  for (const image of useSandboxImages(demo, rayVersion)) {
    say(`The sandbox's image ${rayImage(rayVersion)} stands in for ${image}`);
  }
  // Until this returns, Ctrl-C ends the process, and the sandbox goes with it.
  const sandbox = await startSandbox({
    definitions: definitionsFor(demo).map(customResourceDefinition),
    rayVersion,
    progress,
  });
  const { kubeconfig } = sandbox;
  const client = connect({ kubeconfig });
  let operator: Operator | undefined;
  try {
    const signal = AbortSignal.any([catchInterruptions(), sandbox.failed]);
    const submitted = await submit(demo, new CreatedObjects(client), client, signal);
    say(
      `To look around meanwhile: ${shellQuote(sandbox.kubectl)} --kubeconfig ${shellQuote(kubeconfig)} get pods -A`,
    );
    operator = await operatorFor(demo, { kubeconfig }, submitted.address.namespace);
    return await followJob(submitted);
  } finally {
    await operator?.kill();
    client.close();
    await progress('Removing the sandbox', sandbox.stop);
  }
}

/** Operators hold different Leases or none, but each gives a new job a status at once. */
async function isRunByAnotherOperator({ client, resource, address, signal }: SubmittedJob): Promise<boolean> {
  const deadline = performance.now() + ANOTHER_OPERATOR_WAIT;
  while (!(await client.get(resource, address))?.status) {
    if (performance.now() > deadline) return false;
    await sleep(200);
    signal.throwIfAborted();
  }
  return true;
}

async function inContext(demo: Demo, cluster: Cluster): Promise<JobProgress> {
  const client = connect(cluster);
  const created = new CreatedObjects(client);
  const signal = catchInterruptions();
  let operator: Operator | undefined;
  try {
    say(`Using the cluster at ${client.transport.server.origin}`);
    const added = await created.define(definitionsFor(demo));
    for (const { kind } of added) say(`Installed the CRD of ${kind}`);
    const submitted = await submit(demo, created, client, signal);
    // Two operators would each create the job's pods.
    if (!added.some(({ kind }) => kind === demo.kind.kind) && (await isRunByAnotherOperator(submitted))) {
      say("The cluster's own operator has taken the job, so the demo starts none and only watches");
    } else {
      operator = await operatorFor(demo, cluster, submitted.address.namespace);
    }
    return await followJob(submitted);
  } finally {
    const cleanUp = async () => {
      await created.removeObjects();
      await operator?.stop();
      await created.removeDefinitions();
    };
    if (created.hasCreated) await progress('Removing what the demo created', cleanUp);
    client.close();
    for (const what of created.leftBehind) say(`Not removed: ${what}`);
    if (created.leftBehind.length > 0) process.exitCode = 1;
  }
}

/** Whoever names a file wants its result, so only the bundled job is simulated unasked. */
async function withoutRealPods(why: string, demo: Demo, file: string | undefined): Promise<void> {
  process.exitCode = why === NOT_ROOT ? await offerSudo() : undefined;
  if (process.exitCode !== undefined) return;
  if (file) {
    throw new UserError(
      `the sandbox cannot run pods here: ${why}. Add --simulate, or run the job on a cluster that you have, ` +
        `such as kind: muster demo ${shellQuote(file)} --context NAME`,
    );
  }
  say(`The sandbox cannot run pods here: ${why}.\n`);
  await simulateDemo(demo);
}

export async function runDemo(file: string | undefined, options: DemoOptions): Promise<void> {
  const { image, rayVersion, simulate, ...cluster } = options;
  const demo = await readDemo(file ?? packageFile('examples/ray-job.yaml'));
  if (image) replaceImage(demo, image);
  if (rayVersion) replaceRayVersion(demo, rayVersion);
  if (simulate) return simulateDemo(demo);
  const why = cluster.context ? undefined : await whyNoRealPods();
  if (why) return withoutRealPods(why, demo, file);
  try {
    const { outcome, state, detail } = await (cluster.context
      ? inContext(demo, cluster)
      : inSandbox(demo, rayVersion));
    const job = `the ${demo.kind.kind}`;
    if (outcome !== 'succeeded') throw new UserError(`${job} did not succeed: ${detail || state}`);
    say(`Done: ${job} succeeded, ${Math.round(process.uptime())} s after the start.`);
  } catch (error) {
    if (!(error instanceof Interruption)) throw error;
    process.exitCode = error.exitCode;
  }
}
