// The flags of `muster submit`.
import { type Command, Option } from 'commander';
import { UserError } from '../../lib/user-error.ts';
import { EXIT, exitingWith } from '../jobs/exit-codes.ts';
import * as value from '../jobs/flag-values.ts';
import type { SubmitFlags } from '../jobs/submit.ts';
import { examples } from '../options.ts';
import { addClusterOptions } from './run.ts';

const EXAMPLES = examples(
  'muster submit -- python train.py',
  'muster submit --workers 4 --gpus 1 -- python train.py --epochs 3',
  'muster submit --mpi --workers 4 --image IMAGE -- python train.py',
  'muster submit -f job.yaml --workers 8 --dry-run',
);

const NOTES = `
The job's output goes to stdout. It exits with 0 if the job succeeds, ${EXIT.failed} if it fails, and
${EXIT.error} if it could not be submitted or followed. Ctrl-C leaves the job running.`;

async function submit(command: string[], flags: SubmitFlags): Promise<void> {
  // Without the --, a flag meant for the script could silently be taken for one of ours.
  if (command.length > 0 && process.argv.length - process.argv.indexOf('--') - 1 !== command.length)
    throw new UserError('put -- before the command, as in: muster submit --workers 2 -- python train.py');
  await (await import('../jobs/submit.ts')).submit(command, flags);
}

export function addSubmitCommand(program: Command): void {
  const command = program
    .command('submit')
    .description('run the code in this folder as a Ray or MPI job, and show its output')
    .usage('[options] -- <command...>')
    .argument('[command...]', 'what to run, in a copy of the folder; no shell reads it')
    .optionsGroup('The job:')
    .option('--mpi', 'an MPIJob, which runs the command as each rank (default: a RayJob)')
    .option('--image <image>', "default: Ray's own, with CUDA if there are --gpus", value.image)
    .option(
      '--workers <count>',
      'default: none for Ray, whose head then does the work, and 1 for MPI',
      value.countFrom(0, 5000),
    )
    .option('--gpus <count>', 'for each worker', value.countFrom(0, 1024))
    .option('--cpus <amount>', 'for each worker (default: 1, or 3 for each GPU)', value.cpus)
    .option('--memory <amount>', 'for each worker (default: 4Gi, or 12Gi for each GPU)', value.memory)
    .option(
      '--slots <count>',
      'MPI ranks on each worker (default: one for each GPU, or 1)',
      value.countFrom(1, 1024),
    )
    .option('--name <name>', "default: the script's, with a random ending", value.jobName)
    .option('-f, --filename <file>', 'a RayJob or MPIJob to start from; other flags change it')
    .optionsGroup('Its code and data:')
    .option('--working-dir <folder>', 'the folder to ship (default: this one)')
    .option('--include <path>', 'also ship this, though it is ignored; repeatable', value.repeated(String))
    .option(
      '--exclude <pattern>',
      'leave out, as a line of .gitignore would; repeatable',
      value.repeated(String),
    )
    .addOption(
      new Option('--no-code', 'ship nothing').conflicts(['workingDir', 'include', 'exclude', 'listFiles']),
    )
    .option(
      '--pip <package>',
      'for Ray to install, or a requirements .txt file; repeatable',
      value.repeated(String),
    )
    .option(
      '-e, --env <name[=value]>',
      'a variable, by default with its value here; repeatable',
      value.variable,
    )
    .option(
      '--secret <name>',
      'a Secret whose keys become variables; repeatable',
      value.repeated(value.objectName),
    )
    .option(
      '--volume <claim:path>',
      'mount a PersistentVolumeClaim; repeatable',
      value.repeated(value.volume),
    )
    .optionsGroup('Its limits and place:')
    .option('--retries <count>', 'after a failure of its own (default: 0)', value.countFrom(0, 1000))
    .option(
      '--disruption-retries <count>',
      'after an eviction or a lost node (default: 10)',
      value.countFrom(0, 1000),
    )
    .option('--deadline <duration>', 'fail it after this long, such as 12h', value.deadline)
    .option('--queue <name>', "one of Kueue's queues", value.objectName)
    .option('--label <key=value>', 'on the job; repeatable', value.label)
    .option('--node-selector <key=value>', "a label of the workers' nodes; repeatable", value.label)
    .option('--gpu-resource <name>', 'what --gpus asks for (default: nvidia.com/gpu)', value.resourceName)
    .option('--service-account <name>', 'for its pods', value.objectName)
    .option('--image-pull-secret <name>', 'for a private image', value.objectName)
    .option('-n, --namespace <name>', "instead of the context's");
  addClusterOptions(command)
    .optionsGroup('Instead of following it:')
    .option('-d, --detach', 'print its name and return')
    .option('--dry-run', 'only print the job')
    .addOption(new Option('--list-files', 'only print the files that would be shipped').conflicts('dryRun'))
    .addHelpText('after', EXAMPLES)
    .addHelpText('after', NOTES)
    .configureOutput({
      outputError(message, write) {
        const hint = message.includes('unknown option') ? '; the command and its own flags go after --' : '';
        write(`muster: ${message.replaceAll(/^error: |\s+$/g, '').replaceAll('\n', ' ')}${hint}\n`);
      },
    });
  exitingWith(command, submit);
}
