// What somebody who installs the built package gets.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/sandbox/paths.ts';
import { folderWith } from '../support/files.ts';
import { launch } from '../support/sandbox-commands.ts';

test("its types, Kubernetes' own included, need no other package", async () => {
  const cwd = folderWith({
    'tsconfig.json': { compilerOptions: { strict: true, module: 'nodenext', noEmit: true, types: [] } },
    'plugin.mts': `
      import type { GangRole } from 'muster-operator';
      export const image = (role: GangRole): string | undefined => role.spec.containers[0]?.image;
      // @ts-expect-error
      export const typo = (role: GangRole) => role.spec.containers[0]?.imagee;`,
  });
  for (const path of ['package.json', 'dist/types'])
    cpSync(packageFile(path), join(cwd, 'node_modules/muster-operator', path), { recursive: true });
  const { result } = launch([packageFile('node_modules/.bin/tsc')], { cwd });
  expect(await result).toMatchObject({ code: 0, stdout: '' });
});

test('it has the licence of each package that is bundled, directly or not', () => {
  const notices = readFileSync(packageFile('dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const name of ['zod', 'luxon', '@peculiar/x509', 'kubernetes-models'])
    expect(notices).toMatch(new RegExp(`^${name} \\d`, 'm'));
  expect(notices).toContain(readFileSync(packageFile('node_modules/yaml/LICENSE'), 'utf8').trim());
  expect(notices).not.toMatch(/^vitest /m);
});
