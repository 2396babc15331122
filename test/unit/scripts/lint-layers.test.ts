import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../../../src/sandbox/paths.ts';
import { folderWith } from '../../support/files.ts';

test('the linter refuses an import up the layers or across families, and a planner that is not pure', () => {
  const { jsPlugins, rules } = JSON.parse(readFileSync(packageFile('.oxlintrc.json'), 'utf8'));
  const ours = Object.fromEntries(Object.entries(rules).filter(([name]) => name.startsWith('layers/')));
  const cwd = folderWith({
    'package.json': { type: 'module' },
    '.oxlintrc.json': { jsPlugins, rules: ours },
    [jsPlugins[0]]: readFileSync(packageFile(jsPlugins[0]), 'utf8'),
    'src/api/up.ts': "export * from '../engine/engine.ts';",
    'src/engine/knows.ts': "import '../workloads/ray/names.ts';",
    'src/workloads/mpi/across.ts': "import '../ray/names.ts';",
    'src/workloads/mpi/clock.ts': 'export const now = Date.now();',
    'src/common/files.ts': "import 'node:fs';",
    'src/workloads/ray/job/fine.ts': "import '../names.ts'; import '../../../common/pods/state.ts';",
    'src/engine/fine.ts': "import 'node:fs'; import '../kube/client.ts'; export const now = Date.now();",
  });
  const { stdout } = spawnSync(packageFile('node_modules/.bin/oxlint'), ['--format=json', 'src'], { cwd });
  const refused = JSON.parse(stdout.toString()).diagnostics.map(({ filename }) => String(filename));
  expect(new Set(refused)).toEqual(
    new Set([
      'src/api/up.ts',
      'src/engine/knows.ts',
      'src/workloads/mpi/across.ts',
      'src/workloads/mpi/clock.ts',
      'src/common/files.ts',
    ]),
  );
});
