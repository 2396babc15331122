import { configMaps } from '../../api/core-kinds.ts';
import { type Action, keep } from '../../plan/actions.ts';
import { childMetadata } from './blueprint.ts';
import { configName, TAKEN } from './names.ts';
import type { Run } from './runtime.ts';
import { GO_ON, waitOf } from './wait-for-workers.ts';

/** The ConfigMap of the hostfile and the scripts, by file name. */
export function keepFiles(run: Run, files: Record<string, string>): Action {
  const { job } = run;
  const data = { ...files };
  if (waitOf(run)?.isOver) data['discover_hosts.sh'] += `\n${GO_ON}\n`;
  return keep(
    configMaps,
    { metadata: childMetadata(job, configName(job)), data },
    { owns: ['data'], ...TAKEN },
  );
}
