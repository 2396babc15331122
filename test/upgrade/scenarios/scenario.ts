export interface Scenario {
  /** Also its namespace. */
  name: string;
  /** Before any Muster runs. */
  prepare?(world): Promise<unknown>;
  /** Under the release. It must end in a state that stays as it is. */
  start(world): Promise<unknown>;
  /** Under today's build: lets what was under way go on, and waits for its end. */
  finish?(world): Promise<unknown>;
  /** The user's next edit, and the wait for its effect. */
  edit?(world): Promise<unknown>;
  /** How many pods each of those makes. */
  pods: { start: number; finish?: number; edit?: number };
  /** How many jobs or Serve configs Ray is sent in each. */
  sent?: { start: number; finish?: number; edit?: number };
  onPod?: (world, pod) => void;
}

const SIMULATE = 'muster.dev/simulate';

/** In a template's metadata, keeps its pods Pending. */
export const HELD = { annotations: { [SIMULATE]: 'manual' } };

/** An `onPod` that lets such pods start once the scenario is no longer held. */
export function startHeld(world, pod) {
  if (world.isHeld || !pod.metadata.annotations?.[SIMULATE]) return;
  // It may have gone since.
  world.patch(pod, { metadata: { annotations: { [SIMULATE]: null } } }).catch(() => {});
}

export const hasImage = (image) => (pod) => pod.spec.containers[0].image === image;

export const holds = (resource, type) =>
  resource?.status?.conditions?.some((each) => each.type === type && each.status === 'True');
