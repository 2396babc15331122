// The flags of render, check, diff, why and status. Their code is loaded only when one of them runs.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { printableLines } from '../../inspect/terminal/escape.ts';
import { parseDuration } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { examples, selectorOption } from '../options.ts';
import { addClusterOptions, addPlanningOptions } from './run.ts';
import type { Flags } from './setup.ts';
import type { TopFlags } from './top.ts';

const MAX_PODS = 10_000;
/** As with `kubectl diff`, where 1 means that there are differences. */
const DIFF_FAILED = 2;

function wholeNumber(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

function duration(text: string): number {
  const milliseconds = parseDuration(text) ?? 0;
  if (milliseconds > 0) return milliseconds;
  throw new InvalidArgumentError('Give a time in hours, minutes or seconds, such as 168h or 90m.');
}

const output = (...formats: string[]) =>
  new Option('-o, --output <format>', 'the form of the output').choices(formats).default(formats[0]);

function readingFiles(command: Command, areRequired = true): Command {
  const files = new Option(
    '-f, --filename <path...>',
    'YAML or JSON files, folders, or - for standard input',
  );
  return command
    .addOption(files.makeOptionMandatory(areRequired))
    .option('-R, --recursive', 'also read the folders inside a folder')
    .option('-n, --namespace <name>', 'for objects that name none')
    .option('--max-pods <count>', 'refuse to simulate more pods than this', wholeNumber, MAX_PODS);
}

function readingCluster(command: Command): Command {
  return addClusterOptions(command)
    .option('-n, --namespace <name>', "instead of the context's")
    .option('-A, --all-namespaces', 'look in all namespaces')
    .option('--leader-election-id <name>', "the operator's Lease", 'muster-leader')
    .addOption(output('text', 'json', 'yaml'));
}

const drainOption = () =>
  new Option(
    '--drain <node...>',
    'instead of -f: what draining these nodes would do, in all namespaces',
  ).conflicts(['filename', 'recursive', 'namespace', 'serverSide', 'forceConflicts']);

async function diff(flags: Flags & { drain?: string[] }): Promise<void> {
  try {
    if (flags.drain) await (await import('./drain.ts')).diffDrain(flags.drain, flags);
    else if (flags.filename) await (await import('./manifests.ts')).diff(flags);
    else throw new UserError('say what to foretell, with -f FILE or --drain NODE');
  } catch (error) {
    console.error(error instanceof UserError ? printableLines(`muster: ${error.message}`) : error);
    process.exitCode = DIFF_FAILED;
  }
}

export function addInspectCommands(program: Command): void {
  const command = (name: string, description: string) => program.command(name).description(description);
  const commands = [
    readingFiles(command('render', 'print the objects that Muster would create, without a cluster'))
      .addOption(output('yaml', 'json'))
      .addHelpText('after', examples('muster render -f job.yaml'))
      .action(async (flags: Flags) => (await import('./manifests.ts')).render(flags)),
    readingFiles(
      command('check', 'find the mistakes in manifests and sum up what they ask for, without a cluster'),
    )
      .addOption(output('text', 'json', 'yaml'))
      .addHelpText('after', examples('muster check -R -f manifests'))
      .action(async (flags: Flags) => (await import('./manifests.ts')).check(flags)),
    addClusterOptions(
      readingFiles(
        command('diff', 'say what applying manifests, or draining nodes, would do to the live workloads'),
        false,
      ),
    )
      .addOption(drainOption())
      .option('--server-side', 'as kubectl apply --server-side would')
      .option('--field-manager <name>', 'with --server-side', 'kubectl')
      .option('--force-conflicts', 'with --server-side')
      .addOption(output('text', 'json', 'yaml'))
      .addHelpText('after', examples('muster diff -f service.yaml'))
      .exitOverride(({ exitCode }) => process.exit(exitCode && DIFF_FAILED))
      .action(diff),
    readingCluster(command('why', 'say why a workload is stuck, and what to do about it'))
      .argument('<workload...>', 'KIND/NAME')
      .option('--tail <lines>', 'how many log lines to quote', wholeNumber, 10)
      .addHelpText('after', examples('muster why rayjob/train'))
      .action(async (words: string[], flags: Flags) => (await import('./live.ts')).why(words, flags)),
  ];
  commands.forEach(addPlanningOptions);
  readingCluster(command('history', "list a job's attempts, and why each ended"))
    .argument('<workload...>', 'KIND/NAME')
    .option('--attempt <number>', 'give the details of this one, not of the last', wholeNumber)
    .option('--tail <lines>', 'how many lines of each kept log to quote', wholeNumber, 10)
    .addHelpText(
      'after',
      examples('muster history mpijob/train', 'muster history rayjob/train --attempt 1 --tail 40'),
    )
    .action(async (words: string[], flags: Flags) => (await import('./live.ts')).history(words, flags));
  readingCluster(command('status', 'list all workloads, or draw the tree of one'))
    .argument('[workload...]', 'KIND or KIND/NAME')
    .option('-w, --watch', 'keep the output up to date')
    .addOption(selectorOption())
    .addHelpText('after', examples('muster status -l team=nlp --watch', 'muster status rayservice/chat'))
    .action(async (words: string[], flags: Flags) => (await import('./live.ts')).status(words, flags));
  readingCluster(command('top', 'show who holds and waits for GPUs, and where their time went'))
    .argument('[workload...]', 'workloads, namespaces, queues, nodes, KIND or KIND/NAME')
    .addOption(
      new Option('--sort-by <column>', 'put the most first')
        .choices(['held', 'pending', 'time', 'wasted'])
        .default('held'),
    )
    .option('--since <duration>', 'count only the time since then, such as 90m or 24h', duration)
    .addHelpText(
      'after',
      examples('muster top -A --sort-by wasted --since 24h', 'muster top nodes', 'muster top mpijob/train'),
    )
    .action(async (words: string[], flags: TopFlags) => (await import('./top.ts')).top(words, flags));
}
