// What the commands' definitions share.
import { Option } from 'commander';

/** For `addHelpText('after', …)`. Each line is a whole shell command. */
export function examples(...lines: [string, ...string[]]): string {
  return ['', lines.length > 1 ? 'Examples:' : 'Example:', ...lines.map((line) => `  ${line}`)].join('\n');
}

export function selectorOption(): Option {
  return new Option(
    '-l, --selector <labels>',
    'only workloads with these labels, such as team=nlp,tier!=test',
  );
}
