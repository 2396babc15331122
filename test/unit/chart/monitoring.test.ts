import { readFileSync } from 'node:fs';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { choose } from '../../../src/operator/families.ts';
import { Operator } from '../../../src/operator/operator.ts';
import { packageFile } from '../../../src/sandbox/paths.ts';
import { writeKubeconfig } from '../../support/files.ts';

const read = (path) => readFileSync(packageFile(path), 'utf8');

async function metricNames() {
  const flags = {
    controllers: '*,gpupool',
    kubeconfig: writeKubeconfig({ server: 'https://never-asked.test' }),
  };
  const { metrics } = new Operator(await choose({ flags, env: {} }), { log: pino({ enabled: false }) });
  const own = metrics.registry.getMetricsAsArray().map(({ name }) => name);
  return { own, all: [...own, 'process_resident_memory_bytes', 'process_cpu_seconds_total'] };
}

test.each(['alerts.yaml', 'dashboard.json'])('%s asks only for metrics that exist', async (file) => {
  const asked = read(`charts/muster/files/${file}`).matchAll(/(\w+?)(?:_bucket)?\{job=/g);
  const names = [...asked].map(([, name]) => name);
  expect(names.length).toBeGreaterThan(3);
  expect((await metricNames()).all).toEqual(expect.arrayContaining(names));
});

test('every metric is documented', async () => {
  const page = read('docs/metrics.md');
  expect((await metricNames()).own.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
