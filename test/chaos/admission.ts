// Fault plans in which a mutating webhook, which the API server really calls, changes what the operator writes.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { configMaps, pods } from '../../src/api/core-kinds.ts';
import { controllerOf } from '../../src/api/objects.ts';
import { renewed } from '../../src/engine/admission/keyring.ts';
import { mutatingWebhookConfigurations } from '../../src/engine/admission/registration.ts';
import { without } from './state.ts';

const [{ ca, cert, key }] = await renewed([], '127.0.0.1', Date.now());

/** Hooks that have `mutate(run, object, request)` edit each object with an owner that is written in the run's namespace. */
function webhook(rules, mutate) {
  let server;
  return {
    async start(run) {
      const { client, namespace } = run.world;
      let isCalled = false;
      async function review(incoming, outgoing) {
        const { request, ...type } = await json(incoming);
        const { object, uid } = request;
        isCalled = true;
        if (controllerOf(object)) mutate(run, object, request);
        const patch = Object.entries(object).map(([field, value]) => ({
          op: 'add',
          path: `/${field}`,
          value,
        }));
        const encoded = Buffer.from(JSON.stringify(patch)).toString('base64');
        const response = { uid, allowed: true, patchType: 'JSONPatch', patch: encoded };
        outgoing.end(JSON.stringify({ ...type, response }));
      }
      server = createServer(
        { cert, key, keepAliveTimeout: 0 },
        (...exchange) => void run.meanwhile(review(...exchange)),
      );
      await once(server.listen(0, '127.0.0.1'), 'listening');
      const entry = {
        name: 'chaos.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        timeoutSeconds: 30,
        clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(ca) },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [
          {
            apiGroups: ['*'],
            apiVersions: ['*'],
            scope: 'Namespaced',
            ...rules,
            resources: ['configmaps', ...rules.resources],
          },
        ],
      };
      await client.create(mutatingWebhookConfigurations, {
        metadata: { name: namespace },
        webhooks: [entry],
      });
      await run.until('the API server to call the webhook', async () => {
        await client.create(configMaps, { metadata: { namespace, name: 'probe' } }, { dryRun: 'All' });
        return isCalled;
      });
      await run.startOperator();
    },
    async end({ world }) {
      await world.client.delete(mutatingWebhookConfigurations, { name: world.namespace });
      server?.close().closeAllConnections();
    },
  };
}

/** Kubernetes' own controllers would make such pods without end. */
const isMusters = (object) =>
  object.kind === 'Pod' && !['Job', 'ReplicaSet'].includes(controllerOf(object).kind);

/** The rows of `kubectl get` that a user would look at: what they applied, or for some kinds what that made. */
const tellsWhy = ({ world, scenario }) =>
  (scenario.stalls ?? [scenario.kind])
    .flatMap(world.all)
    .some(({ status }) => /admission removed or changed its labels \S+\//.test(JSON.stringify(status)));

/**
 * Each stage's pods get other labels in place of theirs, until the operator has said so and has retried. It may have
 * created each pod once by then. In the first stage the workload is also suspended, and then applied afresh.
 */
export function replacedLabels() {
  let mendedIn = -1;
  let seen = { created: 0, dryRuns: 0 };

  function replaceLabels(run, object, { dryRun }) {
    if (!isMusters(object) || run.stage.index === mendedIn) return;
    object.metadata.labels = { team: 'ml' };
    seen[dryRun ? 'dryRuns' : 'created']++;
    run.strike('labels replaced by admission');
  }

  async function untilItStops(run) {
    const needed = run.reference[run.stage.index].podsCreated;
    await run.until('the status to say what admission changed', () => {
      if (seen.created > needed)
        throw new Error(`${seen.created} pods were created, where ${needed} would do`);
      return seen.dryRuns > seen.created && tellsWhy(run);
    });
  }

  async function suspendAndStartAgain(run) {
    const { world, scenario } = run;
    await scenario.suspend.act(world);
    await run.until('the suspension to leave no pod', () => scenario.suspend.done(world));
    await world.delete(scenario.kind);
    await run.until('everything to go', () => world.state.length === 0);
    seen = { created: 0, dryRuns: 0 };
    await scenario.create(world);
    await untilItStops(run);
  }

  return {
    name: 'labels replaced by admission',
    isDue: ({ podsCreated }) => podsCreated > 0,
    mayRepeat: (what, index) => what === 'Pod' || index === 0,
    ...webhook({ operations: ['CREATE'], resources: [pods.plural] }, replaceLabels),
    async afterAct(run) {
      const { index } = run.stage;
      if (run.reference[index].podsCreated > 0) await untilItStops(run);
      if (index === 0 && run.scenario.suspend) await suspendAndStartAgain(run);
      mendedIn = index;
      seen = { created: 0, dryRuns: 0 };
    },
  };
}

const TENANT = 'tenant.example.com';
const TENANT_RULE = { apiGroups: [''], resources: ['pods'], resourceNames: [TENANT], verbs: ['get'] };
/** More writes of one object in one stage are a loop. */
const MOST_WRITES = 12;

/** Fields that the operator puts back when they change. The pods get the label too, so that Services still find them. */
const ADDITIONS = {
  Pod: ({ metadata }) => (metadata.labels[TENANT] = 'ml'),
  Service: ({ spec }) => (spec.selector[TENANT] = 'ml'),
  ConfigMap: ({ data }) => (data[TENANT] = 'ml'),
  Role: (role) => (role.rules = [...withoutTenantRule(role.rules), TENANT_RULE]),
};
const withoutTenantRule = (rules) => rules.filter(({ resourceNames }) => resourceNames?.[0] !== TENANT);

/** Every write of a child is changed in a field that the operator owns, and stamped, so that it is never a no-op. */
export function stampedWrites() {
  const counts = new Map();
  function stamp(run, object) {
    ADDITIONS[object.kind](object);
    object.metadata.annotations = {
      ...object.metadata.annotations,
      [`${TENANT}/at`]: `${performance.now()}`,
    };
    run.strike('write changed and stamped by admission');
  }
  return {
    name: 'writes changed and stamped by admission',
    isDue: ({ podsCreated }) => podsCreated > 0,
    ...webhook({ operations: ['CREATE', 'UPDATE'], resources: ['pods', 'services', 'roles'] }, stamp),
    onWrite({ world, stage }, { method, path }) {
      if (method !== 'PATCH' || !/\/(pods|services|roles|configmaps)\//.test(path)) return;
      const id = `${stage.index} ${path}`;
      counts.set(id, (counts.get(id) ?? 0) + 1);
      if (counts.get(id) > MOST_WRITES) world.broken.add(`${path} is patched in a loop`);
    },
    comparable(object) {
      const plain = without(object, (field) => field.startsWith(TENANT));
      return plain.rules ? { ...plain, rules: withoutTenantRule(plain.rules) } : plain;
    },
    // Only a write shows a new operator that the server will not keep it.
    mayWriteAgain: (writes) => new Set(writes.map(({ path }) => path)).size === writes.length,
  };
}
