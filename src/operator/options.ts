import { InvalidArgumentError, Option } from 'commander';

/** A flag as Go reads it: `--flag`, `--flag=true` or `--flag=false`. It is undefined unless given. */
export function booleanOption(flag: string, description: string): Option {
  return new Option(`${flag} [boolean]`, description).preset('true').argParser((text) => {
    if (/^(1|t|true)$/i.test(text)) return true;
    if (/^(0|f|false)$/i.test(text)) return false;
    throw new InvalidArgumentError('Use true or false.');
  });
}
