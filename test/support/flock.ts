// A workload made for testing the engine alone: a Flock keeps `size` pods, a Service and a Secret.
import * as z from 'zod';
import { pods, secrets, services } from '../../src/api/core-kinds.ts';
import { customResourceDefinition } from '../../src/api/crd.ts';
import { isTerminating, oldestFirst } from '../../src/api/objects.ts';
import { conditions, freeForm } from '../../src/api/schema.ts';
import { isReady } from '../../src/common/pods/state.ts';
import { call, keep, remove } from '../../src/plan/actions.ts';
import { waiting, withCause } from '../../src/plan/cause.ts';

export const flocks = { group: 'test.muster.dev', version: 'v1', kind: 'Flock', plural: 'flocks' };

const status = z.object({
  ready: z.int().optional(),
  answer: z.string().optional(),
  conditions: conditions().optional(),
});

export const flockCrd = customResourceDefinition({
  kind: flocks,
  description: 'For tests.',
  versions: [{ name: 'v1', spec: freeForm(), status }],
});

export const flock = (name, spec) => ({
  apiVersion: 'test.muster.dev/v1',
  kind: 'Flock',
  metadata: { name },
  spec,
});

function* newPods({ metadata: { name }, spec }, count) {
  const template = {
    metadata: { generateName: `${name}-`, labels: { flock: name }, annotations: spec.podAnnotations },
    spec: { containers: [{ name: 'main', image: 'none' }], ...spec.podSpec },
  };
  for (let made = 0; made < count; made++) {
    yield keep(pods, template, { events: { done: 'CreatedPod', failed: 'FailedToCreatePod' } });
  }
}

function children({ metadata: { name }, spec }) {
  const service = {
    metadata: { name, labels: spec.labels },
    spec: { selector: { flock: name }, ports: [{ port: spec.port ?? 80 }] },
  };
  return [
    keep(services, service, {
      owns: ['metadata', 'spec.ports', 'spec.selector'],
      events: { taken: 'ErrResourceExists' },
    }),
    keep(secrets, { metadata: { name } }, { generate: { make: 'token', key: 'token' } }),
  ];
}

function conversation({ metadata, spec }, pod, seen) {
  const endpoint = { pod, port: spec.ask, token: { secret: metadata.name, key: 'token', header: 'x-token' } };
  const answer = seen.answer({ endpoint, path: '/word', every: 100, read: ({ body }) => body });
  const differs = answer?.ok && spec.tell && answer.value !== spec.tell;
  const tell = call({ purpose: 'tell it', endpoint, method: 'PUT', path: '/word', body: spec.tell });
  return {
    answer: answer && (answer.ok ? answer.value : `failed: ${answer.error}`),
    calls: differs ? [tell] : [],
  };
}

export const flockController = {
  name: 'flock',
  kind: flocks,
  uses: [
    { kind: pods, watch: { label: 'flock' }, verbs: ['create', 'delete'] },
    { kind: services, watch: 'ours', verbs: ['create', 'patch'] },
    { kind: secrets, verbs: ['create'] },
  ],
  plan(resource, seen) {
    const { spec, metadata } = resource;
    if (spec.fail) throw new Error(spec.fail);
    const selected = seen.list(
      pods,
      spec.deleteByLabel ? { label: 'flock', value: metadata.name } : { owner: metadata.uid },
    );
    const alive = selected.filter((pod) => !isTerminating(pod)).toSorted(oldestFirst);
    const ready = alive.filter(isReady);
    const talk = spec.ask && ready[0] ? conversation(resource, ready[0], seen) : undefined;
    return {
      steps: [
        children(resource),
        alive.slice(spec.size).map((pod) => remove(pods, pod)),
        newPods(resource, spec.size - alive.length),
        talk?.calls ?? [],
      ],
      // The CRD has no `pruned`, as an old CRD lacks a new field.
      status: {
        ...resource.status,
        ready: ready.length,
        answer: talk?.answer ?? resource.status?.answer,
        pruned: 'yes',
      },
      cause: ready.length === spec.size ? undefined : waiting('Starting', 'pods are starting'),
    };
  },
  report: (resource, cause, now) => ({
    ...resource.status,
    conditions: withCause(resource.status?.conditions, cause, now),
  }),
};
