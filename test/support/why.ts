// `muster why` in this process, which spares a test the start of another.
import { expect, inject } from 'vitest';
import { withCluster } from '../../src/cli/commands/setup.ts';
import { findWorkload, parseWorkloadQuery } from '../../src/inspect/live/find-workload.ts';
import { diagnose } from '../../src/inspect/why/diagnose.ts';
import { whyLines } from '../../src/inspect/why/print.ts';
import { until } from './cluster.ts';
import { plain } from './inspect.ts';

/** The diagnosis, with its `text`. Each namespace has its own Lease, so that tests do not see each other's operators. */
export async function why(
  { namespace },
  target,
  { kubeconfig = inject('kubeconfig'), flags = {}, ...options } = {},
) {
  let diagnosis;
  await withCluster({ ...flags, kubeconfig, namespace }, async (snapshot) => {
    const workload = await findWorkload(
      snapshot,
      parseWorkloadQuery([target], snapshot.planners.definitions),
      namespace,
    );
    diagnosis = await diagnose(workload, snapshot, {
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
