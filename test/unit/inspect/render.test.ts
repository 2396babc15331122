import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { rendered } from '../../support/inspect.ts';
import { mpiJob } from '../../support/mpi.ts';
import { rayCluster } from '../../support/ray-cluster.ts';
import { ON_SHARED, rayJob, sharedCluster } from '../../support/ray-job.ts';
import { rayService } from '../../support/ray-service.ts';

const kindsOf = (objects) => objects.map(({ kind }) => kind);

describe('render', () => {
  it('follows a RayJob down to its pods, and leaves out the pod that Kubernetes makes', async () => {
    expect(kindsOf(await rendered([rayJob()]))).toEqual([
      'RayCluster',
      'Service',
      'Pod',
      'Pod',
      'Job',
      'Service',
    ]);
  });

  it('follows a RayService to the Service that its users call', async () => {
    const objects = await rendered([rayService()]);
    expect(kindsOf(objects).filter((kind) => kind === 'Pod')).toHaveLength(2);
    expect(objects.find(({ metadata }) => metadata.name === 'demo-serve-svc').spec.selector).toMatchObject({
      'ray.io/cluster': objects[0].metadata.name,
    });
  });

  it('shows a RayCronJob at its first run', async () => {
    const objects = await rendered(readFileSync('examples/ray-cron-job.yaml', 'utf8'));
    expect(kindsOf(objects).slice(0, 2)).toEqual(['RayJob', 'RayCluster']);
  });

  it('runs a job on a cluster of the same files, whichever comes first', async () => {
    const objects = await rendered([rayJob(ON_SHARED), sharedCluster()]);
    expect(kindsOf(objects).toSorted()).toEqual(['Job', 'Pod', 'Pod', 'Service']);
  });

  it('puts a gang before its pods, and takes it to be admitted', async () => {
    const objects = await rendered([mpiJob('v1')], { batchScheduler: 'volcano' });
    const kinds = kindsOf(objects).filter((kind) => kind.startsWith('Pod'));
    expect(kinds).toEqual(['PodGroup', 'Pod', 'Pod', 'Pod']);
    expect(objects.at(-1).spec.schedulerName).toBe('volcano');
  });

  it('prints nothing that only a server knows, and the same every time', async () => {
    const manifests = [rayService({ cluster: { authOptions: { mode: 'token' }, rayVersion: '2.54.0' } })];
    const objects = await rendered(manifests);
    expect(JSON.stringify(objects)).not.toMatch(/"(uid|resourceVersion|creationTimestamp|status)"|"10\.96\./);
    expect(Object.values(objects.find(({ kind }) => kind === 'Secret').data)).toEqual(['']);
    expect(await rendered(manifests)).toEqual(objects);
  });

  it('uses -n only for an object that names no namespace', async () => {
    const manifests = [rayCluster({ metadata: { namespace: undefined } }), rayJob()];
    const namespaces = (await rendered(manifests, { namespace: 'mine' })).map(
      ({ metadata }) => metadata.namespace,
    );
    expect([...new Set(namespaces)]).toEqual(['mine', 'ml']);
  });
});
