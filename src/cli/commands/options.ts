import { type Command, Option } from 'commander';
import { FAMILIES } from '../../operator/families.ts';
import { optionOf } from '../../operator/options.ts';
import { WEBHOOK_FLAGS } from '../../operator/webhooks.ts';

export function addClusterOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'instead of KUBECONFIG, the pod’s ServiceAccount or ~/.kube/config')
    .option('--context <name>', 'the kubeconfig context to use');
}

export function controllersOption(): Option {
  const names = FAMILIES.map(({ name, onByDefault }) => (onByDefault ? name : `${name} (not in *)`));
  const help = `workload families: ${names.join(', ')}; * for the defaults, -name to leave one out`;
  return new Option('--controllers <list>', help);
}

/** The flags that change what planners decide. */
export function addPlanningOptions(command: Command): Command {
  const flags = new Set([...FAMILIES.flatMap((family) => family.flags ?? []), ...WEBHOOK_FLAGS]);
  for (const flag of flags) command.addOption(optionOf(flag).helpGroup('Workload options:'));
  return command;
}
