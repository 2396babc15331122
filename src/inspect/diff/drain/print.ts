import { listSome } from '../../../plan/cause.ts';
import { counted, type Paint, paragraphs, type Style, table } from '../../terminal/text.ts';
import type { Forecast, Obstacle, WorkloadForecast } from './forecast.ts';

const EFFECTS: Record<WorkloadForecast['effect'], [word: string, style: Style | undefined]> = {
  fails: ['fails', 'red'],
  stops: ['stops', 'red'],
  restarts: ['restarts', 'yellow'],
  atRisk: ['at risk', 'yellow'],
  serves: ['serves', 'green'],
  continues: ['continues', undefined],
  protected: ['protected', 'green'],
};

function headline({ nodes, completes, obstacles }: Forecast): string {
  const outcome = !completes
    ? 'would be blocked'
    : obstacles.length > 0
      ? 'would finish, after waiting'
      : 'would finish';
  return `A drain of ${listSome(nodes)} ${outcome}.`;
}

function workloadRow({ effect, kind, name, namespace = '', pods, why }: WorkloadForecast, paint: Paint) {
  const [word, style] = EFFECTS[effect];
  const lost = pods.evicted.length + pods.waiting.length;
  const cells = [namespace, `${kind}/${name}`, `${lost}/${lost + pods.blocked.length}`];
  return [...cells.map((cell) => paint(undefined, cell)), paint(style, word), paint(undefined, why)];
}

function obstacleLines({ effect, budgets, namespace, why, pods }: Obstacle, paint: Paint): string[] {
  const head = effect === 'blocks' ? paint('red', 'Blocked') : paint('yellow', 'Delayed');
  const names = `PodDisruptionBudget ${budgets.join(' and ')} in ${namespace}`;
  return [`${head} ${paint(undefined, `by ${names}: ${why}.`)}`, paint('dim', `  ${listSome(pods)}`)];
}

export function drainLines(forecast: Forecast, paint: Paint): string[] {
  const { workloads, obstacles, otherPods, kubectlFlags } = forecast;
  const rows = workloads.map((each) => workloadRow(each, paint));
  const notes = [
    workloads.length === 0 && "None of Muster's workloads has a pod there.",
    otherPods > 0 && `${counted(otherPods, 'other pod')} would have to go too.`,
    kubectlFlags.length > 0 && `kubectl drain needs ${kubectlFlags.join(' ')}.`,
    workloads.length > 0 && 'This assumes that other nodes have room for the new pods.',
  ];
  return paragraphs(
    [paint('bold', headline(forecast))],
    rows.length > 0 ? table([['NAMESPACE', 'WORKLOAD', 'EVICTED', 'EFFECT', 'WHY'], ...rows]) : [],
    obstacles.flatMap((each) => obstacleLines(each, paint)),
    notes.filter((note) => note !== false),
  );
}
