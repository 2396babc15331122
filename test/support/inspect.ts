// `muster check` and `render` on manifests in memory.
import { plannersFor } from '../../src/cli/inspect-setup.ts';
import { readSource } from '../../src/inspect/files/read.ts';
import { review } from '../../src/inspect/offline/review.ts';
import { paintFor } from '../../src/inspect/print/text.ts';

export const plain = paintFor({}, {});

/** `content` is the text of a file named `f`, or some manifests. */
export async function reviewed(content, { namespace = 'default', maxPods = 10_000, ...flags } = {}) {
  const text =
    typeof content === 'string' ? content : content.map((each) => JSON.stringify(each)).join('\n---\n');
  const reading = readSource({ file: 'f', bytes: Buffer.from(text) });
  return review(reading, await plannersFor(flags), { namespace, maxPods });
}

export async function rendered(content, options = {}) {
  const { workloads } = await reviewed(content, options);
  return workloads.flatMap(({ outcome }) => outcome?.objects ?? []);
}
