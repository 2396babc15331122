// The package has no dependencies, so the Kubernetes interfaces that its declarations use are copied in beside them.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseSync } from 'oxc-parser';
import { declarationOf } from './core-schemas.js';

const IMPORT = /from 'kubernetes-models\/([^']+)'/g;
const namesIn = (text) => new Set(text.replaceAll(/\/\*[^]*?\*\//g, '').match(/\b[A-Z]\w+/g));

/** Adds the interface that `file` declares, and all that it refers to. Files import each other's under long aliases. */
function collect(file, found) {
  const name = `I${basename(file, '.d.ts')}`;
  if (found.has(name)) return name;
  const source = readFileSync(file, 'utf8');
  const { body } = parseSync(file, source).program;
  const { start, end } = body.find(({ declaration }) => declaration?.id?.name === name);
  // Each declares its own `apiVersion` and `kind` anyway.
  const copy = { file, text: source.slice(start, end).replace(' extends TypeMeta', '') };
  found.set(name, copy);
  const used = namesIn(copy.text);
  for (const { specifiers, source: from } of body.filter(({ type }) => type === 'ImportDeclaration')) {
    for (const { local } of specifiers.filter((each) => used.has(each.local.name))) {
      const shortName = collect(declarationOf(from.value, file), found);
      copy.text = copy.text.replaceAll(new RegExp(`\\b${local.name}\\b`, 'g'), shortName);
    }
  }
  return name;
}

/** Returns the files that it copied from. */
export function includeKubernetesTypes(folder) {
  const models = dirname(fileURLToPath(import.meta.resolve('kubernetes-models')));
  const found = new Map();
  for (const entry of readdirSync(folder, { recursive: true }).filter((each) => each.endsWith('.d.ts'))) {
    const file = join(folder, entry);
    const text = readFileSync(file, 'utf8');
    for (const [, group] of text.matchAll(IMPORT)) {
      const declared = new Set(readdirSync(join(models, group)));
      for (const name of namesIn(text)) {
        const home = `${name.slice(1)}.d.ts`;
        if (name.startsWith('I') && declared.has(home)) collect(join(models, group, home), found);
      }
    }
    const up = relative(dirname(file), folder).replaceAll('\\', '/') || '.';
    writeFileSync(file, text.replaceAll(IMPORT, `from '${up}/kubernetes.js'`));
  }
  writeFileSync(join(folder, 'kubernetes.d.ts'), [...found.values()].map(({ text }) => `${text}\n`).join(''));
  return [...found.values()].map(({ file }) => file);
}
