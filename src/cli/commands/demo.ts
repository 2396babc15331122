import { type Command, InvalidArgumentError, Option } from 'commander';
import { UserError } from '../../lib/user-error.ts';
import type { DemoOptions } from '../demo/run.ts';
import { examples } from '../options.ts';
import { rayVersionOption } from './sandbox.ts';

/** An unset shell variable must not come to mean the current context. */
function notEmpty(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError('It cannot be empty.');
}

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('run one job in a sandbox, print its output, and clean up')
    .argument('[file]', 'a RayJob or an MPIJob, with the objects that it needs (default: a bundled Ray job)')
    .option('--context <name>', 'use this cluster of your kubeconfig instead of a sandbox', notEmpty)
    .option('--kubeconfig <file>', 'with --context: instead of KUBECONFIG or ~/.kube/config', notEmpty)
    .option('--image <image>', "instead of the image of the job's main containers", notEmpty)
    .addOption(rayVersionOption().conflicts('context'))
    .addOption(
      new Option('--simulate', 'run nothing, and show what Muster would do; works on any machine').conflicts(
        'context',
      ),
    )
    .addHelpText('after', examples('muster demo', 'muster demo examples/mpi-job.yaml'))
    .action(async (file: string | undefined, options: DemoOptions) => {
      if (options.kubeconfig && !options.context) {
        throw new UserError('--kubeconfig needs --context NAME, to say which cluster to use');
      }
      await (await import('../demo/run.ts')).runDemo(file, options);
    });
}
