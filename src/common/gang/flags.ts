import { isDnsSubdomain } from '../../api/names.ts';
import { labelOf } from '../../api/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import { checkedSetting, type Flag, flagText, type Settings } from '../family.ts';
import { BUILT_IN_SCHEDULERS } from './built-in.ts';
import { coscheduling } from './coscheduling.ts';
import { chosenByLabel, defaultScheduler, type GangScheduler } from './scheduler.ts';

/** A ModelServing names its scheduler in its spec. */
const FAMILIES = ['ray', 'mpi'] as const;
type GangFamily = (typeof FAMILIES)[number];

const NATIVE_API =
  "Kubernetes' own gang scheduling API is not supported yet; use --batch-scheduler with another scheduler";

/** The flags that several families read. */
export const GANG_FLAGS: readonly Flag[] = [
  {
    usage: '--batch-scheduler <name>',
    description:
      'gang scheduler: volcano, scheduler-plugins, yunikorn or kai-scheduler; per family, as in ray=volcano,mpi=default',
  },
  {
    usage: '--coscheduler-name <name>',
    description: `the schedulerName under which scheduler-plugins runs (default: ${coscheduling.schedulerName})`,
  },
  {
    usage: '--enable-batch-scheduler',
    description: 'let each Ray resource name its scheduler in the label ray.io/scheduler-name',
    type: 'boolean',
  },
  {
    usage: '--plugin <module>',
    description: 'add the schedulers of a JavaScript module; may be repeated',
    type: 'list',
  },
];

export function knownSchedulers({ flags, plugins = [] }: Settings): GangScheduler[] {
  const known = [...BUILT_IN_SCHEDULERS, ...plugins];
  const schedulerName = flagText(flags.coschedulerName);
  if (schedulerName === undefined) return known;
  checkedSetting('--coscheduler-name', schedulerName, isDnsSubdomain, "a scheduler's name");
  const other = known.find((each) => each !== coscheduling && each.schedulerName === schedulerName);
  if (other)
    throw new UserError(`--coscheduler-name: "${schedulerName}" is the name of another gang scheduler`);
  return known.map((each) => (each === coscheduling ? { ...each, schedulerName } : each));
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
export function gangSchedulerFor(family: GangFamily, settings: Settings): GangScheduler {
  const { batchScheduler, enableBatchScheduler, featureGates } = settings.flags;
  if (/KubernetesWAS\W+true/i.test(JSON.stringify(featureGates ?? '')))
    throw new UserError(`--feature-gates KubernetesWAS: ${NATIVE_API}`);
  const known = knownSchedulers(settings);
  const choices = parseChoices(batchScheduler, known);
  const chosen = choices.get(family) ?? choices.get('');
  if (family !== 'ray' || enableBatchScheduler !== true) return chosen ?? defaultScheduler;
  if (chosen)
    throw new UserError('--enable-batch-scheduler and --batch-scheduler both choose for Ray; use one');
  return chosenByLabel('ray.io/scheduler-name', known.map(withPodPriority));
}
