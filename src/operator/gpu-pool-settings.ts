import { Option } from 'commander';
import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue, isServiceName } from '../api/names.ts';
import type { Settings } from '../common/family.ts';
import type { AdmissionOptions } from '../engine/admission/server.ts';
import { UserError } from '../lib/user-error.ts';
import { DEFAULT_SETTINGS, type GpuPoolSettings } from '../workloads/gpu-pool/settings.ts';
import { parseBindAddress } from './endpoints.ts';

export function gpuPoolOptions(): Option[] {
  const { namespace, schedulerName, nodeLabel } = DEFAULT_SETTINGS;
  return [
    new Option(
      '--gpu-pool-namespace <name>',
      `where hypervisors run (default: OPERATOR_NAMESPACE, or ${namespace})`,
    ),
    new Option('--gpu-worker-scheduler <name>', `the scheduler of GPU workers (default: ${schedulerName})`),
    new Option(
      '--gpu-node-label <key=value>',
      `only such Nodes join a GPUPool (default: INITIAL_GPU_NODE_LABEL_SELECTOR, or ${nodeLabel.key}=${nodeLabel.value})`,
    ),
    new Option(
      '--webhook-bind-address <address>',
      "where GPUPool's webhook is served, or 0 (default: :9443)",
    ),
    new Option(
      '--webhook-service <name>',
      "its Service, in the operator's namespace (default: muster-webhook)",
    ),
    new Option('--webhook-url <url>', 'where the API server reaches it instead, as from outside the cluster'),
    new Option(
      '--webhook-failure-policy <policy>',
      'while it is away, Ignore admits pods unchanged and Fail refuses them (default: Ignore)',
    ),
  ];
}

function textOf(flag: unknown, fallback: string): string {
  return typeof flag === 'string' && flag !== '' ? flag : fallback;
}

function checked(flag: string, value: string, isValid: (text: string) => boolean, expected: string): string {
  if (!isValid(value)) throw new UserError(`${flag}: "${value}" is not ${expected}`);
  return value;
}

function nodeLabelOf(text: string): GpuPoolSettings['nodeLabel'] {
  const [key = '', value, ...more] = text.split('=');
  if (value === undefined || more.length > 0 || !isLabelKey(key) || !isLabelValue(value))
    throw new UserError(`--gpu-node-label: "${text}" is not one label, as in nvidia.com/gpu.present=true`);
  return { key, value };
}

export function gpuPoolSettings({ flags, env }: Settings): GpuPoolSettings {
  if (textOf(flags.watchNamespace, '').replaceAll(/[\s,]/g, '') !== '')
    throw new UserError(
      '--watch-namespace: a GPUPool spans the cluster; leave out this flag, or gpupool from --controllers',
    );
  const namespace = textOf(flags.gpuPoolNamespace, env.OPERATOR_NAMESPACE || DEFAULT_SETTINGS.namespace);
  const scheduler = textOf(flags.gpuWorkerScheduler, DEFAULT_SETTINGS.schedulerName);
  const nodeLabel = textOf(flags.gpuNodeLabel, env.INITIAL_GPU_NODE_LABEL_SELECTOR ?? '');
  return {
    namespace: checked('--gpu-pool-namespace', namespace, isDnsLabel, "a namespace's name"),
    schedulerName: checked('--gpu-worker-scheduler', scheduler, isDnsSubdomain, "a scheduler's name"),
    nodeLabel: nodeLabel ? nodeLabelOf(nodeLabel) : DEFAULT_SETTINGS.nodeLabel,
    detectUsedGpus: env.NVIDIA_OPERATOR_PROGRESSIVE_MIGRATION === 'true',
  };
}

function isHttpsOrigin(text: string): boolean {
  return URL.canParse(text) && new URL(text).href === `https://${new URL(text).host}/`;
}

/** Undefined if the webhook is turned off. */
export function webhookSettings({
  flags,
}: Settings): Pick<AdmissionOptions, 'listen' | 'route' | 'failurePolicy'> | undefined {
  const listen = parseBindAddress('--webhook-bind-address', textOf(flags.webhookBindAddress, ':9443'));
  const url = textOf(flags.webhookUrl, '');
  const service = textOf(flags.webhookService, 'muster-webhook');
  const failurePolicy = textOf(flags.webhookFailurePolicy, 'Ignore');
  if (failurePolicy !== 'Ignore' && failurePolicy !== 'Fail')
    throw new UserError(`--webhook-failure-policy: "${failurePolicy}" is not Ignore or Fail`);
  const route = url
    ? { url: new URL(checked('--webhook-url', url, isHttpsOrigin, 'https://host or https://host:port')) }
    : { service: checked('--webhook-service', service, isServiceName, "a Service's name") };
  return listen && { listen, route, failurePolicy };
}
