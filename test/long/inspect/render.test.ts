// Every upstream sample, rendered and also given to the operator on a real API server, whose writes are recorded.
import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { namespaces, pods, serviceAccounts } from '../../../src/api/core-kinds.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { pathOf } from '../../../src/kube/client.ts';
import { applyMergePatch } from '../../../src/lib/json.ts';
import { FAMILIES } from '../../../src/operator/families.ts';
import { schemaFor, withDefaults } from '../../../src/simulate/defaults.ts';
import { gateways, httpRoutes } from '../../../src/workloads/ray/service/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { deleteCustomResources, kindOf, useCrds } from '../../support/crds.ts';
import { faultProxy } from '../../support/fault-proxy.ts';
import { reviewed } from '../../support/inspect.ts';
import { acceptedStatus } from '../../support/ray-service.ts';
import { StandInServe } from '../../support/stand-in-serve.ts';
import { describeWithUpstream, upstreamCrd, upstreamSamples } from '../../support/upstream.ts';

const PATIENCE = 150_000;
const YEARLY = { schedule: '0 0 1 1 *' };
const FOLDERS = ['kuberay', 'kuberay-1.1', 'mpi-operator', 'training-operator', 'kthena'];
const definitions = FAMILIES.flatMap((family) => family.definitions);

/** Without what is drawn at random or read from the clock. */
function comparable(objects) {
  const texts = objects.map((object) => {
    const { metadata, stringData, ...rest } = structuredClone(
      withDefaults(object, schemaFor(object, definitions)),
    );
    for (const owner of metadata.ownerReferences ?? []) delete owner.uid;
    if (rest.kind === 'Secret') rest.data = Object.keys({ ...rest.data, ...stringData }).toSorted();
    // A sidecar's command holds the job's random ID, and so the pod's hashes are random too.
    if (rest.spec?.containers?.some(({ name }) => name === 'ray-job-submitter')) {
      for (const key of Object.keys(metadata.annotations))
        if (key.endsWith('-hash')) delete metadata.annotations[key];
    }
    return JSON.stringify({ ...rest, metadata: { ...metadata, uid: undefined, resourceVersion: undefined } })
      .replaceAll(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, '<uid>')
      .replaceAll(/\d{4}-\d\d-\d\dT[\d:.]+Z|(?<=-)\d{8}\b/g, '<time>')
      .replaceAll(/-[bcdfghjklmnpqrstvwxz2456789]{5}\b/g, '-xxxxx');
  });
  const keyOf = ({ kind, metadata }) =>
    `${kind} ${metadata.name} ${Object.entries(metadata.labels ?? {})
      .map(String)
      .toSorted()
      .join()}`;
  return texts.map((text) => JSON.parse(text)).toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)));
}

/** What the operator created in a namespace, with its later patches. */
function writtenIn(namespace, requests) {
  const objects = new Map();
  for (const { method, path, body } of requests) {
    if (method === 'GET') continue;
    const [, where] = path.split('?')[0].split(`/namespaces/${namespace}/`);
    if (!where || where.startsWith('events') || where.includes('/proxy/')) continue;
    if (method === 'POST') objects.set(`${where}/${JSON.parse(body).metadata.name}`, JSON.parse(body));
    if (method === 'PATCH' && objects.has(where))
      objects.set(where, applyMergePatch(objects.get(where), JSON.parse(body)));
  }
  return [...objects.values()];
}

const valuesOf = (field, manifests) =>
  new Set(
    Array.from(JSON.stringify(manifests).matchAll(new RegExp(`"${field}":"(.+?)"`, 'g')), ([, name]) => name),
  );

function inNamespace(manifest, namespace) {
  const { generateName, name = `${generateName}one`, ...metadata } = manifest.metadata;
  // So that it is due exactly once.
  const spec = { ...manifest.spec, ...(manifest.kind === 'RayCronJob' && YEARLY) };
  return { ...manifest, spec, metadata: { ...metadata, name, namespace } };
}

/** Renders each sample in the first namespace where its names are free, since every namespace costs the cluster time. */
async function renderAll() {
  const spaces = [];
  const empty = [];
  const samples = FOLDERS.flatMap((folder) => upstreamSamples(folder));
  for (const { name, manifests: given } of samples) {
    for (let index = 0; ; index++) {
      const space = (spaces[index] ??= { namespace: `render-${index}`, manifests: [], objects: [] });
      const taken = new Set([...space.manifests, ...space.objects].map(({ metadata }) => metadata.name));
      const collides = (objects) => objects.some(({ metadata }) => taken.has(metadata.name));
      const manifests = given.map((manifest) => inNamespace(manifest, space.namespace));
      if (collides(manifests)) continue;
      const { problems, workloads } = await reviewed(manifests);
      const objects = workloads.flatMap(({ rendered }) => rendered?.objects ?? []);
      if (collides(objects)) continue;
      const isMalformed = problems.some(({ message }) => message.startsWith('unknown field'));
      space.manifests.push(...manifests.map((manifest) => ({ ...manifest, isMalformed })));
      space.objects.push(...objects);
      if (objects.length === 0) empty.push(name);
      break;
    }
  }
  return { empty, spaces: spaces.map((space) => ({ ...space, expected: comparable(space.objects) })) };
}

/** The server must refuse as malformed exactly what `render` does. */
async function install(client, { namespace, manifests }) {
  await client.create(namespaces, { metadata: { name: namespace } });
  for (const name of valuesOf('serviceAccountName', manifests).add('default'))
    await client.apply(serviceAccounts, { metadata: { name, namespace } });
  for (const { isMalformed, ...manifest } of manifests) {
    const kind = await kindOf(client, manifest);
    const answer = await client.create(kind, manifest, { fieldValidation: 'Strict' }).catch((error) => error);
    expect.soft(answer.message ?? '').toMatch(isMalformed ? /unknown field/ : /^$/);
    const overdue = { status: { lastScheduleTime: new Date(Date.now() - 400 * 86_400_000).toISOString() } };
    if (manifest.kind === 'RayCronJob')
      await client.patch(kind, answer.metadata, overdue, { subresource: 'status' });
  }
}

/** Stands in for nodes of every sort, for Volcano, for a gateway, and for Serve on each head. */
function healthyCluster(client) {
  const attended = new Set();
  const once = (key, act) => (attended.has(key) ? undefined : (attended.add(key), act()));
  const bind = ({ metadata }, name) =>
    client
      .text({
        method: 'POST',
        path: pathOf(pods, metadata, 'binding'),
        body: JSON.stringify({ metadata: { name: metadata.name }, target: { name } }),
      })
      .catch(() => {});
  return async () => {
    const [node] = (await client.json({ path: '/api/v1/nodes' })).items;
    const unplaced = await client.list(pods, { fieldSelector: 'spec.nodeName=' });
    await Promise.all(unplaced.map((pod) => bind(pod, node.metadata.name)));
    for (const kind of [volcanoPodGroups, gateways, httpRoutes]) {
      for (const object of await client.list(kind)) {
        const { uid, generation } = object.metadata;
        const status = kind === volcanoPodGroups ? { phase: 'Inqueue' } : acceptedStatus(object);
        await once(`${uid} ${generation}`, () =>
          client.patch(kind, object.metadata, { status }, { subresource: 'status' }),
        );
      }
    }
    const labelSelector = 'ray.io/node-type=head';
    for (const head of await client.list(pods, { labelSelector, fieldSelector: 'status.phase=Running' })) {
      await once(head.metadata.uid, async () => (await new StandInServe().listen(head)).listen(head, 8000));
    }
  };
}

describeWithUpstream("upstream's samples", () => {
  test('render prints what the operator creates', async () => {
    const { spaces, empty } = await renderAll();
    // One asks for a cluster that is not there, and one has an unknown field.
    expect
      .soft(empty)
      .toEqual([
        'ray-job.use-existing-raycluster',
        'pytorch-text-classifier_ray-job-v1alpha1.pytorch-distributed-training',
      ]);

    const gatewayCrds = ['gateways', 'httproutes'].map((name) =>
      upstreamCrd(`gateway.networking.k8s.io_${name}`),
    );
    await useCrds(upstreamCrd('scheduling.volcano.sh_podgroups'), ...gatewayCrds);
    const proxy = await faultProxy();
    const bed = await testBed({
      operator: false,
      flags: { kubeconfig: proxy.kubeconfig, watchNamespace: '' },
    });
    const { client } = bed;
    onTestFinished(async () => {
      await bed.operator?.stop();
      for (const { namespace } of spaces) {
        await client.delete(namespaces, { name: namespace });
        await deleteCustomResources(client, namespace);
      }
    });
    await Promise.all(spaces.map((space) => install(client, space)));
    await bed.startOperator();

    const attend = healthyCluster(client);
    const written = ({ namespace }) => comparable(writtenIn(namespace, proxy.requests));
    let pending = spaces;
    await until(async () => {
      await attend();
      pending = pending.filter((space) => !isDeepStrictEqual(written(space), space.expected));
      return pending.length === 0;
    }, PATIENCE).catch(() => {});
    for (const space of spaces) expect(written(space), space.namespace).toEqual(space.expected);

    // The server also accepted them.
    const isMusters = ({ kind, metadata }) =>
      kind === 'Pod' &&
      metadata.namespace.startsWith('render-') &&
      metadata.ownerReferences[0].kind !== 'Job';
    const rendered = spaces.flatMap(({ objects }) => objects).filter(isMusters);
    await until(async () => (await client.list(pods)).filter(isMusters).length === rendered.length);
  });
});
