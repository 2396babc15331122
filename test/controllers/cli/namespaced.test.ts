import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHART, helm } from '../../../scripts/helm.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { valuesFlag } from '../../support/chart.ts';
import { metric, testBed, until } from '../../support/cluster.ts';
import { folderWith } from '../../support/files.ts';
import { kubeconfigFor } from '../../support/identity.ts';
import { modelServing } from '../../support/model-serving.ts';
import { conditionOf, mpiJob } from '../../support/mpi.ts';
import { rayCluster } from '../../support/ray-cluster.ts';

test("with only the chart's namespaced Roles, every default family converges and nothing is forbidden", async () => {
  const [home, bed] = [await testBed({ operator: false }), await testBed({ operator: false })];
  const values = valuesFlag({ watchNamespaces: [bed.namespace] });
  const rbac = await helm(
    'template',
    'muster',
    CHART,
    `--namespace=${home.namespace}`,
    values,
    '--show-only=templates/rbac.yaml',
  );
  await bed.kubectl('create', '--namespace=', `--filename=${join(folderWith({ rbac }), 'rbac')}`);
  await until(() =>
    bed.kubectl(
      'auth',
      'can-i',
      'get',
      'leases/muster-leader',
      `--namespace=${home.namespace}`,
      `--as=system:serviceaccount:${home.namespace}:muster`,
    ),
  );

  const kubeconfig = await kubeconfigFor(home, 'muster');
  const operator = await bed.startOperator({
    flags: { kubeconfig, enableLeaderElection: true, leaderElectionNamespace: home.namespace },
  });
  await bed.create(rayCluster({ enableInTreeAutoscaling: true }));
  await bed.create(mpiJob('v1'));
  await bed.create(modelServing({ schedulerName: 'default-scheduler' }));
  await until(async () => (await bed.get(rayClusters, 'demo')).status?.state === 'ready');
  await until(async () => conditionOf(await bed.get(mpiJobs, 'pi'), 'Running')?.status === 'True');
  await until(async () => (await bed.get(modelServings, 'llm')).status?.availableReplicas === 1);
  expect(await metric(operator, 'rest_client_requests_total', ({ code }) => code === '403')).toBe(0);
  await operator.stop();
});
