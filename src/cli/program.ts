import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { printableLines } from '../inspect/terminal/escape.ts';
import { UserError } from '../lib/user-error.ts';
import { addCrdsCommand } from './commands/crds.ts';
import { addDemoCommand } from './commands/demo.ts';
import { addInspectCommands } from './commands/inspect.ts';
import { addRunCommand } from './commands/run.ts';
import { addSandboxCommand } from './commands/sandbox.ts';

const isPlugin = process.argv[1]?.endsWith('kubectl-muster');
const inOneLine = (message: string) => message.replaceAll(/^error: |\s+$/g, '').replaceAll('\n', ' ');

const program = new Command(isPlugin ? 'kubectl muster' : 'muster')
  .description(manifest.description)
  .version(manifest.version)
  .configureOutput({ outputError: (message, write) => write(`muster: ${inOneLine(message)}\n`) });
addRunCommand(program);
addCrdsCommand(program);
addInspectCommands(program);
addSandboxCommand(program);
addDemoCommand(program);

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(printableLines(`muster: ${error.message}`));
  process.exit(1);
}
