import type { Command } from 'commander';
import { printableLines } from '../../inspect/terminal/escape.ts';
import { UserError } from '../../lib/user-error.ts';

export const EXIT = { failed: 1, error: 2, timedOut: 3, deleted: 4 };

/** For a command whose 1 means that the workload failed, so that its own errors need another code. */
export function exitingWith<Flags>(
  command: Command,
  run: (words: string[], flags: Flags) => Promise<void>,
): Command {
  return command
    .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.error))
    .action(async (words: string[], flags: Flags) => {
      try {
        await run(words, flags);
      } catch (error) {
        console.error(error instanceof UserError ? printableLines(`muster: ${error.message}`) : error);
        process.exitCode = EXIT.error;
      }
    });
}
