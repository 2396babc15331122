// The only file that uses the chart library, which is loaded with it.
import { BarController, BarElement, CategoryScale, Chart, LinearScale, Tooltip } from 'chart.js';
import { CAUSE_WORDS, GPU_CAUSES } from '../../../common/gpus/by-cause.ts';
import type { Bucket } from '../../api.ts';
import { amount, clockTime } from '../format.ts';

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

export class BarChart {
  readonly #chart: Chart<'bar', number[], string>;
  readonly #ended = new AbortController();
  readonly #theme = new MutationObserver(() => this.#chart.update());

  constructor(canvas: HTMLCanvasElement) {
    // A canvas knows no CSS variables, so each colour is looked up whenever the chart is drawn.
    const colour = (variable: string) => () => {
      canvas.style.color = `var(${variable})`;
      return getComputedStyle(canvas).color;
    };
    Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
    const ticks = { color: colour('--faint'), maxRotation: 0 };
    const axis = { stacked: true, border: { display: false } };
    this.#chart = new Chart(canvas, {
      type: 'bar',
      data: {
        datasets: GPU_CAUSES.map((cause) => ({
          label: CAUSE_WORDS[cause],
          data: [],
          backgroundColor: colour(`--${cause}`),
          categoryPercentage: 0.94,
        })),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: 'index', intersect: false },
        scales: {
          x: { ...axis, grid: { display: false }, ticks: { ...ticks, maxTicksLimit: 10 } },
          y: {
            ...axis,
            grid: { color: colour('--line'), drawTicks: false },
            ticks: { ...ticks, maxTicksLimit: 5, padding: 8 },
            title: { display: true, text: 'GPUs held', color: '#7d8596' },
          },
        },
        plugins: {
          tooltip: {
            filter: ({ raw }) => Number(raw) > 0,
            callbacks: { label: ({ dataset, raw }) => ` ${amount(Number(raw))} ${dataset.label}` },
          },
        },
      },
    });
    this.#theme.observe(document.documentElement, { attributeFilter: ['data-theme'] });
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#chart.update(), {
      signal: this.#ended.signal,
    });
  }

  show(buckets: readonly Bucket[]): void {
    const { data } = this.#chart;
    const span = (buckets.at(-1)?.to ?? 0) - (buckets[0]?.from ?? 0);
    data.labels = buckets.map(({ from }) => clockTime(from, span));
    for (const [index, cause] of GPU_CAUSES.entries()) {
      const dataset = data.datasets[index];
      if (dataset) dataset.data = buckets.map(({ gpus }) => gpus[cause] ?? 0);
    }
    this.#chart.update();
  }

  destroy(): void {
    this.#ended.abort();
    this.#theme.disconnect();
    this.#chart.destroy();
  }
}
