// All that a program written against a release can use is still there. Each list is read from the release's own build.
// CRDs, routes, metrics and the output of commands that read a cluster are compared in upgrade.test.ts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseSync } from 'oxc-parser';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { helm } from '../../scripts/helm.ts';
import { folderWith } from '../support/files.ts';
import { build, bundleOf, execute, outputOf, RELEASES, TODAY } from './builds.ts';
import { expectKept, fieldsOf, lacking, schemaFields } from './fields.ts';

const read = (...path) => readFileSync(join(...path), 'utf8');
const packageOf = (folder) => JSON.parse(read(folder, 'package.json'));
const entryOf = (folder, condition) => join(folder, packageOf(folder).exports['.'][condition]);

async function commandsOf(folder) {
  const COMMANDS_FILE = join(folderWith(), 'commands');
  const preload = `--import=${new URL('write-commands.js', import.meta.url)}`;
  const env = { ...process.env, COMMANDS_FILE };
  await execute(process.execPath, [preload, bundleOf(folder), '--help'], { env });
  return JSON.parse(read(COMMANDS_FILE));
}

/** Each way to call a command. */
function usages({ name, options, operands }) {
  const ofOption = ({ long, short, required, optional, variadic, argChoices = [], defaultValue }) =>
    [
      !required && long,
      (required || optional) && `${long} VALUE`,
      variadic && `${long} VALUE...`,
      short && `${short} for ${long}`,
      defaultValue !== undefined && `${long} is by default ${JSON.stringify(defaultValue)}`,
      ...argChoices.map((choice) => `${long} ${choice}`),
    ].filter(Boolean);
  const ofOperand = ({ variadic }, index) => [`ARG${index}`, ...(variadic ? [`ARG${index}...`] : [])];
  return [
    name,
    ...[...options.flatMap(ofOption), ...operands.flatMap(ofOperand)].map((use) => `${name} ${use}`),
  ];
}

/** What a call must have. */
const demands = ({ name, options, operands }) => [
  ...options.flatMap(({ mandatory, long }) => (mandatory ? [`${name} ${long}`] : [])),
  ...operands.flatMap(({ required }, index) => (required ? [`${name} ARG${index}`] : [])),
];

function exportsOf(folder) {
  const file = entryOf(folder, 'types');
  const entries = parseSync(file, read(file)).module.staticExports.flatMap((each) => each.entries);
  return entries.map(({ exportName, isType }) => ({ name: exportName.name, isType }));
}

/** Programs are given these and make none, so they may gain required members, and their unions of strings new cases. */
const ONLY_RECEIVED = ['Seen'];
const WIDENED =
  'type Widened<T> = T extends string ? string : T extends Function ? T : T extends object ? { [K in keyof T]: Widened<T[K]> } : T;';

/** Compiles only if today's export can stand wherever the release's could. */
function useOf({ name, isType }) {
  const [before, now] = [`released.${name}`, `today.${name}`];
  if (!isType) return [`export const ${name}: typeof ${before} = ${now};`];
  const conversions = [
    [`keyof ${before}`, `keyof ${now}`],
    ...(ONLY_RECEIVED.includes(name)
      ? [[now, `Widened<${before}>`]]
      : [
          [now, before],
          [before, now],
        ]),
  ];
  return conversions.map(([from, to]) => `(value: ${from}): ${to} => value;`);
}

test('a release that the history lacks is an error that says what to do', async () => {
  await expect(build({ version: '0.0.0', commit: 'f'.repeat(40) })).rejects.toThrow('git fetch --unshallow');
});

describe.for(RELEASES)('of release $version, this build keeps', (release) => {
  let released;
  beforeAll(async () => void (released = await build(release)));

  async function expectBothHave(linesOf, example) {
    const [before, now] = await Promise.all([released, TODAY].map(async (folder) => linesOf(folder)));
    expectKept(before, now, example);
  }

  test('the commands and flags, and needs no further ones', async () => {
    const [before, now] = await Promise.all([released, TODAY].map(commandsOf));
    expectKept(before.flatMap(usages), now.flatMap(usages), 'muster run --zap-encoder json');
    const kept = now.filter(({ name }) => before.some((each) => each.name === name));
    expect(lacking(kept.flatMap(demands), before.flatMap(demands)), 'newly required').toEqual([]);
  });

  test("the package's programs and entry points", () =>
    expectBothHave((folder) => {
      const { name, bin, exports } = packageOf(folder);
      return [name, ...fieldsOf({ bin, exports })];
    }, '.bin.kubectl-muster: string'));

  test('the exported values', () =>
    expectBothHave(async (folder) => {
      const module = await import(pathToFileURL(entryOf(folder, 'default')).href);
      return Object.entries(module).map(([name, value]) => `${name}: ${typeof value}`);
    }, 'minMembers: function'));

  test('the types of all exports', async () => {
    const exported = exportsOf(released);
    expect(exported).toContainEqual({ name: 'GangScheduler', isType: true });
    const from = (folder) => JSON.stringify(entryOf(folder, 'types').replace(/\.d\.ts$/, '.js'));
    const compilerOptions = { strict: true, module: 'nodenext', types: [], skipLibCheck: true, noEmit: true };
    const program = folderWith({
      'tsconfig.json': { compilerOptions },
      'program.mts': [
        `import * as released from ${from(released)};`,
        `import * as today from ${from(TODAY)};`,
        WIDENED,
        ...exported.flatMap(useOf),
      ].join('\n'),
    });
    const compiled = execute(join(TODAY, 'node_modules/.bin/tsc'), ['--pretty', 'false', '-p', program]);
    expect(
      await compiled.then(
        ({ stdout }) => stdout,
        (error) => error.stdout || error.message,
      ),
    ).toBe('');
  });

  test('the JSON fields of check', () => {
    const mistaken = {
      apiVersion: 'ray.io/v1',
      kind: 'RayCluster',
      metadata: { name: 'a' },
      spec: { suspnd: true },
    };
    const files = [join(released, 'examples'), folderWith({ 'mistaken.json': mistaken })];
    return expectBothHave(
      async (folder) => fieldsOf(JSON.parse(await outputOf(folder, 'check', '-o', 'json', '-f', ...files))),
      '.problems[].severity: string',
    );
  });

  test('the list that render prints, and the kinds in it', () =>
    expectBothHave(async (folder) => {
      const list = JSON.parse(
        await outputOf(folder, 'render', '-o', 'json', '-f', join(released, 'examples')),
      );
      return [list, ...list.items].map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);
    }, 'v1 Pod'));

  test("the chart's values", async () => {
    const chart = (folder, file = '') => join(folder, 'charts/muster', file);
    await expectBothHave(
      (folder) => [
        ...schemaFields(JSON.parse(read(chart(folder, 'values.schema.json'))), 'schema'),
        ...fieldsOf(parse(read(chart(folder, 'values.yaml'))), 'values'),
      ],
      'schema.gpuPool.webhookFailurePolicy = Fail',
    );
    const rendered = await helm('template', chart(TODAY), `--values=${chart(released, 'values.yaml')}`);
    expect(rendered).toContain('kind: Deployment');
  });
});
