import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { chartFiles } from '../../../scripts/chart-files.ts';
import { CHART, helm, plainManifest } from '../../../scripts/helm.ts';
import { chooseFamilies, customResourceDefinitions } from '../../../src/operator/families.ts';
import { packageFile } from '../../../src/sandbox/paths.ts';
import { rendered, valuesFlag } from '../../support/chart.ts';

const EVERYTHING = {
  controllers: { gpupool: true },
  batchScheduler: 'ray=volcano,mpi=default',
  featureGates: { RayCronJob: false },
  rayConfig: { headSidecarContainers: [{ name: 'logs', image: 'logs' }] },
  leaseNamespaces: { ray: 'kuberay' },
  useKubernetesProxy: true,
  tolerations: [{ operator: 'Exists' }],
  monitoring: { serviceMonitor: true, alerts: true, dashboard: true, labels: { release: 'prometheus' } },
};

const ofKind = (objects, ...kinds) => objects.filter(({ kind }) => kinds.includes(kind));
const podOf = (objects) => ofKind(objects, 'Deployment')[0].spec.template.spec;

test('what is generated is current; if not, run `npm run chart`', async () => {
  const stale = [...(await chartFiles())].filter(
    ([path, text]) => readFileSync(join(CHART, path), 'utf8') !== text,
  );
  expect(stale.map(([path]) => path)).toEqual([]);
  expect(readFileSync(packageFile('deploy/muster.yaml'), 'utf8')).toBe(await plainManifest());
});

test('it passes the linter, and renders the same every time', async () => {
  expect(await helm('lint', '--strict', CHART, valuesFlag(EVERYTHING))).toContain('0 chart(s) failed');
  expect(await rendered(EVERYTHING)).toEqual(await rendered(EVERYTHING));
});

test("values become flags, and the image is this version's", async () => {
  const { containers, tolerations } = podOf(
    await rendered({ ...EVERYTHING, extraArgs: ['--qps=50', '--x=a: "b"'] }),
  );
  expect(tolerations).toEqual(EVERYTHING.tolerations);
  expect(containers[0].image).toBe(`muster-operator:${manifest.version}`);
  expect(containers[0].args).toEqual(
    expect.arrayContaining([
      '--controllers=gpupool,modelserving,mpi,ray',
      '--batch-scheduler=ray=volcano,mpi=default',
      '--feature-gates=RayCronJob=false',
      '--ray-lease-namespace=kuberay',
      '--x=a: "b"',
    ]),
  );
});

test("the chosen families' CRDs come with it, exactly as `muster crds` prints them", async () => {
  const crds = ofKind(
    await rendered({ controllers: { mpi: false } }, '--include-crds'),
    'CustomResourceDefinition',
  );
  const byName = (all) =>
    Object.fromEntries(all.map((crd) => [crd.metadata.name, JSON.parse(JSON.stringify(crd))]));
  expect(byName(crds)).toEqual(byName(customResourceDefinitions(chooseFamilies('*,-mpi'))));
});

test('common labels are on every object and on the pods, and in no selector', async () => {
  const commonLabels = { team: 'ml', release: 'ours', 'app.kubernetes.io/name': 'other' };
  const objects = await rendered({ ...EVERYTHING, commonLabels });
  const [{ spec }] = ofKind(objects, 'Deployment');
  for (const { metadata } of [...objects, spec.template])
    expect(metadata.labels).toMatchObject({ team: 'ml', 'app.kubernetes.io/name': 'muster' });
  expect(spec.selector.matchLabels).not.toHaveProperty('team');
  expect(ofKind(objects, 'ServiceMonitor')[0].metadata.labels.release).toBe('prometheus');
});

test("an existing service account, security contexts and probes replace the chart's, key by key", async () => {
  const objects = await rendered({
    serviceAccount: { create: false, name: 'ours' },
    podSecurityContext: { runAsUser: 1000, seccompProfile: null },
    securityContext: { readOnlyRootFilesystem: false },
    livenessProbe: { timeoutSeconds: 30 },
  });
  const { serviceAccountName, securityContext, containers } = podOf(objects);
  const subjects = objects.flatMap((each) => each.subjects ?? []).map(({ name }) => name);
  expect(new Set([serviceAccountName, ...subjects])).toEqual(new Set(['ours']));
  expect(ofKind(objects, 'ServiceAccount')).toEqual([]);
  expect(securityContext).toEqual({ runAsNonRoot: true, runAsUser: 1000 });
  expect(containers[0]).toMatchObject({
    securityContext: { readOnlyRootFilesystem: false, allowPrivilegeEscalation: false },
    livenessProbe: { httpGet: { path: '/healthz' }, timeoutSeconds: 30 },
  });
});

describe('permissions', () => {
  const rulesOf = (objects) => ofKind(objects, 'Role', 'ClusterRole').flatMap(({ rules }) => rules);

  test('have no wildcard, and never list or watch Secrets', async () => {
    const rules = rulesOf(await rendered(EVERYTHING));
    expect(JSON.stringify(rules)).not.toContain('*');
    const onSecrets = rules
      .filter(({ resources }) => resources.includes('secrets'))
      .flatMap(({ verbs }) => verbs);
    expect(onSecrets).toContain('get');
    expect(onSecrets.filter((verb) => verb === 'list' || verb === 'watch')).toEqual([]);
  });

  test('follow the families', async () => {
    const rules = JSON.stringify(rulesOf(await rendered({ controllers: { ray: false, mpi: false } })));
    expect(rules).toContain('modelservings');
    expect(rules).not.toMatch(/rolebindings|ray|mpi|pods\/exec/);
  });

  test('with watchNamespaces are bound only there, and for the Leases', async () => {
    const objects = await rendered({ watchNamespaces: ['a', 'b'], leaseNamespaces: { ray: 'kuberay' } });
    const bound = ofKind(objects, 'RoleBinding').map(
      ({ metadata }) => `${metadata.namespace} ${metadata.name}`,
    );
    expect(new Set(bound)).toEqual(
      new Set(['a ops:muster', 'b ops:muster', 'kuberay ops:muster:leases', 'ops ops:muster:leases']),
    );
    expect(ofKind(objects, 'ClusterRoleBinding')).toEqual([]);
  });
});

test.each([
  [{ replica: 1 }, "'replica' not allowed"],
  [{ serviceAccount: { create: false } }, 'serviceAccount.name: is required'],
  [{ watchNamespaces: 'a,b' }, '/watchNamespaces'],
  [{ controllers: { ray: false, mpi: false, modelserving: false } }, 'turn on at least one family'],
  [{ controllers: { gpupool: true }, watchNamespaces: ['a'] }, 'turn it off, or empty watchNamespaces'],
])('%j is refused', async (values, message) => {
  await expect(rendered(values)).rejects.toThrow(message);
});
