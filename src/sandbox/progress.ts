/** Tells the user what is going on while `work` runs. */
export type Progress = <T>(title: string, work: () => Promise<T>) => Promise<T>;

export const silently: Progress = (_title, work) => work();

const REMINDER_SECONDS = 20;

/** A running clock on a terminal; in a log, a line at each end of a step and one now and then in between. */
export function progressOn(stream: { isTTY?: boolean; write(text: string): unknown }): Progress {
  return async (title, work) => {
    const began = performance.now();
    const seconds = () => Math.round((performance.now() - began) / 1000);
    const show = (text: string) => stream.write(stream.isTTY ? `\r\x1b[K${text}` : `${text}\n`);
    const finish = (mark: string) => show(`${mark} ${title} (${seconds()} s)${stream.isTTY ? '\n' : ''}`);

    show(`… ${title}`);
    const clock = setInterval(
      () => show(`… ${title} (${seconds()} s)`),
      1000 * (stream.isTTY ? 1 : REMINDER_SECONDS),
    );
    try {
      const result = await work();
      finish('✓');
      return result;
    } catch (error) {
      finish('✗');
      throw error;
    } finally {
      clearInterval(clock);
    }
  };
}
