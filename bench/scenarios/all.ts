import type { Scenario } from '../scenario.ts';
import { distantServer } from './distant.ts';
import { modelServingFleet, mpiJobFleet, rayClusterFleet, tenfoldFleet } from './fleet.ts';
import { gpuShares } from './gpu-shares.ts';
import { hungDashboards } from './hung-dashboards.ts';
import { idle } from './idle.ts';
import { page } from './page.ts';
import { recoveries } from './recovery.ts';
import { restart } from './restart.ts';
import { starts } from './start.ts';
import { throttled } from './throttled.ts';

/** By their sections in the manual, each of which is published on its own. */
export const SECTIONS: Readonly<Record<string, readonly Scenario[]>> = {
  start: starts,
  recovery: recoveries,
  operator: [
    rayClusterFleet,
    distantServer,
    hungDashboards,
    restart,
    mpiJobFleet,
    modelServingFleet,
    idle,
    tenfoldFleet,
    throttled,
  ],
  'shares-and-page': [gpuShares, page],
};

export const SCENARIOS = Object.values(SECTIONS).flat();
