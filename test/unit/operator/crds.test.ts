import { expect, test } from 'vitest';
import { customResourceDefinitions } from '../../../src/operator/families.ts';
import { describeWithUpstream, upstreamCrds } from '../../support/upstream.ts';

/** Alpha fields of pods in KubeRay 1.1's day, which no current API server keeps. */
const DROPPED_BY_KUBERNETES = /(resourceClaims\[\]\.source|volumeClaimTemplate\.spec\.resources\.claims)$/;

const ours = customResourceDefinitions();

/** What upstream's schema accepts and ours would refuse or prune. */
function losses(theirs, mine, path) {
  if (!mine) return DROPPED_BY_KUBERNETES.test(path) ? [] : [`${path} is missing`];
  if (mine['x-kubernetes-preserve-unknown-fields'] && !mine.properties) return [];
  const inside = [
    ...Object.keys(theirs.properties ?? {}).map((key) => [
      theirs.properties[key],
      mine.properties?.[key],
      `.${key}`,
    ]),
    ...(theirs.items ? [[theirs.items, mine.items, '[]']] : []),
    ...(theirs.additionalProperties ? [[theirs.additionalProperties, mine.additionalProperties, '.*']] : []),
  ];
  return [
    ...(mine.type === theirs.type ? [] : [`${path} is ${mine.type}, not ${theirs.type}`]),
    ...(mine.enum && theirs.enum
      ? theirs.enum.filter((value) => !mine.enum.includes(value)).map((value) => `${path} lacks ${value}`)
      : []),
    ...inside.flatMap(([a, b, step]) => losses(a, b, path + step)),
  ];
}

describeWithUpstream("beside upstream's CRDs", () => {
  const pairs = upstreamCrds().flatMap(({ file, crd }) => {
    const mine = ours.find(({ metadata }) => metadata.name === crd.metadata.name);
    return mine ? [[file, crd.spec, mine.spec]] : [];
  });

  test.each(pairs)('%s: every version, field, name and subresource is kept', (_, theirs, mine) => {
    expect(mine).toMatchObject({ scope: theirs.scope, names: theirs.names });
    for (const { name, schema, subresources = {} } of theirs.versions) {
      const version = mine.versions.find((each) => each.name === name);
      expect(version, name).toMatchObject({ served: true, subresources });
      expect(losses(schema.openAPIV3Schema, version.schema.openAPIV3Schema, name)).toEqual([]);
    }
  });

  test.each(pairs.filter(([file]) => !file.includes('/')))('%s: the columns are kept', (_, theirs, mine) => {
    const { name, additionalPrinterColumns = [] } = theirs.versions.find(({ storage }) => storage);
    const columns = mine.versions.find((each) => each.name === name).additionalPrinterColumns ?? [];
    expect(columns).toEqual(
      expect.arrayContaining(
        additionalPrinterColumns.map(({ name, jsonPath }) => expect.objectContaining({ name, jsonPath })),
      ),
    );
  });
});

/** Kubernetes' own types come without descriptions, so one whose fields have none at all is taken for such. */
function undescribed(schema, path) {
  const fields = Object.entries((schema.items ?? schema).properties ?? {});
  if (fields.every(([, field]) => !field.description)) return [];
  return fields.flatMap(([key, field]) =>
    field.description ? undescribed(field, `${path}.${key}`) : [`${path}.${key}`],
  );
}

test.each(
  ours.map(({ metadata, spec }) => [metadata.name, spec.versions[0].schema.openAPIV3Schema.properties]),
)('%s describes its own fields', (_, { spec, status }) => {
  expect(Object.values({ ...spec.properties, ...status.properties })[0].description).toBeTruthy();
  expect([...undescribed(spec, 'spec'), ...undescribed(status, 'status')]).toEqual([]);
});
