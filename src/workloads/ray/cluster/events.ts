import type { Announced } from '../../../plan/actions.ts';

/** KubeRay's event reasons for a child such as `HeadPod` or `Service`. */
export function creationEvents(child: string): Announced {
  return {
    events: {
      done: `Created${child}`,
      failed: `FailedToCreate${child}`,
      updated: `Updated${child}`,
      failedUpdate: `FailedToUpdate${child}`,
    },
  };
}

export function deletionEvents(child: string): Announced {
  return { events: { done: `Deleted${child}`, failed: `FailedToDelete${child}` } };
}
