// Installs conda packages on a machine that has Python and no conda tool. py-rattler is the conda project's own library.
import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../lib/user-error.ts';
import { cacheDir } from './paths.ts';
import { findProgram, run, succeeds } from './programs.ts';

const VERSION = '0.28.0';
const IS_USABLE = 'import pip, sys; sys.exit(sys.version_info < (3, 10))';

// It leaves at once, since the library's threads can crash Python as it shuts down.
const INSTALL = `
import asyncio, os, pathlib, sys
library, downloads, prefix, runs_at, *packages = sys.argv[1:]
sys.path.insert(0, library)
import rattler

async def main():
    cache = pathlib.Path(downloads)
    records = await rattler.solve(
        ["conda-forge"], packages, gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(), add_pip_as_python_dependency=True)
    await rattler.install(
        records, prefix, cache_dir=cache / "packages", execute_link_scripts=True, show_progress=False,
        alternative_target_prefix=runs_at or None)

try:
    asyncio.run(main())
except Exception as error:
    print(error, file=sys.stderr, flush=True)
    os._exit(1)
os._exit(0)`;

async function findPython(): Promise<string> {
  const python = findProgram('python3');
  if (python && (await succeeds([python, '-c', IS_USABLE]))) return python;
  throw new UserError(
    'the sandbox fetches Kubernetes with micromamba, mamba or conda, or else with Python 3.10 or later and its pip, ' +
      'and found none. Install one, as with: sudo apt-get install python3-pip',
  );
}

/** The caller holds the cache's lock. */
export async function installWithRattler(prefix: string, packages: readonly string[], runsAt = '') {
  const python = await findPython();
  const library = join(cacheDir(), `rattler-${VERSION}`);
  if (!existsSync(library)) {
    const partial = `${library}.partial`;
    await rm(partial, { recursive: true, force: true });
    const options = ['--quiet', '--no-input', '--no-cache-dir', '--only-binary=:all:', '--target', partial];
    const env = { PIP_REQUIRE_VIRTUALENV: 'false', PIP_USER: 'false', PIP_DISABLE_PIP_VERSION_CHECK: 'true' };
    await run([python, '-m', 'pip', 'install', ...options, `py-rattler==${VERSION}`], { env, name: 'pip' });
    await rename(partial, library);
  }
  const downloads = join(cacheDir(), 'downloads/rattler');
  await run([python, '-I', '-c', INSTALL, library, downloads, prefix, runsAt, ...packages], {
    name: 'py-rattler',
  });
}
