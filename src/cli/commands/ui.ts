// The flags of `muster ui`. Its code is loaded only when it runs.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { examples } from '../options.ts';
import { addClusterOptions, addPlanningOptions } from './run.ts';
import type { UiFlags } from './ui-serve.ts';

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError('Give a port up to 65535, or 0 for any.');
}

export function addUiCommand(program: Command): void {
  const command = addClusterOptions(program.command('ui'))
    .description('serve a live web page of the workloads and GPUs, on this machine and with your rights')
    .option('-n, --namespace <name>', "only this one (default: all, or the context's if you may not see all)")
    .option('--port <port>', 'on 127.0.0.1 (default: 8677, or any if that is taken)', parsePort)
    .option('--read-only', 'offer no action, and refuse any')
    .addOption(
      new Option(
        '--demo',
        'show a new sandbox with simulated GPUs, and healthy and stuck workloads',
      ).conflicts(['kubeconfig', 'context']),
    )
    .option('--leader-election-id <name>', "the operator's Lease", 'muster-leader')
    .addHelpText('after', examples('muster ui', 'muster ui -n research --read-only', 'muster ui --demo'))
    .action(async (flags: UiFlags) => (await import('./ui-serve.ts')).ui(flags));
  addPlanningOptions(command);
}
