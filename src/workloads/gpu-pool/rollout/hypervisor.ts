import { nodes as coreNodes } from '../../../api/core-kinds.ts';
import { labelOf } from '../../../api/objects.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { annotate } from '../../../plan/actions.ts';
import { type GpuNode, gpuNodes } from '../api/node.ts';
import { HASH } from '../labels.ts';
import { admissionOf, ADMITTED, configOfPod, formatAdmission, presumedBatch } from '../ledger.ts';
import { hypervisorOf, whyNodeIsDown } from '../node/health.ts';
import { hypervisorTemplate } from '../node/hypervisor-pod.ts';
import { stalledCause } from '../reports.ts';
import { type Component, type Fleet, isSkipped, type Target, templateProblems } from './component.ts';

/** Its targets are GPUNodes, each of which replaces its own pod once admitted. */
export const hypervisor: Component<'hypervisor'> = {
  name: 'hypervisor',

  problems: (config) => [
    ...templateProblems(config, () => hypervisorTemplate(config).spec),
    ...(config.portNumber === 0 ? [{ field: 'portNumber', message: 'must be from 1 to 65535' }] : []),
  ],

  podHashes: ({ nodes, settings, seen }) =>
    nodes.map((node) => labelOf(hypervisorOf(node, settings.namespace, seen) ?? {}, HASH)),

  fleet({ nodes, settings, seen }, ledger): Fleet<Target & { object: GpuNode }> {
    const targets = nodes.flatMap((node) => {
      const pod = hypervisorOf(node, settings.namespace, seen);
      const running = pod && configOfPod(pod, ledger);
      const { hash: config = running, batch = presumedBatch(running, ledger) } = admissionOf(node) ?? {};
      // It has never had a hypervisor, so there is nothing to replace.
      if (config === undefined) return [];
      const down = whyNodeIsDown(seen.get(coreNodes, node.metadata.name));
      return {
        object: node,
        config,
        batch,
        ready: !down && pod !== undefined && running === config && isAvailable(pod),
        why: down ?? stalledCause(node.status),
        held: down && 'is down',
        skipped: isSkipped(node),
      };
    });
    return {
      targets,
      admit: (chosen, batch) =>
        chosen.map(({ object }) =>
          annotate(gpuNodes, object, { [ADMITTED]: formatAdmission(ledger.target, batch) }),
        ),
    };
  },
};
