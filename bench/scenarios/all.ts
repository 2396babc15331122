import type { Scenario } from '../scenario.ts';
import { distantServer } from './distant.ts';
import { modelServingFleet, mpiJobFleet, rayClusterFleet, tenfoldFleet } from './fleet.ts';
import { gpuShares } from './gpu-shares.ts';
import { hungDashboards } from './hung-dashboards.ts';
import { idle } from './idle.ts';
import { page } from './page.ts';
import { recoveries } from './recovery.ts';
import { restart } from './restart.ts';
import { throttled } from './throttled.ts';

export const SCENARIOS: readonly Scenario[] = [
  rayClusterFleet,
  distantServer,
  hungDashboards,
  restart,
  mpiJobFleet,
  modelServingFleet,
  idle,
  tenfoldFleet,
  throttled,
  page,
  ...recoveries,
  gpuShares,
];
