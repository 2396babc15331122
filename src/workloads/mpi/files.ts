import { type Action, keep } from '../../model/actions.ts';
import { configMaps } from '../../model/core-kinds.ts';
import { type Blueprint, childMetadata } from './blueprint.ts';
import { configName, TAKEN } from './names.ts';

/** The ConfigMap of the hostfile and the scripts, by file name. */
export function keepFiles(job: Blueprint, data: Record<string, string>): Action {
  return keep(
    configMaps,
    { metadata: childMetadata(job, configName(job)), data },
    { owns: ['data'], ...TAKEN },
  );
}
