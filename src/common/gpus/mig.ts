const PROFILE = /(\d)g\.?(\d+)gb/;
/** These profiles are of GPUs with four compute slices. Others have seven. */
const OF_FOUR = /^(1g6|2g12|4g24|2g48|4g96)$/;

/** The part of a GPU that the MIG profile in some text stands for, by its compute slices. Without one, the smallest. */
export function migShare(text: string): number {
  const [, slices = '1', memory] = PROFILE.exec(text) ?? [];
  return Number(slices) / (OF_FOUR.test(`${slices}g${memory}`) ? 4 : 7);
}
