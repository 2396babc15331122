// GPUs or GPU-seconds by cause. The web page uses this too, so it imports nothing.

export const GPU_CAUSES = [
  'running',
  'pullingImages',
  'starting',
  'waitingForGang',
  'recovering',
  'hung',
  'idle',
  'finished',
] as const;

export type GpuCause = (typeof GPU_CAUSES)[number];
export type ByCause = Partial<Record<GpuCause, number>>;

export const CAUSE_WORDS: Record<GpuCause, string> = {
  running: 'running',
  pullingImages: 'pulling images',
  starting: 'starting',
  waitingForGang: 'waiting for the gang',
  recovering: 'recovering',
  hung: 'hung',
  idle: 'idle',
  finished: 'finished, not released',
};

export const totalOf = (amounts: ByCause): number => Object.values(amounts).reduce((a, b) => a + b, 0);
export const wastedOf = ({ running: _running, ...others }: ByCause): number => totalOf(others);

/** From a function of each cause, leaving out zeros. */
export function byCauseOf(amountOf: (cause: GpuCause) => number): ByCause {
  const entries = GPU_CAUSES.map((cause) => [cause, Math.round(amountOf(cause) * 1e4) / 1e4] as const);
  return Object.fromEntries(entries.filter(([, amount]) => amount > 0));
}

export function sumByCause(all: readonly ByCause[]): ByCause {
  return byCauseOf((cause) => all.reduce((sum, each) => sum + (each[cause] ?? 0), 0));
}

export const scaled = (amounts: ByCause, factor: number) =>
  byCauseOf((cause) => (amounts[cause] ?? 0) * factor);

export function largestCause(amounts: ByCause): GpuCause | undefined {
  const most = Math.max(...Object.values(amounts));
  return GPU_CAUSES.find((cause) => amounts[cause] === most);
}
