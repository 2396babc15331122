// `muster run`, and those of its flags that other commands share.
import { type Command, Option } from 'commander';
import { FAMILIES, settingsFor } from '../../operator/families.ts';
import { createLogger } from '../../operator/log.ts';
import { startOperator } from '../../operator/operator.ts';
import { booleanOption, optionOf } from '../../operator/options.ts';
import { WEBHOOK_FLAGS } from '../../operator/webhooks.ts';
import { collectSooner, tuneNurseryForWork } from '../heap.ts';
import { examples } from '../options.ts';

const FORMATS = ['json', 'console'];

/** Flags of the operators that Muster replaces, which have nothing to set here. */
const WITHOUT_EFFECT = [
  '--reconcile-concurrency <n>',
  '--zap-devel [boolean]',
  '--zap-stacktrace-level <level>',
  '--zap-time-encoding <encoding>',
];

async function run(flags: Record<string, unknown>): Promise<void> {
  if (flags.dryRun) return (await import('./live.ts')).dryRun(flags);
  const log = createLogger(settingsFor({ flags, env: process.env }).flags);
  const stopping = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.once(signal, () => {
      log.info({ signal }, 'stopping');
      stopping.abort();
    });
  }
  collectSooner();
  try {
    const operator = await startOperator({ flags, env: process.env, log, signal: stopping.signal });
    operator.metrics.includeProcess();
    tuneNurseryForWork();
    await operator.finished;
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
  }
}

export function addRunCommand(program: Command): void {
  const command = addClusterOptions(program.command('run').description('run the operator'))
    .addOption(controllersOption())
    .option(
      '--dry-run',
      'write nothing; say what taking over would change, and exit 1 if a workload needs a look',
    )
    .option('--watch-namespace <list>', 'namespaces, separated by commas (default: all)')
    .addOption(booleanOption('--enable-leader-election', 'act only while holding the Lease (default: true)'))
    .option(
      '--leader-election-namespace <name>',
      "where the Lease is (default: the operator's own namespace)",
    )
    .option('--leader-election-id <name>', "the Lease's name (default: muster-leader)")
    .option('--ray-lease-namespace <name>', "where KubeRay's Lease is (default: beside Muster's)")
    .option('--mpi-lease-namespace <name>', "where mpi-operator's Lease is (default: beside Muster's)")
    .option('--metrics-addr <address>', 'where /metrics is served, or 0 (default: :8080)')
    .option(
      '--health-probe-bind-address <address>',
      'where /healthz and /readyz are served, or 0 (default: :8082)',
    )
    .addOption(
      booleanOption(
        '--use-kubernetes-proxy',
        'reach dashboards through the API server (default: when outside a cluster)',
      ),
    )
    .option('--qps <rate>', 'at most this many API requests a second (default: no limit)')
    .option('--burst <count>', 'with --qps, how many requests may go at once after a lull')
    .option('--zap-log-level <level>', 'debug, info, warn or error (default: info)')
    .addOption(
      new Option('--log-stdout-encoder <format>', '(default: console on a terminal, else json)').choices(
        FORMATS,
      ),
    )
    .addOption(new Option('--zap-encoder <format>').choices(FORMATS).hideHelp())
    .option('--log-file-path <file>', 'also append the log to this file')
    .addOption(new Option('--log-file-encoder <format>', '(default: json)').choices(FORMATS));
  for (const flag of WITHOUT_EFFECT) command.addOption(new Option(flag).hideHelp());
  addPlanningOptions(command)
    .addHelpText(
      'after',
      examples(
        'muster run --watch-namespace ml',
        'muster run --dry-run  # before taking over from another operator',
      ),
    )
    .action(run);
}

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
