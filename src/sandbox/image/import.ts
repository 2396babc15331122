/**
 * A shell line that imports the archive on its input. By default containerd 2 prints a table of progress with shortened
 * names, and needs a service that the first start does not run. `--local` does neither, and is unknown before 1.7.
 */
export const IMPORT_IMAGES =
  'ctr --namespace k8s.io images import $(ctr images import --help | grep -om1 -e --local) -';

/** The names in what that prints. */
export function importedNames(output: string): string[] {
  const names = [...output.matchAll(/^unpacking (\S+\/\S+)/gm)].map(([, name = '']) => name);
  return [...new Set(names)];
}
