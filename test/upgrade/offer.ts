// What a build offers that only a live cluster shows.
import { join } from 'node:path';
import { folderWith } from '../support/files.ts';
import { rayCluster, rayTemplate, workerGroup } from '../support/ray-cluster.ts';
import { outputOf } from './builds.ts';
import { kindNamed, until } from './cluster.ts';
import { fieldsOf, schemaFields } from './fields.ts';
import { holds, type Scenario } from './scenarios/scenario.ts';

/** For `why`, and for the metric of stuck resources. */
export const stuck: Scenario = {
  name: 'stuck',
  async start(world) {
    const template = rayTemplate({}, { nodeSelector: { zone: 'nowhere' } });
    await world.create(rayCluster({ groups: [workerGroup('small', 1, { template })] }));
    await until(() => world.ready().length === 1 && holds(world.one('RayCluster'), 'Stalled'));
  },
  pods: { start: 2 },
};

/** The fields that a build's commands print with `-o json`. */
export async function jsonFields(build, { kubeconfig }) {
  const edited = rayCluster({
    metadata: { namespace: 'raycluster-rolling', annotations: { 'muster.dev/rollout-max-unavailable': '1' } },
    groups: [workerGroup('small', 3, { template: rayTemplate({ image: 'ray:2' }) })],
  });
  const commands = {
    status: ['status', '-A'],
    tree: ['status', 'rayjob/train', '-n', 'rayjob-running'],
    why: ['why', 'raycluster/demo', '-n', stuck.name],
    diff: ['diff', '-f', join(folderWith({ 'edited.json': edited }), 'edited.json')],
  };
  const read = async ([name, args]) =>
    fieldsOf(JSON.parse(await outputOf(build, ...args, '-o', 'json', '--kubeconfig', kubeconfig)), name);
  return (await Promise.all(Object.entries(commands).map(read))).flat();
}

/** Each metric with its type, and with the names of its labels. Those of Node.js have series that come and go. */
export function metricsIn(text) {
  const types = text.match(/(?<=^# TYPE ).*/gm);
  const labels = [...text.matchAll(/^(?!nodejs_)(\w+)\{(.*)\}/gm)].flatMap(([, name, pairs]) =>
    [...pairs.matchAll(/(\w+)="(?:[^"\\]|\\.)*"/g)].map(([, label]) => `${name}{${label}}`),
  );
  return [...types, ...labels];
}

/** Those of `probes` that answer, and where the API server is told to call the webhook. */
export async function routes({ client }, { replica }, probes) {
  const answering = await Promise.all(
    probes.map(async (probe) => ((await replica.get(probe)).ok ? [probe.path] : [])),
  );
  const configurations = await client.list(kindNamed('MutatingWebhookConfiguration'));
  const webhooks = configurations.flatMap((each) => each.webhooks);
  return [...answering.flat(), ...webhooks.map(({ clientConfig }) => new URL(clientConfig.url).pathname)];
}

/** Every field of every version that is served. One that a CRD loses is dropped from what was stored. */
export async function crdFields({ client }) {
  const crds = await client.list(kindNamed('CustomResourceDefinition'));
  return crds.flatMap(({ spec }) =>
    spec.versions
      .filter(({ served }) => served)
      .flatMap(({ name, schema }) => schemaFields(schema.openAPIV3Schema, `${spec.names.kind}/${name}`)),
  );
}
