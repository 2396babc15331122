// Draws Muster's ratios to the tuned peers.
import type { Results } from './results.ts';
import type { Scenario } from './scenario.ts';
import { formatted } from './tables.ts';

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [900, 310, 70, 84, 24];
const [INK, FAINT, MET, MISSED] = ['#1f2328', '#656d76', '#0969da', '#bc4c00'];

const escaped = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

function element(name: string, attributes: Record<string, string | number>, text = ''): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => `${key}="${typeof value === 'number' ? Math.round(value * 10) / 10 : value}"`,
  );
  return `<${name} ${pairs.join(' ')}>${text}</${name}>`;
}

const label = (x: number, y: number, text: string, style = {}) =>
  element('text', { x, y, fill: INK, ...style }, escaped(text));

export function drawChart(scenarios: readonly Scenario[], results: Results): string {
  const groups = scenarios
    .map((scenario) => ({
      scenario,
      verdicts: results.verdicts(scenario).filter(({ target }) => target.against === 'tuned'),
    }))
    .filter(({ verdicts }) => verdicts.length > 0);
  const largest = Math.max(1, ...groups.flatMap(({ verdicts }) => verdicts.flatMap(({ values }) => values)));
  const xOf = (ratio: number) => LEFT + (ratio / largest) * (WIDTH - LEFT - RIGHT);

  const marks: string[] = [];
  let y = TOP;
  for (const { scenario, verdicts } of groups) {
    marks.push(label(16, y, `${scenario.title} (${scenario.peers[0]?.title})`, { 'font-weight': 600 }));
    for (const { target, value, values, met } of verdicts) {
      y += ROW;
      const limit = xOf(target.limit);
      marks.push(
        label(32, y, scenario.figures[target.figure]?.title ?? '', { fill: FAINT }),
        element('rect', {
          x: LEFT,
          y: y - 12,
          width: xOf(value) - LEFT,
          height: 15,
          fill: met ? MET : MISSED,
        }),
        ...values.map((each) =>
          element('circle', { cx: xOf(each), cy: y - 4.5, r: 2.5, fill: '#fff', stroke: INK }),
        ),
        element('line', { x1: limit, x2: limit, y1: y - 15, y2: y + 6, stroke: INK, 'stroke-width': 2 }),
        label(LEFT - 8, y, formatted(value), { 'text-anchor': 'end', 'font-weight': 600 }),
      );
    }
    y += ROW + 8;
  }
  const legend = 'Bars are medians, dots are rounds and ticks are targets. An orange bar misses its target.';
  const frame = [
    element('rect', { width: WIDTH, height: y, fill: '#fff' }),
    label(16, 28, 'Muster as a share of the tuned peer: shorter is better', {
      'font-size': 16,
      'font-weight': 600,
    }),
    label(16, 48, legend, { fill: FAINT }),
    element('line', {
      x1: xOf(1),
      x2: xOf(1),
      y1: TOP - 8,
      y2: y - 16,
      stroke: FAINT,
      'stroke-dasharray': '3 3',
    }),
    label(xOf(1), TOP - 14, 'tuned peer', { fill: FAINT, 'text-anchor': 'middle' }),
  ];
  const svg = { xmlns: 'http://www.w3.org/2000/svg', viewBox: `0 0 ${WIDTH} ${y}`, width: WIDTH };
  const font = { 'font-family': 'system-ui, sans-serif', 'font-size': 13 };
  return `${element('svg', { ...svg, ...font }, `\n${[...frame, ...marks].join('\n')}\n`)}\n`;
}
