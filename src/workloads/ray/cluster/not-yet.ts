import type { Problem } from '../../../api/objects.ts';
import { type Cause, invalid } from '../../../plan/cause.ts';
import type { RayClusterSpec } from './schema.ts';

/** The fields that ask for something Muster cannot do yet. `prefix` is the spec's own path. */
export function unsupportedFields(spec: RayClusterSpec, prefix = 'spec'): Problem[] {
  const features: [asked: unknown, field: string, name: string][] = [
    [spec.tlsOptions?.enabled, 'tlsOptions.enabled', 'mutual TLS'],
    [spec.networkPolicy, 'networkPolicy', 'a generated network policy'],
    [spec.historyServerOptions, 'historyServerOptions', 'the history collector'],
    [
      spec.gcsFaultToleranceOptions?.backend === 'rocksdb',
      'gcsFaultToleranceOptions.backend',
      'RocksDB storage',
    ],
  ];
  return features
    .filter(([asked]) => asked)
    .map(([, field, name]) => ({
      field: `${prefix}.${field}`,
      message: `${name} is not yet supported, and no pod starts without it; remove the field to go on`,
    }));
}

export function notYetSupported(problems: readonly Problem[]): Cause {
  return {
    ...invalid('NotYetSupported', problems),
    next: 'Remove the field, or leave this resource to KubeRay.',
  };
}
