// Holds a process to a share of one core, as a container's CPU limit does.
import { mkdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { controllersOf, hostHierarchies } from '../src/sandbox/node/cgroups.ts';

const PERIOD = 100_000;

const cpuHierarchy = () => hostHierarchies().find((each) => controllersOf([each]).includes('cpu'));

export function whyNoCpuLimit(): string | undefined {
  try {
    cpuLimit(100).remove();
    return undefined;
  } catch {
    return 'it needs the right to make a control group';
  }
}

export function cpuLimit(millicores: number) {
  const hierarchy = cpuHierarchy();
  if (!hierarchy) throw new Error('no control group limits the CPU');
  const folder = join(hierarchy.parent, `muster-bench-${process.pid}`);
  const quota = (PERIOD * millicores) / 1000;
  mkdirSync(folder, { recursive: true });
  if (hierarchy.controllers) writeFileSync(join(folder, 'cpu.cfs_quota_us'), String(quota));
  else writeFileSync(join(folder, 'cpu.max'), `${quota} ${PERIOD}`);
  return {
    /** Put before a command, limits it from its first instruction. */
    prefix: ['sh', '-c', 'echo $$ > "$0" && exec "$@"', join(folder, 'cgroup.procs')],
    remove: () => rmdirSync(folder),
  };
}
