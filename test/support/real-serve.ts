// The example's application on real Ray Serve, and a client pod that never stops asking it.
import { expect } from 'vitest';
import { until } from './cluster.ts';
import { onSandboxRay, RAY_IMAGE } from './ray-image.ts';
import { readManifests } from './upstream.ts';

/** Each request has a connection of its own and is never retried. Any failure is counted, under its error. */
const CLIENT = `
import collections, json, sys, threading, time, urllib.request
counts, lock = collections.Counter(), threading.Lock()
def ask():
    while True:
        try:
            outcome = urllib.request.urlopen(sys.argv[1], timeout=30).read().decode()
        except Exception as error:
            outcome = "LOST " + repr(error)
        with lock:
            counts[outcome] += 1
        time.sleep(0.03)
while True:
    try:
        urllib.request.urlopen(sys.argv[1], timeout=5)
        break
    except Exception:
        time.sleep(0.5)
for _ in range(4):
    threading.Thread(target=ask, daemon=True).start()
while True:
    time.sleep(0.5)
    with lock:
        print(json.dumps(counts), flush=True)
`;

export function greeterExample() {
  const manifests = readManifests(new URL('../../examples/ray-service.yaml', import.meta.url));
  const [service, configMap] = onSandboxRay(manifests);
  service.spec.rayClusterDeletionDelaySeconds = 5;
  return { service, configMap };
}

export const useRelease = (release) => (spec) => {
  const { env } = spec.rayClusterConfig.headGroupSpec.template.spec.containers[0];
  env.find(({ name }) => name === 'RELEASE').value = release;
};

export const replaceInConfig = (from, to) => (spec) =>
  (spec.serveConfigV2 = spec.serveConfigV2.replace(from, to));

/** Counting starts with the first answer. */
export async function startClient(bed, url) {
  const container = { name: 'client', image: RAY_IMAGE, command: ['python', '-c', CLIENT, url] };
  await bed.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'client' },
    spec: { containers: [container] },
  });
  const totals = async () => JSON.parse((await bed.podLog('client')).trim().split('\n').at(-1));
  const sum = (counts) => Object.values<number>(counts).reduce((a, b) => a + b, 0);
  let counted = await until(totals);

  const since = async () => {
    const entries = Object.entries<number>(await totals()).map(([answer, count]) => [
      answer,
      count - (counted[answer] ?? 0),
    ]);
    return Object.fromEntries(entries.filter(([, count]) => count > 0));
  };
  return {
    untilAnswered: (answer) => until(async () => (await since())[answer]),
    /** Waits for 1,000 requests since the last call, and expects exactly these answers. None falls between two calls. */
    async expectOnly(phase, answers) {
      const counts = await until(async () => {
        const now = await since();
        return sum(now) >= 1000 && now;
      });
      console.log(`${phase}: ${sum(counts)} requests`, counts);
      expect.soft(Object.keys(counts).toSorted(), phase).toEqual(answers.toSorted());
      for (const [answer, count] of Object.entries<number>(counts))
        counted = { ...counted, [answer]: (counted[answer] ?? 0) + count };
    },
  };
}
