// An oxlint plugin with the one rule that keeps the architecture: imports only point down the layers.
import { dirname, relative, resolve, sep } from 'node:path';

const LAYERS = [
  'lib',
  'api',
  'plan',
  'common',
  'workloads',
  'kube',
  'engine',
  'simulate',
  'inspect',
  'manage',
  'operator',
  'sandbox',
  'ui',
  'cli',
];
const PURE = new Set(LAYERS.slice(0, LAYERS.indexOf('kube')));
const KNOW_NO_WORKLOAD = new Set(['kube', 'engine', 'simulate']);
const PURE_BUILTINS = new Set(['node:crypto', 'node:util', 'node:zlib']);
const SOURCE = resolve(import.meta.dirname, '../src');

const placeOf = (file) => relative(SOURCE, file).split(sep);

/** Why `file` may not import `specifier`, or undefined if it may. */
function layerViolation(file, specifier) {
  const [layer, family, inFamily] = placeOf(file);
  if (!LAYERS.includes(layer)) return undefined;
  if (!specifier.startsWith('.')) {
    const impure = specifier.startsWith('node:') && !PURE_BUILTINS.has(specifier);
    return impure && PURE.has(layer) ? `${layer}/ is pure and may not import ${specifier}` : undefined;
  }
  const [target, targetFamily] = placeOf(resolve(dirname(file), specifier));
  if (target === 'index.ts' || LAYERS.indexOf(target) > LAYERS.indexOf(layer)) {
    return `${layer}/ may not import ${target}, which is built on it`;
  }
  if (target !== 'workloads') return undefined;
  if (KNOW_NO_WORKLOAD.has(layer)) return `${layer}/ may not know any workload`;
  if (layer === 'workloads' && inFamily && family !== targetFamily) {
    return `workloads/${family} may not import workloads/${targetFamily}; move what they share down a layer`;
  }
  return undefined;
}

const importsPointDown = {
  create(context) {
    const check = (node) => {
      if (typeof node.source?.value !== 'string') return;
      const message = layerViolation(context.filename, node.source.value);
      if (message) context.report({ node, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
    };
  },
};

const plannersArePure = {
  create(context) {
    if (!PURE.has(placeOf(context.filename)[0])) return {};
    const refuse = (node, what) => context.report({ node, message: `pure code may not use ${what}` });
    return {
      AwaitExpression: (node) => refuse(node, 'await'),
      NewExpression(node) {
        if (node.callee.name === 'Date' && node.arguments.length === 0)
          refuse(node, 'the clock; use seen.now');
      },
      MemberExpression(node) {
        const name = `${node.object.name}.${node.property.name}`;
        if (name === 'Date.now') refuse(node, 'the clock; use seen.now');
        if (name === 'Math.random') refuse(node, 'randomness; use seen.suffix');
        if (node.object.name === 'process') refuse(node, 'the process; pass a setting in');
      },
    };
  },
};

export default {
  meta: { name: 'layers' },
  rules: { 'imports-point-down': importsPointDown, 'planners-are-pure': plannersArePure },
};
