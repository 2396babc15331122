// `muster check` and `render` on manifests in memory.
import { plannersFor } from '../../src/cli/commands/setup.ts';
import { review } from '../../src/inspect/check/review.ts';
import { parseFile } from '../../src/inspect/manifests/read.ts';
import { paintFor } from '../../src/inspect/terminal/text.ts';

export const plain = paintFor({}, {});

/** `content` is the text of a file named `f`, or some manifests. */
export async function reviewed(content, { namespace = 'default', maxPods = 10_000, ...flags } = {}) {
  const text =
    typeof content === 'string' ? content : content.map((each) => JSON.stringify(each)).join('\n---\n');
  const manifests = parseFile({ file: 'f', bytes: Buffer.from(text) });
  return review(manifests, await plannersFor(flags), namespace, maxPods);
}

export async function rendered(content, options = {}) {
  const { workloads } = await reviewed(content, options);
  return workloads.flatMap((each) => each.rendered?.objects ?? []);
}
