// The floor: a bare client that knows every object beforehand, creates each once, and writes each status once.
// It reads no answer, hears only of running pods, and leaves out what Muster adds for its own guarantees.
import pLimit from 'p-limit';
import { pods, secrets, services } from '../src/api/core-kinds.ts';
import { apiVersionOf, isOfKind, type Kind } from '../src/api/kind.ts';
import { type Draft, labelOf, type Pod } from '../src/api/objects.ts';
import { isReady } from '../src/common/pods/state.ts';
import { MAX_WRITES_IN_FLIGHT } from '../src/engine/apply/steps.ts';
import { connect, pathOf } from '../src/kube/client.ts';
import { choose } from '../src/operator/families.ts';
import { Simulation } from '../src/simulate/simulation.ts';
import { WAIT_CONTAINER } from '../src/workloads/mpi/build/wait-container.ts';
import { type Live, manifestOf, type Shape } from './manifests.ts';
import type { Stage } from './stage.ts';

const PLACEHOLDER_KEYS = { 'ssh-privatekey': 'x'.repeat(365), 'ssh-publickey': 'x'.repeat(253) };

interface Script {
  children: { kind: Kind; draft: Draft }[];
  status: unknown;
}

function withoutWaiting<T>(object: T): T {
  return JSON.parse(JSON.stringify(object), (key, value: unknown) =>
    key === 'initContainers' && JSON.stringify(value).includes(WAIT_CONTAINER) ? undefined : value,
  ) as T;
}

/** What Muster's planners would make of each workload, worked out before the clock starts. */
async function scriptsFor(shape: Shape, names: readonly string[]): Promise<Map<string, Script>> {
  const { families, controllersOf } = await choose({ flags: {}, env: {} });
  const controllers = [...controllersOf.values()].flat();
  const definitions = families.flatMap((family) => family.definitions);
  const kinds = controllers.flatMap(({ uses }) => uses.map(({ kind }) => kind));
  const type = { apiVersion: apiVersionOf(shape.kind), kind: shape.kind.kind };

  function scriptFor(name: string): Script {
    const simulation = new Simulation({ controllers, definitions });
    const workload = simulation.apply({ ...type, ...manifestOf(shape, name) });
    simulation.settle();
    const children = simulation.writes.flatMap(({ verb, object }) => {
      const kind = kinds.find((each) => isOfKind(each, object));
      if (verb !== 'create' || !kind) return [];
      const { name, namespace, labels } = object.metadata;
      const filled = kind === secrets && { data: undefined, stringData: PLACEHOLDER_KEYS };
      return {
        kind,
        draft: {
          ...withoutWaiting(object),
          ...filled,
          metadata: { name, namespace, labels },
          status: undefined,
        },
      };
    });
    return { children, status: (simulation.store.find(workload) as Live).status };
  }
  return new Map(names.map((name) => [name, scriptFor(name)]));
}

export async function runFloor(stage: Stage, shape: Shape, names: readonly string[]): Promise<void> {
  const scripts = await scriptsFor(shape, names);
  const client = connect({ kubeconfig: stage.kubeconfig });
  const limiter = pLimit(MAX_WRITES_IN_FLIGHT);
  const send = (write: () => Promise<unknown>) => void limiter(write).catch(stage.fail);
  const create = (kind: Kind, draft: Draft) =>
    client.text({
      method: 'POST',
      path: pathOf(kind, { namespace: draft.metadata.namespace }),
      query: { fieldValidation: 'Ignore' },
      headers: { accept: 'application/vnd.kubernetes.protobuf' },
      body: JSON.stringify(draft),
    });
  const started = new Map<string, { readyPods: Set<string>; finish(): void }>();
  stage.onEnd(() => client.close());

  await stage.follow(shape.kind, ({ apiVersion, kind, metadata }) => {
    const { name, uid } = metadata;
    const script = scripts.get(name);
    if (!script || started.has(name)) return;
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
    const createChildren = (last: boolean) => {
      for (const { kind, draft } of script.children)
        if (last === (kind === services && shape.servicesLast === true))
          send(() => create(kind, { ...draft, metadata: { ...draft.metadata, ownerReferences } }));
    };
    const finish = () => {
      createChildren(true);
      send(() => client.patch(shape.kind, metadata, { status: script.status }, { subresource: 'status' }));
    };
    started.set(name, { readyPods: new Set(), finish });
    createChildren(false);
  });

  function count(pod: Pod): void {
    const workload = started.get(labelOf(pod, shape.podLabel) ?? '');
    if (!workload || !isReady(pod) || workload.readyPods.has(pod.metadata.uid)) return;
    if (workload.readyPods.add(pod.metadata.uid).size === shape.pods) workload.finish();
  }
  await stage.follow(pods, count, { fieldSelector: 'status.phase=Running' });
}
