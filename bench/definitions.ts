import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import type { Address } from '../src/kube/client.ts';
import { KUBERNETES_YAML } from '../src/lib/yaml.ts';
import { chooseFamilies, customResourceDefinitions } from '../src/operator/families.ts';
import type { Peer } from './contenders.ts';

type Definition = { metadata: Address };

export const UPSTREAM = process.env.MUSTER_UPSTREAM_DATA;

const parsed = new Map<string, Definition>();

function upstreamDefinition(file: string): Definition {
  const definition = parsed.get(file) ?? (parse(readFileSync(file, 'utf8'), KUBERNETES_YAML) as Definition);
  parsed.set(file, definition);
  return definition;
}

/** The peers' own CRDs, whose large schemas make every write dearer. Without them, Muster's. */
export function definitionsOf(peers: readonly Peer[]): Definition[] {
  if (!UPSTREAM) return customResourceDefinitions(chooseFamilies(peers.map(({ family }) => family).join()));
  return peers.flatMap(({ crds }) =>
    crds.map((name) => upstreamDefinition(join(UPSTREAM, 'crds', `${name}.yaml`))),
  );
}
