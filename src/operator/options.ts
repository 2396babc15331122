import { InvalidArgumentError, Option } from 'commander';
import { type Flag, parseBoolean } from '../common/family.ts';

/** A flag as Go reads it: `--flag`, `--flag=true` or `--flag=false`. It is undefined unless given. */
export function booleanOption(flag: string, description: string): Option {
  return new Option(`${flag} [boolean]`, description).argParser((text) => {
    const value = parseBoolean(text);
    if (value === undefined) throw new InvalidArgumentError('Use true or false.');
    return value;
  });
}

export function optionOf({ usage, description, type }: Flag): Option {
  if (type === 'boolean') return booleanOption(usage, description ?? '');
  const option = new Option(usage, description).hideHelp(description === undefined);
  return type === 'list'
    ? option.argParser((text, earlier: string[] | undefined) => [...(earlier ?? []), text])
    : option;
}
