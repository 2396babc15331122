import { annotate } from '../../../model/actions.ts';
import { isAvailable } from '../../../pods/state.ts';
import { type Workload, workloads } from '../api/workload.ts';
import { admissionOf, ADMITTED } from '../ledger.ts';
import { stalledCause } from '../reports.ts';
import { crewOf } from '../worker/crew.ts';
import { configOfRevision, revisionsOf } from '../worker/revision.ts';
import { workerTemplate } from '../worker/worker-pod.ts';
import { type Component, type Fleet, isSkipped, type Target, templateProblems } from './component.ts';

/** Its targets are workloads, each of which replaces its own workers once admitted. */
export const worker: Component<'worker'> = {
  name: 'worker',

  problems: (config) => templateProblems(config, () => workerTemplate(config).spec),

  fleet({ workloads: all, seen }, ledger): Fleet<Target & { object: Workload }> {
    const targets = all.flatMap((workload) => {
      const admission = admissionOf(workload);
      const { wanted, workers } = crewOf(workload, seen);
      if (!admission || (workload.spec?.isLocalGPU && wanted === 0)) return [];
      const revisionOf = revisionsOf(workload);
      const serving = workers.filter(
        (pod) => isAvailable(pod) && configOfRevision(revisionOf(pod)) === admission.hash,
      );
      return {
        object: workload,
        config: admission.hash,
        batch: admission.batch,
        ready: serving.length >= Math.max(wanted, workers.length),
        why: stalledCause(workload.status),
        skipped: isSkipped(workload),
      };
    });
    return {
      targets,
      admit: (chosen, batch) =>
        chosen.map(({ object }) => annotate(workloads, object, { [ADMITTED]: `${ledger.target}/${batch}` })),
    };
  },
};
