// A scenario is the stages of one resource. Each has an `act`, a test for being `done`, and perhaps a rollout's `budget`.
// One that `endsJob` ends the resource's own. `doneAfresh` stands in for `done` once the resource has lost its status.
import { pods } from '../../../src/api/core-kinds.ts';

/** Adds the first stage and the last. `imitate` picks the pod whose labels the decoy gets. */
export function scenario({ created, stages, ...rest }) {
  const { kind, create } = rest;
  const isGone = (world) => !world.one(kind) && world.all(pods).length === 0;
  const remove = (world) => world.delete(kind);
  const { deleted = (world) => isGone(world) && world.state.length === 0, delete: act = remove } = rest;
  return {
    ...rest,
    suspend: stages.find(({ name }) => name === 'suspend'),
    stages: [
      { name: 'create', act: create, done: created },
      ...stages,
      { name: 'delete', act, done: deleted },
    ],
  };
}

export const hasImage = (image) => (pod) => pod.spec.containers[0].image === image;
