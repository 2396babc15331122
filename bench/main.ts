import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { drawChart } from './chart.ts';
import { isPeer } from './contenders.ts';
import { UPSTREAM } from './definitions.ts';
import { publish } from './publish.ts';
import { Results } from './results.ts';
import type { Scenario, Side } from './scenario.ts';
import { SCENARIOS } from './scenarios/all.ts';
import { Stage } from './stage.ts';
import { formatted, tablesOf } from './tables.ts';

interface Options {
  rounds: number;
  sides?: string[];
  small?: boolean;
  out?: string;
  publish?: boolean;
}

function wholeNumber(text: string): number {
  if (/^\d{1,3}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

function sideNames(list: string): string[] {
  const known = [...new Set(SCENARIOS.flatMap(({ sides }) => sides.map(({ name }) => name)))];
  if (list.split(',').every((name) => known.includes(name))) return list.split(',');
  throw new InvalidArgumentError(`Choose from: ${known.join(', ')}.`);
}

async function whyNot({ peers, obstacle }: Scenario, { contender }: Side): Promise<string | undefined> {
  const needed = isPeer(contender) ? [...peers.map(({ variable }) => variable), 'MUSTER_UPSTREAM_DATA'] : [];
  const missing = needed.filter((name) => !process.env[name]);
  return missing.length > 0 ? `set ${missing.join(' and ')}` : obstacle?.();
}

async function measure(scenario: Scenario, options: Options, out: string, results: Results): Promise<void> {
  if (options.rounds === 0) return;
  const { name, peers, roundTrip, realPods } = scenario;
  const sides: Side[] = [];
  for (const side of scenario.sides.filter((each) => options.sides?.includes(each.name) !== false)) {
    const reason = await whyNot(scenario, side);
    if (reason) console.error(`${name}, ${side.name}: skipped; ${reason}`);
    else sides.push(side);
  }
  for (let round = 0; round < options.rounds; round++) {
    // Every other round goes backwards, so that a machine that is slowing down favours no side.
    for (const { name: side, contender } of round % 2 ? sides.toReversed() : sides) {
      const logFile = join(out, `${name}-${side}.log`);
      rmSync(logFile, { force: true });
      const note = (text: string) => console.error(`${name}, ${side}, round ${round + 1}: ${text}`);
      const figures = await Stage.with({ contender, peers, roundTrip, realPods, logFile }, (stage) =>
        scenario.measure(stage, { side, small: options.small ?? false, note }),
      );
      results.add(scenario, side, round, figures);
      const told = Object.entries(figures).map(([figure, value]) => `${figure} ${formatted(value)}`);
      note(told.join(', '));
    }
  }
}

async function run(names: string[], options: Options): Promise<void> {
  const { out = join('bench-results', options.small ? 'small' : 'full') } = options;
  mkdirSync(out, { recursive: true });
  const results = new Results(join(out, 'runs.json'));
  if (!UPSTREAM && options.rounds > 0)
    console.error("Using Muster's own CRDs; set MUSTER_UPSTREAM_DATA for the peers'.");
  // Real pods have no small size, so a small run leaves them out unless they are named.
  const isChosen = ({ name, realPods }: Scenario) =>
    names.length > 0 ? names.includes(name) : !(options.small && realPods);
  for (const scenario of SCENARIOS.filter(isChosen)) await measure(scenario, options, out, results);

  writeFileSync(join(out, 'chart.svg'), drawChart(SCENARIOS, results));
  console.log(tablesOf(SCENARIOS, results));
  if (options.publish) await publish(results);
}

const program = new Command('make bench ARGS=');
await program
  .description('measure Muster, its peers and a bare client, each on a fresh control plane')
  .addArgument(new Argument('[scenario...]', '(default: all)').choices(SCENARIOS.map(({ name }) => name)))
  .option('--rounds <count>', 'runs of each side; 0 only reports on earlier runs', wholeNumber, 3)
  .option('--sides <list>', 'only these, such as muster,tuned', sideNames)
  .addOption(program.createOption('--small', 'a few workloads, to show that it works').conflicts('publish'))
  .option('--out <folder>', 'for the runs, logs and chart (default: in bench-results)')
  .option('--publish', 'rewrite the results in docs/performance.md')
  .action(run)
  .parseAsync();
