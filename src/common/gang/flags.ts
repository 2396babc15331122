import { Option } from 'commander';
import { labelOf } from '../../api/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import { booleanOption } from '../../operator/options.ts';
import { knownSchedulers } from '../../operator/plugins.ts';
import type { Settings } from '../family.ts';
import { chosenByLabel, defaultScheduler, type GangScheduler } from './scheduler.ts';

/** A ModelServing names its scheduler in its spec. */
const FAMILIES = ['ray', 'mpi'] as const;
type GangFamily = (typeof FAMILIES)[number];

const NATIVE_API =
  "Kubernetes' own gang scheduling API is not supported yet; use --batch-scheduler with another scheduler";

/** The flags that several families read. */
export function gangOptions(): Option[] {
  return [
    new Option(
      '--batch-scheduler <name>',
      'gang scheduler: volcano, scheduler-plugins, yunikorn or kai-scheduler; per family, as in ray=volcano,mpi=default',
    ),
    booleanOption(
      '--enable-batch-scheduler',
      'let each Ray resource name its scheduler in the label ray.io/scheduler-name',
    ),
    new Option('--plugin <module>', 'add the schedulers of a JavaScript module; may be repeated').argParser(
      (specifier, earlier: string[] | undefined) => [...(earlier ?? []), specifier],
    ),
  ];
}

function named(name: string, known: readonly GangScheduler[]): GangScheduler {
  const found = known.find((scheduler) => scheduler.name === name);
  if (found) return found;
  if (/^kubernetes|^native$/i.test(name)) throw new UserError(`--batch-scheduler ${name}: ${NATIVE_API}`);
  const names = known.map((scheduler) => scheduler.name).join(', ');
  throw new UserError(`--batch-scheduler: there is no scheduler "${name}"; choose from ${names}`);
}

/** By family, with '' for all the rest. */
function parseChoices(flag: unknown, known: readonly GangScheduler[]): Map<string, GangScheduler> {
  const words = typeof flag === 'string' ? flag.split(',').map((word) => word.trim()) : [];
  const choices = new Map<string, GangScheduler>();
  for (const word of words.filter(Boolean)) {
    const split = word.indexOf('=');
    const family = word.slice(0, Math.max(split, 0));
    if (family && !FAMILIES.some((name) => name === family))
      throw new UserError(
        `--batch-scheduler: "${family}" cannot be set here; choose from ${FAMILIES.join(', ')}`,
      );
    if (choices.has(family))
      throw new UserError(`--batch-scheduler: ${family || 'the default for all families'} is set twice`);
    choices.set(family, named(word.slice(split + 1), known));
  }
  return choices;
}

/** KubeRay 1.1 gave the pods their cluster's priority class; later versions give it to the group alone. */
function withPodPriority(scheduler: GangScheduler): GangScheduler {
  return {
    ...scheduler,
    podChanges: (gang, role) => ({
      ...scheduler.podChanges(gang, role),
      priorityClassName: labelOf(gang.owner, 'ray.io/priority-class-name'),
    }),
  };
}

/** The scheduler that the flags give a family. */
export async function gangSchedulerFor(family: GangFamily, settings: Settings): Promise<GangScheduler> {
  const { batchScheduler, enableBatchScheduler, featureGates } = settings.flags;
  if (/KubernetesWAS\W+true/i.test(JSON.stringify(featureGates ?? '')))
    throw new UserError(`--feature-gates KubernetesWAS: ${NATIVE_API}`);
  const known = await knownSchedulers(settings);
  const choices = parseChoices(batchScheduler, known);
  const chosen = choices.get(family) ?? choices.get('');
  if (family !== 'ray' || enableBatchScheduler !== true) return chosen ?? defaultScheduler;
  if (chosen)
    throw new UserError('--enable-batch-scheduler and --batch-scheduler both choose for Ray; use one');
  return chosenByLabel('ray.io/scheduler-name', known.map(withPodPriority));
}
