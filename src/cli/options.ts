import { type Command, Option } from 'commander';
import { FAMILIES } from '../operator/families.ts';

export function addClusterOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'instead of KUBECONFIG, the pod’s ServiceAccount or ~/.kube/config')
    .option('--context <name>', 'the kubeconfig context to use');
}

export function controllersOption(): Option {
  const names = FAMILIES.map(({ name, onByDefault }) => (onByDefault ? name : `${name} (not in *)`)).join(
    ', ',
  );
  return new Option(
    '--controllers <list>',
    `workload families: ${names}; * for the defaults, -name to leave one out`,
  );
}

/** The flags that change what planners decide. */
export function addPlanningOptions(command: Command): Command {
  for (const family of FAMILIES) {
    for (const option of family.options?.() ?? []) {
      if (!command.options.some(({ long }) => long === option.long))
        command.addOption(option.helpGroup('Workload options:'));
    }
  }
  return command;
}
