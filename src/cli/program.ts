import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { printableLines } from '../inspect/terminal/escape.ts';
import { UserError } from '../lib/user-error.ts';
import { addCompletionCommand, complete } from './commands/completion.ts';
import { addCrdsCommand } from './commands/crds.ts';
import { addDemoCommand } from './commands/demo.ts';
import { addInspectCommands } from './commands/inspect.ts';
import { addJobCommands } from './commands/jobs.ts';
import { addRolloutCommand } from './commands/rollout.ts';
import { addRunCommand } from './commands/run.ts';
import { addSandboxCommand } from './commands/sandbox.ts';
import { addUiCommand } from './commands/ui.ts';
import { examples } from './options.ts';

const isPlugin = process.argv[1]?.endsWith('kubectl-muster');
const inOneLine = (message: string) => message.replaceAll(/^error: |\s+$/g, '').replaceAll('\n', ' ');

const program = new Command(isPlugin ? 'kubectl muster' : 'muster')
  .description(manifest.description)
  .version(manifest.version)
  .addHelpText(
    'after',
    examples('muster demo', 'muster submit -- python train.py', 'muster status', 'muster help rollout'),
  )
  .configureOutput({ outputError: (message, write) => write(`muster: ${inOneLine(message)}\n`) });
addJobCommands(program);
addRunCommand(program);
addCrdsCommand(program);
addInspectCommands(program);
addRolloutCommand(program);
addUiCommand(program);
addSandboxCommand(program);
addDemoCommand(program);
addCompletionCommand(program);

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  // kubectl runs a program of this name to complete a plugin's words.
  if (process.argv[1]?.endsWith('kubectl_complete-muster')) await complete(program, process.argv.slice(2));
  else if (process.argv[2] === '__complete') await complete(program, process.argv.slice(3));
  else await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(printableLines(`muster: ${error.message}`));
  process.exit(1);
}
