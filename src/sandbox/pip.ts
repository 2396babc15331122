import { join } from 'node:path';
import { messageOf, UserError } from '../model/user-error.ts';
import { cacheDir } from './paths.ts';
import { run } from './programs.ts';

/** Installs in the environment at `prefix` with its own pip, from the index that the user's pip settings name. */
export async function installWheels(prefix: string, requirements: readonly string[]): Promise<void> {
  // With -I, nothing in the user's own site-packages or PYTHONPATH counts as installed.
  const pip = [
    join(prefix, 'bin/python'),
    '-I',
    '-m',
    'pip',
    'install',
    '--quiet',
    '--no-input',
    '--no-user',
  ];
  const options = ['--only-binary=:all:', '--no-compile', '--cache-dir', join(cacheDir(), 'downloads/pip')];
  const env = { PIP_REQUIRE_VIRTUALENV: 'false', PIP_DISABLE_PIP_VERSION_CHECK: 'true' };
  await run([...pip, ...options, ...requirements], { env, name: 'pip' }).catch((error: unknown) => {
    // An index that cannot be reached offers "none", and then pip's own words say more.
    const [, name, version, offered] =
      /the requirement ([\w-]+)\S*==(\S+) \(from versions: (\d.*)\)/.exec(messageOf(error)) ?? [];
    if (!offered) throw error;
    const newest = offered.split(', ').slice(-5).join(', ');
    throw new UserError(`PyPI has no ${name} ${version} for the image's Python. Its newest are ${newest}`);
  });
}
