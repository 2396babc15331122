// V8's defaults suit a browser: they spend tens of megabytes to save a little time. These flags are read at each
// collection, so they may be set once running. One given on the command line or in NODE_OPTIONS wins.
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Both halves of the young generation. Larger is hardly faster, and smaller takes more collections. */
const NURSERY_BYTES = 8 * 2 ** 20;
/** How far the old generation grows between collections, where V8 would let it grow fourfold. */
const GROWTH_PERCENT = 40;

const isGiven = (flag: RegExp) => flag.test([...process.execArgv, process.env.NODE_OPTIONS].join(' '));

function letNurseryGrow(grow: boolean): void {
  if (!isGiven(/semi.space/)) setFlagsFromString(`--semi-space-growth-factor=${grow ? 2 : 1}`);
}

/** All that is allocated while loading survives, which V8 would take as a reason to grow. */
export function holdHeapWhileLoading(): void {
  letNurseryGrow(false);
}

/** Before the first lists, which leave more garbage than anything after them. */
export function collectSooner(): void {
  if (!isGiven(/heap.growing/)) setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT}`);
}

export function tuneNurseryForWork(): void {
  // For so small a nursery, waking other threads costs more than they save.
  if (!isGiven(/parallel.scavenge/)) setFlagsFromString('--no-parallel-scavenge');
  letNurseryGrow(true);
  const observer = new PerformanceObserver(() => {
    const nursery = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    if ((nursery?.space_size ?? Infinity) < NURSERY_BYTES) return;
    letNurseryGrow(false);
    observer.disconnect();
  });
  observer.observe({ entryTypes: ['gc'] });
}
