import { setTimeout as sleep } from 'node:timers/promises';
import { pino, stdTimeFunctions } from 'pino';
import { customResourceDefinition } from '../api/crd.ts';
import type { Kind } from '../api/kind.ts';
import { shellQuote } from '../api/names.ts';
import { type Client, connect } from '../kube/client.ts';
import { SECOND } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { readable } from '../operator/log.ts';
import { type Operator, startOperator } from '../operator/operator.ts';
import { DEFAULT_RAY_VERSION, rayImage } from '../sandbox/image/ray-version.ts';
import { whyNoRealPods } from '../sandbox/isolation.ts';
import { packageFile } from '../sandbox/paths.ts';
import { progressOn } from '../sandbox/progress.ts';
import { startSandbox } from '../sandbox/start.ts';
import { followJob } from './demo-follow.ts';
import { Guest } from './demo-guest.ts';
import { catchInterruptions, Interruption } from './demo-interruption.ts';
import type { Job, Standing, Visit } from './demo-kinds.ts';
import { type Demo, readDemo, replaceImage, replaceRayVersion, useSandboxImages } from './demo-manifest.ts';

const ANOTHER_OPERATOR_WAIT = 5 * SECOND;

export interface DemoOptions {
  context?: string;
  kubeconfig?: string;
  image?: string;
  rayVersion?: string;
}

type Cluster = Pick<DemoOptions, 'context' | 'kubeconfig'>;

// Only the job's output goes to stdout.
const say = (line: string) => console.error(line);
const progress = progressOn(process.stderr);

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
async function submit(demo: Demo, guest: Guest, client: Client, signal: AbortSignal): Promise<Visit> {
  signal.throwIfAborted();
  const namespace = await guest.createNamespace();
  for (const manifest of demo.others) await guest.create(manifest, namespace);
  signal.throwIfAborted();
  const { kind, object } = await guest.create(demo.job, namespace);
  const { name } = object.metadata;
  say(`Created ${kind.kind} ${name} in the namespace ${namespace}`);
  return { client, resource: kind as Kind<Job>, address: { namespace, name }, kind: demo.kind, signal, say };
}

async function inSandbox(demo: Demo, rayVersion = DEFAULT_RAY_VERSION): Promise<Standing> {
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
    const signal = AbortSignal.any([catchInterruptions(say), sandbox.failed]);
    const visit = await submit(demo, new Guest(client), client, signal);
    say(
      `To look around meanwhile: ${shellQuote(sandbox.kubectl)} --kubeconfig ${shellQuote(kubeconfig)} get pods -A`,
    );
    operator = await operatorFor(demo, { kubeconfig }, visit.address.namespace);
    return await followJob(visit);
  } finally {
    await operator?.kill();
    client.close();
    await progress('Removing the sandbox', sandbox.stop);
  }
}

/** Operators hold different Leases or none, but each gives a new job a status at once. */
async function isTakenUp({ client, resource, address, signal }: Visit): Promise<boolean> {
  const deadline = performance.now() + ANOTHER_OPERATOR_WAIT;
  while (!(await client.get(resource, address))?.status) {
    if (performance.now() > deadline) return false;
    await sleep(200);
    signal.throwIfAborted();
  }
  return true;
}

async function inContext(demo: Demo, cluster: Cluster): Promise<Standing> {
  const client = connect(cluster);
  const guest = new Guest(client);
  const signal = catchInterruptions(say);
  let operator: Operator | undefined;
  try {
    say(`Using the cluster at ${client.transport.server.origin}`);
    const added = await guest.define(definitionsFor(demo));
    for (const { kind } of added) say(`Installed the CRD of ${kind}`);
    const visit = await submit(demo, guest, client, signal);
    // Two operators would each create the job's pods.
    if (!added.some(({ kind }) => kind === demo.kind.kind) && (await isTakenUp(visit))) {
      say("The cluster's own operator has taken the job, so the demo starts none and only watches");
    } else {
      operator = await operatorFor(demo, cluster, visit.address.namespace);
    }
    return await followJob(visit);
  } finally {
    const leave = async () => {
      await guest.removeObjects();
      await operator?.stop();
      await guest.removeDefinitions();
    };
    if (guest.hasCreated) await progress('Removing what the demo created', leave);
    client.close();
    for (const what of guest.leftBehind) say(`Not removed: ${what}`);
    if (guest.leftBehind.length > 0) process.exitCode = 1;
  }
}

async function requireRealPods(file: string | undefined): Promise<void> {
  const why = await whyNoRealPods();
  if (!why) return;
  throw new UserError(
    `the sandbox cannot run pods here: ${why}. Run the demo on a cluster that you have, such as kind: ` +
      `muster demo ${file ? `${shellQuote(file)} ` : ''}--context NAME`,
  );
}

export async function runDemo(file: string | undefined, options: DemoOptions): Promise<void> {
  const { image, rayVersion, ...cluster } = options;
  const demo = await readDemo(file ?? packageFile('examples/ray-job.yaml'));
  if (image) replaceImage(demo, image);
  if (rayVersion) replaceRayVersion(demo, rayVersion);
  if (!cluster.context) await requireRealPods(file);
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
