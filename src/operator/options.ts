import { InvalidArgumentError, Option } from 'commander';

/** The spellings that Go accepts, since settings come from the deployments of operators written in it. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(1|t|true)$/i.test(text)) return true;
  return /^(0|f|false)$/i.test(text) ? false : undefined;
}

/** A flag as Go reads it: `--flag`, `--flag=true` or `--flag=false`. It is undefined unless given. */
export function booleanOption(flag: string, description: string): Option {
  return new Option(`${flag} [boolean]`, description).argParser((text) => {
    const value = parseBoolean(text);
    if (value === undefined) throw new InvalidArgumentError('Use true or false.');
    return value;
  });
}
