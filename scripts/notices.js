// The licences of the packages whose code or types are in dist/. Most require that their text goes with each copy.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copying|copyrightnotice)\b/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (!license && texts.length === 0) throw new Error(`${name} states no licence, so it cannot be bundled`);
  const fallback = `By ${author?.name ?? author ?? 'its authors'}. The package has no licence file.`;
  return [
    `${name} ${version}${license ? ` (${license})` : ''}`,
    ...(texts.length > 0 ? texts : [fallback]),
  ].join('\n\n');
}

/** `files` are all that went into the build. */
export function writeNotices(destination, files) {
  const folders = files.flatMap(
    (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file.replaceAll('\\', '/'))?.[0] ?? [],
  );
  const notices = [...new Set([...new Set(folders)].map(noticeOf))].toSorted((a, b) => (a < b ? -1 : 1));
  const sections = ['Muster contains these packages, each under its own licence.', ...notices];
  writeFileSync(destination, `${sections.join(`\n\n${'-'.repeat(80)}\n`)}\n`);
}
