// Ray comes from PyPI, since conda-forge is several releases behind.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { cacheDir } from '../paths.ts';
import { run } from '../programs.ts';
import { PYTHON_VERSION } from './contents.ts';
import { DEFAULT_RAY_VERSION } from './ray-version.ts';

const DAY_AFTER_BUILD = `
import datetime, sys, zipfile
built = max(file.date_time for file in zipfile.ZipFile(sys.argv[1]).infolist())
print(f"{datetime.date(*built[:3]) + datetime.timedelta(days=1)}T23:59:59Z")`;

/** pip lists only the releases that it could install, so one that never existed and one without a wheel look alike. */
export function explainMissingRay(error: unknown, wanted: string): unknown {
  const listed = /\(from versions: (.*)\)/.exec(messageOf(error))?.[1] ?? '';
  const offered = listed.split(', ').filter((version) => /^[\d.]+$/.test(version));
  // An index that cannot be reached offers "none", and then pip's own message says more.
  if (offered.length === 0) return error;
  const isOlder = (version: string) => version.localeCompare(wanted, 'en', { numeric: true }) < 0;
  const nearest = [offered.findLast(isOlder), offered.find((version) => !isOlder(version))].filter(Boolean);
  return new UserError(
    `--ray-version ${wanted}: PyPI has no such release with a wheel for the image's Python ${PYTHON_VERSION}. ` +
      `The nearest that has one is ${nearest.join(' or ')}`,
  );
}

/** Fills `folder` with the wheels of Ray Serve and all that it needs, from the index that the user's pip settings name. */
export async function fetchRayWheels(python: string, folder: string, rayVersion: string): Promise<void> {
  const env = { PIP_REQUIRE_VIRTUALENV: 'false', PIP_DISABLE_PIP_VERSION_CHECK: 'true' };
  const fetchWheels = (...args: string[]) => {
    const options = ['--quiet', '--no-input', '--cache-dir', join(cacheDir(), 'downloads/pip')];
    // Ray 2.9 and earlier need gpustat, which has no wheel.
    const formats = ['--only-binary=:all:', '--no-binary=gpustat'];
    const argv = [python, '-I', '-m', 'pip', 'wheel', ...options, ...formats, '--wheel-dir', folder, ...args];
    return run(argv, { env, name: 'pip' });
  };

  await fetchWheels('--no-deps', `ray==${rayVersion}`).catch((error: unknown) => {
    throw explainMissingRay(error, rayVersion);
  });
  const ray = join(folder, ...(await readdir(folder)));
  // Ray sets few upper bounds, and later releases of click, protobuf and setuptools have each broken it.
  const librariesOfItsDay = async () => {
    const day = await run([python, '-I', '-c', DAY_AFTER_BUILD, ray]);
    return [`--uploaded-prior-to=${day.trim()}`, 'setuptools'];
  };
  await fetchWheels(
    `${ray}[serve]`,
    ...(rayVersion === DEFAULT_RAY_VERSION ? [] : await librariesOfItsDay()),
  );
}
