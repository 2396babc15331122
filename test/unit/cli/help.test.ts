import { Command } from 'commander';
import { describe, expect, test, vi } from 'vitest';
import { candidatesFor } from '../../../src/cli/completion/candidates.ts';

const parse = vi.spyOn(Command.prototype, 'parseAsync').mockResolvedValue(undefined);
await import('../../../src/cli/program.ts');
const [program] = parse.mock.contexts;

const below = (command) =>
  command
    .createHelp()
    .visibleCommands(command)
    .filter(({ parent }) => parent);
const withAllBelow = (command) => [command, ...below(command).flatMap(withAllBelow)];
const pathOf = (command) => (command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name());

function helpOf(command) {
  let text = '';
  command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
  return text;
}

test.each(withAllBelow(program).map((command) => [pathOf(command), command]))(
  '%s --help has an example, with flags that exist',
  (path, command) => {
    const lines =
      helpOf(command)
        .split(/^Examples?:\n/m)[1]
        ?.split('\n') ?? [];
    const own = lines.filter((line) => line.includes(path));
    expect(own, "add .addHelpText('after', examples(…))").not.toEqual([]);
    for (const line of below(command).length > 0 ? [] : own) {
      const [rest] = line.slice(line.indexOf(path) + path.length).split(/ -- |[#|>)&;]/);
      const { unknown } = command.parseOptions(rest.trim().split(/\s+/));
      expect(unknown, line).toEqual([]);
    }
  },
);

describe('completion', () => {
  const names = {
    workloads: async ({ values }) => [{ word: `rayjob/in-${values.namespace}` }],
    namespaces: async () => [{ word: 'ml' }],
  };
  test.each([
    ['roll', ['rollout']],
    ['help roll', ['rollout']],
    ['rollout ', ['status', 'history', 'undo', 'pause', 'resume', 'help']],
    ['sandbox k', []],
    ['rollout undo --to', ['--to-revision']],
    ['run --zap-e', []],
    ['status -o ', ['text', 'json', 'yaml']],
    ['status --output=j', ['--output=json']],
    ['status -n ', ['ml']],
    ['why -n ml ', ['rayjob/in-ml']],
    ['why -nml --tail 3 r', ['rayjob/in-ml']],
    ['why --namespace=ml ', ['rayjob/in-ml']],
    ['why --tail ', []],
    ['completion z', ['zsh']],
    ['check -f ', 'files'],
    ['sandbox load ', 'files'],
  ])('of "%s"', async (line, expected) => {
    const found = await candidatesFor(program, line.split(' '), names);
    expect(found === 'files' ? found : found.map(({ word }) => word)).toEqual(expected);
  });
});
