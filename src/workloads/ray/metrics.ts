import type { KubeObject, Labels } from '../../api/objects.ts';
import type { Gauge } from '../../plan/controller.ts';

/** A `kuberay_*` gauge. Every series is also labelled with its resource, and has the value 1 unless it gives another. */
export function rayGauge<R extends KubeObject>(
  name: string,
  help: string,
  labelNames: readonly string[] = [],
  series: (resource: R) => readonly { labels?: Labels; value?: number }[] = () => [{}],
): Gauge<R> {
  return {
    name,
    help,
    labelNames: ['name', 'namespace', 'uid', ...labelNames],
    samples(resource) {
      const { name, namespace = '', uid } = resource.metadata;
      return series(resource).map(({ labels, value = 1 }) => ({
        labels: { name, namespace, uid, ...labels },
        value,
      }));
    },
  };
}

/** A gauge whose label `condition` is "true" or "false". */
export function conditionGauge<R extends KubeObject>(name: string, help: string, holds: (of: R) => boolean) {
  return rayGauge<R>(name, help, ['condition'], (of) => [{ labels: { condition: String(holds(of)) } }]);
}
