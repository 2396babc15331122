// The flags of logs, wait, rerun, suspend, resume and dashboard. Their code is loaded only when one of them runs.
import { type Command, Option } from 'commander';
import { EXIT, exitingWith } from '../jobs/exit-codes.ts';
import { countFrom, duration, jobName } from '../jobs/flag-values.ts';
import type { JobFlags } from '../jobs/session.ts';
import { examples } from '../options.ts';
import { addClusterOptions } from './run.ts';
import { addSubmitCommand } from './submit.ts';

type Run = (words: string[], flags: JobFlags) => Promise<void>;
const load = () => import('../jobs/commands.ts');

const WAIT_CODES = `
Exit codes:
  0  it succeeded, or is ready     ${EXIT.timedOut}  --timeout passed
  ${EXIT.failed}  it failed, or is invalid      ${EXIT.deleted}  it was deleted
  ${EXIT.error}  the command itself failed`;

export function addJobCommands(program: Command): void {
  const command = (name: string, description: string) =>
    addClusterOptions(
      program
        .command(name)
        .description(description)
        .argument('<workload...>', 'KIND/NAME, or a name alone')
        .option('-n, --namespace <name>', "instead of the context's"),
    );
  const run =
    (name: keyof Awaited<ReturnType<typeof load>>): Run =>
    async (words, flags) =>
      (await load())[name](words, flags);

  addSubmitCommand(program);
  command('logs', "print a workload's own output, or its pods' logs")
    .option('-f, --follow', 'go on printing, across retries, until a job has ended')
    .option('--tail <lines>', 'start with only the last lines of each log', countFrom(0))
    .option('--role <role>', "the pods of one role, such as head, worker, launcher or a group's name")
    .option('--pod <name>', 'one pod')
    .addOption(new Option('--all-pods', 'every pod, each line with its name').conflicts(['role', 'pod']))
    .option('-c, --container <name>', 'instead of the main one')
    .addOption(
      new Option('--attempt <number>', "what a job's history kept of an attempt that has ended")
        .argParser(countFrom(1))
        .conflicts('follow'),
    )
    .option('--timestamps', 'start each line with its time')
    .addHelpText(
      'after',
      examples('muster logs rayjob/train -f', 'muster logs mpijob/pi --role worker --tail 20'),
    )
    .action(run('logs'));
  exitingWith(
    command('wait', 'wait until a job has ended or another workload is ready, and say how it went'),
    run('wait'),
  )
    .option('--timeout <duration>', 'give up after this long, such as 90s or 2h (default: never)', duration)
    .addOption(new Option('--for <state>', 'wait for this state instead').choices(['running', 'suspended']))
    .addHelpText(
      'after',
      examples('muster wait rayjob/train && echo done', 'muster wait rayservice/chat --timeout 10m'),
    )
    .addHelpText('after', WAIT_CODES);
  exitingWith(
    command('rerun', "run a finished job again as a new one, or a RayCronJob's job now"),
    run('rerun'),
  )
    .option('--name <name>', 'of the new job (default: generated)', jobName)
    .option('-d, --detach', 'print its name and return, without following it')
    .option('--dry-run', 'only print the new job')
    .addHelpText('after', examples('muster rerun rayjob/train', 'muster rerun raycronjob/nightly --detach'));
  command('suspend', "stop a workload's pods and free its GPUs, until it is resumed")
    .option('--dry-run', 'only say what it would do to the pods')
    .addHelpText(
      'after',
      examples('muster suspend rayjob/train', 'muster suspend modelserving/chat --dry-run'),
    )
    .action(run('suspend'));
  command('resume', 'start a suspended workload again')
    .option('--dry-run', 'only say what it would do to the pods')
    .addHelpText('after', examples('muster resume rayjob/train'))
    .action(run('resume'));
  command('dashboard', "open Ray's dashboard, through the API server")
    .option('--port <port>', 'on 127.0.0.1 (default: 8265, or a free one)', countFrom(0, 65_535))
    .option('--no-open', 'only print the address, and start no browser')
    .addHelpText(
      'after',
      examples('muster dashboard rayjob/train', 'muster dashboard raycluster/dev --port 9000 --no-open'),
    )
    .action(run('dashboard'));
}
