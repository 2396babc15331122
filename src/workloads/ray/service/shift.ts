// The arithmetic of an incremental upgrade, and of its rollback with the two clusters swapped.
//
// A round raises the receiver's capacity by the surge, hands it traffic a step at a time up to that capacity,
// then lowers the giver's capacity by the surge. So neither cluster ever has more traffic than capacity, and
// the two capacities never total more than 100 plus the surge.
import { SECOND } from '../../../lib/time.ts';

export const FULL = 100;

/** How long a gateway's replicas get to act on a new weight before the capacity behind the old one goes. */
const DRAIN_TIME = 5 * SECOND;

/** Percentages. The giver has the rest of the traffic. */
export interface Split {
  giverCapacity: number;
  receiverCapacity: number;
  receiverTraffic: number;
  /** When traffic last moved. */
  movedAt?: number;
  /** Since when the gateway has been seen to have these weights, which may be much later. */
  routedSince?: number;
}

interface Pace {
  surge: number;
  step: number;
  interval: number;
}

interface Move {
  /** What it asks of the receiver: `grow` needs nothing, the others need it to be serving. */
  type: 'grow' | 'route' | 'shrink' | 'finish';
  split: Split;
  notBefore: number;
}

export function nextMove(split: Split, { surge, step, interval }: Pace): Move {
  const {
    giverCapacity,
    receiverCapacity,
    receiverTraffic,
    movedAt = -Infinity,
    routedSince = movedAt,
  } = split;
  if (receiverTraffic < receiverCapacity) {
    const raised = Math.min(receiverCapacity, receiverTraffic + step);
    return { type: 'route', split: { ...split, receiverTraffic: raised }, notBefore: movedAt + interval };
  }
  if (giverCapacity + receiverCapacity > FULL) {
    const lowered = Math.max(FULL - receiverTraffic, giverCapacity - surge);
    return {
      type: 'shrink',
      split: { ...split, giverCapacity: lowered },
      notBefore: routedSince + DRAIN_TIME,
    };
  }
  if (receiverCapacity < FULL) {
    const raised = Math.min(FULL, receiverCapacity + surge);
    return { type: 'grow', split: { ...split, receiverCapacity: raised }, notBefore: -Infinity };
  }
  return { type: 'finish', split, notBefore: -Infinity };
}
