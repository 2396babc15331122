// `muster why` in this process, which spares a test the start of another.
import { expect, inject } from 'vitest';
import { withCluster } from '../../src/cli/inspect-setup.ts';
import { diagnose } from '../../src/inspect/live/diagnose.ts';
import { findWorkload, parseTarget } from '../../src/inspect/live/target.ts';
import { whyLines } from '../../src/inspect/print/why.ts';
import { until } from './cluster.ts';
import { plain } from './inspect.ts';

/** The diagnosis, with its `text`. Each namespace has its own Lease, so that tests do not see each other's operators. */
export async function why({ namespace }, target, { kubeconfig = inject('kubeconfig'), ...options } = {}) {
  let diagnosis;
  await withCluster({ kubeconfig, namespace }, async (world) => {
    const workload = await findWorkload(world, parseTarget([target], world.planners.definitions), namespace);
    diagnosis = await diagnose(workload, world, {
      leaseName: namespace,
      tail: 10,
      now: Date.now,
      ...options,
    });
  });
  return { ...diagnosis, text: whyLines(diagnosis, plain).join('\n') };
}

/** Asks until the reason is the expected one. */
export function untilWhy(bed, target, reason, options = {}) {
  return until(async () => {
    const diagnosis = await why(bed, target, options);
    expect(diagnosis.reason, diagnosis.text).toBe(reason);
    return diagnosis;
  });
}
