// What may come next on a command line, read from the commands' own definitions.
import type { Command, Option } from 'commander';

export interface Candidate {
  word: string;
  description?: string;
}

/** What has been typed before the word that is being completed. */
export interface Typed {
  command: Command;
  /** By the option's attribute name, such as `namespace`. */
  values: Record<string, string>;
  operands: string[];
  /** The option that the next word is the value of. */
  awaited?: Option;
  /** After `--`, the words are another program's. */
  isPassedOn?: boolean;
}

/** The names that only a cluster knows. */
export interface Names {
  workloads(typed: Typed, word: string): Promise<Candidate[]>;
  namespaces(typed: Typed): Promise<Candidate[]>;
}

const NAMES_A_FILE = /<(file|path|archive|folder|dir)|^(file|archive)$/;

const optionNamed = ({ options }: Command, flag: string) =>
  options.find(({ short, long }) => flag === short || flag === long);

/** `--name=value` and `-nvalue`, as the flag and the value. */
function splitFlag(word: string): [flag: string, value?: string] {
  const [, flag, value] = /^(--[^=]+)=(.*)$/s.exec(word) ?? /^(-[^-])=?(.+)$/s.exec(word) ?? [];
  return flag ? [flag, value] : [word];
}

function read(program: Command, words: readonly string[]): Typed {
  const typed: Typed = { command: program, values: {}, operands: [] };
  for (const word of words) {
    const { command, awaited, operands, values } = typed;
    typed.awaited = undefined;
    if (awaited) values[awaited.attributeName()] = word;
    else if (word === '--') return { ...typed, isPassedOn: true };
    else if (word.startsWith('-')) {
      const [flag, value] = splitFlag(word);
      const option = optionNamed(command, flag);
      if (option && value !== undefined) values[option.attributeName()] = value;
      else if (option?.required) typed.awaited = option;
    } else if (word !== 'help' || command.commands.length === 0) {
      const subcommand = command.commands.find((each) => each.name() === word);
      if (subcommand) typed.command = subcommand;
      else operands.push(word);
    }
  }
  return typed;
}

const asCandidates = (words: readonly string[] = []) => words.map((word): Candidate => ({ word }));

async function valuesOf(option: Option, typed: Typed, names: Names): Promise<Candidate[] | 'files'> {
  if (NAMES_A_FILE.test(option.flags)) return 'files';
  return option.long === '--namespace' ? names.namespaces(typed) : asCandidates(option.argChoices);
}

async function allFor(typed: Typed, word: string, names: Names): Promise<Candidate[] | 'files'> {
  const { command, awaited, operands, isPassedOn } = typed;
  const help = command.createHelp();
  if (isPassedOn) return 'files';
  if (awaited) return valuesOf(awaited, typed, names);
  if (word.startsWith('-')) {
    const [flag, value] = splitFlag(word);
    const option = value !== undefined && flag.startsWith('--') && optionNamed(command, flag);
    if (!option)
      return help.visibleOptions(command).map(({ long = '', description }) => ({ word: long, description }));
    const values = await valuesOf(option, typed, names);
    return values === 'files' ? values : asCandidates(values.map((each) => `${flag}=${each.word}`));
  }
  if (command.commands.length > 0)
    return help
      .visibleCommands(command)
      .map((each) => ({ word: each.name(), description: each.description() }));
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  if (argument?.name() === 'workload') return names.workloads(typed, word);
  return NAMES_A_FILE.test(argument?.name() ?? '') ? 'files' : asCandidates(argument?.argChoices);
}

/** The last of `words` is the one to complete, and may be empty. */
export async function candidatesFor(
  program: Command,
  words: readonly string[],
  names: Names,
): Promise<Candidate[] | 'files'> {
  const word = words.at(-1) ?? '';
  const all = await allFor(read(program, words.slice(0, -1)), word, names);
  return all === 'files' ? all : all.filter((each) => each.word.startsWith(word));
}
