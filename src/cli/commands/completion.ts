import { Argument, type Command } from 'commander';
import { SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { candidatesFor, type Names } from '../completion/candidates.ts';
import { SCRIPTS } from '../completion/scripts.ts';
import { examples } from '../options.ts';

/** The last line of an answer. The form is that of kubectl's own completion, which can then complete the plugin. */
const [OFFER_FILES, OFFER_NO_FILES] = [':0', ':4'];
/** A shell hangs while it waits. */
const PATIENCE = 4 * SECOND;

const cluster = async () => (await import('../completion/cluster-names.ts')).clusterNames;
const names: Names = {
  workloads: async (typed, word) => (await cluster()).workloads(typed, word),
  namespaces: async (typed) => (await cluster()).namespaces(typed),
};

/** Answers `muster __complete WORDS...`, which commander must not parse: the words are half of another command. */
export async function complete(program: Command, words: readonly string[]): Promise<void> {
  const answer = (lines: string[]) => process.stdout.write(`${lines.join('\n')}\n`, () => process.exit(0));
  setTimeout(() => answer([OFFER_NO_FILES]), PATIENCE).unref();
  const found = await candidatesFor(program, words, names).catch((error: unknown) => {
    if (error instanceof UserError) return [];
    throw error;
  });
  if (found === 'files') answer([OFFER_FILES]);
  else
    answer([
      ...found.map(({ word, description }) => (description ? `${word}\t${description}` : word)),
      OFFER_NO_FILES,
    ]);
}

export function addCompletionCommand(program: Command): void {
  program
    .command('completion')
    .description('print a script with which your shell completes commands, flags and the names of workloads')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      examples(
        'source <(muster completion bash)  # in ~/.bashrc',
        'source <(muster completion zsh)  # in ~/.zshrc, after compinit',
        'muster completion fish > ~/.config/fish/completions/muster.fish',
      ),
    )
    .action((shell: keyof typeof SCRIPTS) => console.log(SCRIPTS[shell]));
}
