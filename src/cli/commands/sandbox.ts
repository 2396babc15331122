import { type Command, InvalidArgumentError, Option } from 'commander';
import { shellQuote } from '../../api/names.ts';
import { UserError } from '../../lib/user-error.ts';
import type { BackgroundOptions } from '../../sandbox/background.ts';
import { DEFAULT_RAY_VERSION } from '../../sandbox/image/ray-version.ts';
import { countFrom } from '../jobs/flag-values.ts';
import { KUBERNETES_VERSIONS, NEWEST_KUBERNETES } from '../../sandbox/kubernetes-version.ts';
import { examples } from '../options.ts';

const MAX_SIMULATED_NODES = 5000;
const background = () => import('../../sandbox/background.ts');
const imageStore = () => import('../../sandbox/image/store.ts');
const nameOption = () =>
  new Option('--name <name>', 'which sandbox, when there are several').default('default');

interface Named {
  name: string;
}

function parseNodeCount(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_SIMULATED_NODES) return Number(text);
  throw new InvalidArgumentError(`Give a number of nodes from 1 to ${MAX_SIMULATED_NODES}.`);
}

function parseRayVersion(text: string): string {
  if (/^[1-9]\d?(\.(0|[1-9]\d{0,2})){2}$/.test(text)) return text;
  throw new InvalidArgumentError(`Give a release of Ray in full, such as ${DEFAULT_RAY_VERSION}.`);
}

export const rayVersionOption = () =>
  new Option(
    '--ray-version <version>',
    `the release of Ray in the sandbox's image (default: ${DEFAULT_RAY_VERSION})`,
  ).argParser(parseRayVersion);

async function progress() {
  return (await import('../../sandbox/progress.ts')).progressOn(process.stderr);
}

async function runningSandbox(name: string) {
  const { describeAbsence, findSandbox } = await background();
  const sandbox = await findSandbox(name);
  if (sandbox) return sandbox;
  throw new UserError(`${await describeAbsence(name)}. Start it with: muster sandbox up${nameFlag(name)}`);
}

const nameFlag = (name: string) => (name === 'default' ? '' : ` --name ${name}`);

async function up(options: Named & BackgroundOptions): Promise<void> {
  const sandbox = await (await background()).startInBackground(options, await progress());
  const image = (await imageStore()).builtImageOf(sandbox);
  const because = sandbox.whySimulated ? `, because ${sandbox.whySimulated}` : '';
  const pods = sandbox.realPods
    ? `Pods are real. Nothing can be pulled: use the image ${image}, or \`muster sandbox alias\` or \`load\`.`
    : `Pods are SIMULATED${because}. They are marked as running and ready, but nothing runs and no job will finish.`;
  console.error(`
The sandbox is up. ${pods}

  export KUBECONFIG=${shellQuote(sandbox.kubeconfig)}
  ${shellQuote(sandbox.kubectl)} get nodes
  muster sandbox down${nameFlag(options.name)}
`);
  console.log(sandbox.kubeconfig);
}

async function down({ name }: Named): Promise<void> {
  const { describeAbsence, findSandbox, stopSandbox } = await background();
  const sandbox = await findSandbox(name);
  if (sandbox) await stopSandbox(sandbox);
  console.error(
    sandbox ? `The sandbox "${name}" is gone.` : `Nothing to do: ${await describeAbsence(name)}.`,
  );
}

async function load(file: string, { name }: Named): Promise<void> {
  const [sandbox, { loadImages }] = await Promise.all([runningSandbox(name), imageStore()]);
  const names = await (await progress())(`Loading ${file}`, () => loadImages(sandbox, file));
  console.log(names.join('\n'));
}

async function alias(images: string[], { name }: Named): Promise<void> {
  const [sandbox, { aliasImage, builtImageOf }] = await Promise.all([runningSandbox(name), imageStore()]);
  await aliasImage(sandbox, images);
  for (const image of images) console.log(`${image} is now ${builtImageOf(sandbox)}`);
}

async function gpus(count: number, { name }: Named): Promise<void> {
  const { kubeconfig } = await runningSandbox(name);
  await (await import('../../sandbox/gpus.ts')).claimGpus(kubeconfig, count);
  console.log(`Each node now claims ${count} of nvidia.com/gpu. Pods that ask for one get no device.`);
}

export function addSandboxCommand(program: Command): void {
  const sandbox = program
    .command('sandbox')
    .description('run a small real Kubernetes cluster on this machine')
    .addHelpText('after', examples('export KUBECONFIG=$(muster sandbox up)'));
  sandbox
    .command('up')
    .description("start a sandbox with Muster's CRDs and operator, and print the path of its kubeconfig")
    .addOption(nameOption())
    .option('--simulate <nodes>', 'only mark pods as running, on this many nodes', parseNodeCount)
    .addOption(rayVersionOption().conflicts('simulate'))
    .addOption(
      new Option('--kubernetes-version <version>', `any but ${NEWEST_KUBERNETES} needs --simulate`).choices(
        KUBERNETES_VERSIONS,
      ),
    )
    .option('--no-operator', 'install the CRDs, but run no operator')
    .option('--gpu-pool', 'also run the GPUPool family, ready for examples/gpu-pool.yaml')
    .addHelpText(
      'after',
      examples('export KUBECONFIG=$(muster sandbox up)', 'muster sandbox up --simulate 100'),
    )
    .action(up);
  sandbox
    .command('down')
    .description('stop a sandbox and remove all of it')
    .addOption(nameOption())
    .addHelpText('after', examples('muster sandbox down'))
    .action(down);
  sandbox
    .command('load')
    .description('import the images in an archive')
    .argument('<archive>', 'from `docker save`, or in OCI layout; may be gzipped')
    .addOption(nameOption())
    .addHelpText('after', examples('muster sandbox load trainer.tar'))
    .action(load);
  sandbox
    .command('alias')
    .description("give the sandbox's Ray and MPI image another name, so that a manifest runs unchanged")
    .argument('<image...>', `such as rayproject/ray:${DEFAULT_RAY_VERSION}`)
    .addOption(nameOption())
    .addHelpText('after', examples('muster sandbox alias example.com/trainer:1'))
    .action(alias);
  sandbox
    .command('gpus')
    .description('have the nodes claim GPUs, so that pods which ask for them run, though they get none')
    .argument('<count>', 'on each node', countFrom(0, 1024))
    .addOption(nameOption())
    .addHelpText('after', examples('muster sandbox gpus 8'))
    .action(gpus);
  sandbox
    .command('keep <wishes>', { hidden: true })
    .action(async (options: string) => (await background()).keepSandbox(JSON.parse(options) as Named));
}
