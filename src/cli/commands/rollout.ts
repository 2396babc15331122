// The flags of `muster rollout`. Its code is loaded only when it runs.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration, SECOND } from '../../lib/time.ts';
import { examples, selectorOption } from '../options.ts';
import type { RolloutFlags } from './rollout-actions.ts';
import { addClusterOptions, addPlanningOptions } from './run.ts';

const STUCK_FOR = 30 * SECOND;

const actions = () => import('./rollout-actions.ts');

function revisionNumber(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number from muster rollout history.');
}

function duration(text: string): number {
  const milliseconds = parseDuration(text) ?? -1;
  if (milliseconds >= 0) return milliseconds;
  throw new InvalidArgumentError('Give a duration such as 90s or 10m.');
}

const output = () =>
  new Option('-o, --output <format>', 'the form of the output')
    .choices(['text', 'json', 'yaml'])
    .default('text');

export function addRolloutCommand(program: Command): void {
  const rollout = program
    .command('rollout')
    .description('follow, pause or undo a release of a RayService, ModelServing, GPUPool or RayCluster')
    .addHelpText('after', examples('muster rollout undo rayservice/chat'));
  const command = (name: string, description: string) =>
    addClusterOptions(rollout.command(name).description(description)).option(
      '-n, --namespace <name>',
      "instead of the context's",
    );
  const onSeveral = (name: string, description: string) =>
    command(name, description)
      .argument('[workload...]', 'KIND/NAME; with -l, a KIND or nothing')
      .addOption(selectorOption());

  onSeveral('status', 'wait until a rollout is over')
    .option('--no-watch', 'say how it stands, and do not wait')
    .option('--timeout <duration>', 'give up after this long (default: never)', duration)
    .addOption(
      new Option('--stuck-for <duration>', 'give up once it has been stuck for this long')
        .argParser(duration)
        .default(STUCK_FOR, '30s'),
    )
    .addOption(output())
    .addHelpText(
      'after',
      '\nExits 0 if it is complete, 1 if stuck or rolled back,\n2 if still under way, 3 if it waits for you.',
    )
    .addHelpText('after', examples('muster rollout status rayservice/chat --timeout 10m'))
    .action(async (words: string[], flags: RolloutFlags) => (await actions()).status(words, flags));
  onSeveral('history', 'list the revisions, and what each changed')
    .option('--revision <number>', 'list all the changes of this one', revisionNumber)
    .addOption(output())
    .addHelpText(
      'after',
      examples('muster rollout history modelserving/llm', 'muster rollout history -l team=nlp'),
    )
    .action(async (words: string[], flags: RolloutFlags) => (await actions()).history(words, flags));
  const undo = command('undo', 'go back to an earlier revision, after saying what that will do')
    .argument('<workload...>', 'KIND/NAME')
    .option('--to-revision <number>', '(default: the latest other one that completed)', revisionNumber)
    .option('--dry-run', 'only say what it would do')
    .option('-y, --yes', 'do not ask, even on a terminal')
    .addOption(output())
    .addHelpText(
      'after',
      examples(
        'muster rollout undo rayservice/chat',
        'muster rollout undo gpupool/shared --to-revision 3 --dry-run',
      ),
    )
    .action(async (words: string[], flags: RolloutFlags) => (await actions()).undo(words, flags));
  addPlanningOptions(undo);
  onSeveral('pause', 'stop replacing pods and moving requests; recovery goes on')
    .addHelpText('after', examples('muster rollout pause modelserving/llm'))
    .action(async (words: string[], flags: RolloutFlags) => (await actions()).pause(words, flags, true));
  onSeveral('resume', 'go on with a paused rollout')
    .addHelpText('after', examples('muster rollout resume modelserving/llm'))
    .action(async (words: string[], flags: RolloutFlags) => (await actions()).pause(words, flags, false));
}
