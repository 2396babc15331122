import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { buildPage } from './build-page.js';
import { writeCoreSchemas } from './core-schemas.js';
import { includeKubernetesTypes } from './kubernetes-types.js';
import { writeNotices } from './notices.js';

const WITHOUT_EXPORTS = new Set(['reflect-metadata']);

// Importing node:http reads all its exports, and its WebSocket loads all of undici: 70 ms and 10 MiB on Node.js 26.
const requiredHttp = {
  name: 'required-http',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:http$/ }, () => ({ path: 'http', namespace: 'builtin' }));
    onLoad({ filter: /^http$/, namespace: 'builtin' }, () => ({
      contents: "module.exports = process.getBuiltinModule('http')",
    }));
  },
};

writeCoreSchemas('src/api/core-schemas.generated.json');
rmSync('dist', { recursive: true, force: true });

// Split, so that the operator never loads the sandbox's code, nor a command the operator's.
const { metafile } = await build({
  entryPoints: { muster: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // Node keeps all source text in memory. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  metafile: true,
  plugins: [requiredHttp],
  logLevel: 'warning',
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
});

// In the bundle, import() of a CommonJS package has no named exports, though it has them when the source runs.
for (const [file, { imports }] of Object.entries(metafile.inputs)) {
  for (const { kind, path, original } of imports) {
    const isCommonJs = kind === 'dynamic-import' && metafile.inputs[path]?.format === 'cjs';
    if (isCommonJs && !WITHOUT_EXPORTS.has(original))
      throw new Error(
        `${file}: import ${original} statically, in a file of its own, and load that on demand`,
      );
  }
}

const pageInputs = await buildPage('dist/ui');
chmodSync('dist/muster.js', 0o755);
// What is in node_modules/.bin needs a shell on Windows.
const tsc = fileURLToPath(new URL('bin/tsc', import.meta.resolve('typescript/package.json')));
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { stdio: 'inherit' });
const declarations = includeKubernetesTypes('dist/types');
writeNotices('dist/THIRD-PARTY-NOTICES.txt', [
  ...Object.keys(metafile.inputs),
  ...pageInputs,
  ...declarations,
]);
