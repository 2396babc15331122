import { build } from 'esbuild';

/** Bundles the page of `muster ui`, and returns the files that went into it. */
export async function buildPage(outdir) {
  const { metafile } = await build({
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `src/ui/page/${file}`),
    outdir,
    bundle: true,
    // The chart library loads only with the page that has a chart.
    splitting: true,
    format: 'esm',
    target: ['chrome123', 'firefox121', 'safari17.5'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });
  return Object.keys(metafile.inputs);
}
