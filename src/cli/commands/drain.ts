// muster diff --drain
import { disruptionsLeft, recoverySettings } from '../../common/recovery/settings.ts';
import { forecastDrain, isHarmed } from '../../inspect/diff/drain/forecast.ts';
import { loadDrain, nodeNames } from '../../inspect/diff/drain/load.ts';
import { drainLines } from '../../inspect/diff/drain/print.ts';
import { FAMILIES } from '../../operator/families.ts';
import { type Flags, paint, printAs, withCluster } from './setup.ts';

export async function diffDrain(words: readonly string[], flags: Flags): Promise<void> {
  const nodes = nodeNames(words);
  const { disruptionRetries } = recoverySettings({ flags, env: process.env });
  await withCluster(flags, async (snapshot) => {
    const { store, planners } = snapshot;
    const forecast = forecastDrain({
      nodes,
      pods: await loadDrain(nodes, snapshot),
      store,
      planners,
      rules: FAMILIES.flatMap(({ drainRules = [] }) => drainRules),
      now: Date.now(),
      disruptionsLeft: (job) => disruptionsLeft(job, disruptionRetries),
    });
    for (const gap of snapshot.describeGaps()) console.error(`muster: ${gap}`);
    printAs(flags, forecast, () => drainLines(forecast, paint));
    if (!forecast.completes || forecast.workloads.some(isHarmed)) process.exitCode = 1;
  });
}
