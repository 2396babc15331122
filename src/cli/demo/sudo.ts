import { spawnSync } from 'node:child_process';
import { createInterface } from 'node:readline/promises';
import { shellQuote } from '../../api/names.ts';
import { musterCommand } from '../../sandbox/paths.ts';
import { findProgram } from '../../sandbox/programs.ts';

/**
 * At a terminal, offers to run this command again as root, and returns its exit code if the user agrees. Root keeps a
 * cache of its own, so that it leaves no file in the user's home.
 */
export async function offerSudo(): Promise<number | undefined> {
  const sudo = findProgram('sudo');
  if (!sudo || !process.stdin.isTTY || !process.stderr.isTTY) return undefined;
  const command = musterCommand(...process.argv.slice(2));
  console.error(
    `Real pods need root. That would run:\n\n  sudo -H env PATH="$PATH" ${command.map(shellQuote).join(' ')}\n`,
  );
  // Without its own line editing, Ctrl-C still ends the process.
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write('Use sudo? Otherwise the demo is only simulated. [y/N] ');
  const answer: unknown = (await lines[Symbol.asyncIterator]().next()).value;
  lines.close();
  if (typeof answer !== 'string' || !/^y(es)?$/i.test(answer.trim())) return undefined;
  // The demo under sudo gets Ctrl-C too, and this process must wait for its clean-up.
  process.on('SIGINT', () => {});
  return (
    spawnSync(sudo, ['-H', 'env', `PATH=${process.env.PATH}`, ...command], { stdio: 'inherit' }).status ?? 1
  );
}
