// The demo where no pod can run: the operator's own planners, on objects in memory.
import type { KubeObject } from '../../api/objects.ts';
import { isAvailable } from '../../common/pods/state.ts';
import { isInvalidSpec } from '../../inspect/check/render.ts';
import { OwnerGraph } from '../../inspect/owner-graph.ts';
import { podsAmong, titleOf } from '../../inspect/planners.ts';
import { offlineSimulation, settleWithPeers } from '../../inspect/simulate-offline.ts';
import { rowOf, treeOf } from '../../inspect/status/overview.ts';
import { treeLines } from '../../inspect/status/print.ts';
import { paragraphs } from '../../inspect/terminal/text.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';
import { paint, plannersFor, printLines } from '../commands/setup.ts';
import type { Demo } from './manifest.ts';

const MAX_PODS = 1000;

const inNamespace = (manifest: Manifest) => ({
  ...manifest,
  metadata: { ...manifest.metadata, namespace: 'demo' },
});

export async function simulateDemo(demo: Demo): Promise<void> {
  const planners = await plannersFor({});
  const simulation = offlineSimulation(planners, { maxPods: MAX_PODS, now: Date.now() });
  const { store, writes } = simulation;
  for (const manifest of demo.others) simulation.apply(inNamespace(manifest));
  const created = simulation.apply(inNamespace(demo.job));
  settleWithPeers(simulation);
  const cause = simulation.causeOf(created);
  if (cause && isInvalidSpec(cause))
    throw new UserError(`${titleOf(created)} is not valid: ${cause.message}`);

  const tree = () => {
    const [graph, job] = [new OwnerGraph(store.all()), store.find(created) ?? created];
    return treeLines(
      rowOf(job, graph, planners, simulation.now),
      treeOf(job, graph, planners),
      simulation.now,
      paint,
    );
  };
  const afterLosing = (pod: KubeObject) => {
    const from = writes.length;
    store.delete(pod);
    settleWithPeers(simulation);
    const changes = writes.slice(from).filter(({ verb }) => verb === 'create' || verb === 'delete');
    return [
      paint('bold', `When ${titleOf(pod)} is deleted, Muster does this:`),
      ...changes.map(({ verb, object }) => paint(undefined, `  ${verb} ${titleOf(object)}`)),
    ];
  };
  const worker = podsAmong(store.all()).find(
    (pod) => pod.metadata.name.includes('-worker-') && isAvailable(pod),
  );
  printLines(
    paragraphs(
      [
        paint(
          'yellow',
          "SIMULATED: Muster's own planners run in memory. There is no cluster, and no container runs.",
        ),
      ],
      [paint('bold', `For ${titleOf(created)}, Muster creates this:`), ...tree()],
      worker ? afterLosing(worker) : [],
      ['The job itself did not run. To run it on a cluster that you have: muster demo --context NAME'],
    ),
  );
}
