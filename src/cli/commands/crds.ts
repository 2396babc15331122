import type { Command } from 'commander';
import { printYaml } from '../../inspect/terminal/escape.ts';
import { UserError } from '../../lib/user-error.ts';
import { chooseFamilies, customResourceDefinitions } from '../../operator/families.ts';
import { examples } from '../options.ts';
import { controllersOption } from './run.ts';

function storeIn(version: string, crds: ReturnType<typeof customResourceDefinitions>): void {
  const having = crds.filter(({ spec }) => spec.versions.some(({ name }) => name === version));
  if (having.length === 0)
    throw new UserError(`--storage-version: none of these CRDs has a version ${version}`);
  for (const each of having.flatMap(({ spec }) => spec.versions)) each.storage = each.name === version;
}

export function addCrdsCommand(program: Command): void {
  program
    .command('crds')
    .description('print the CRDs, for `kubectl apply --server-side -f -`')
    .addOption(controllersOption())
    .option(
      '--storage-version <name>',
      'store the kinds that have this version in it, such as v2beta1 for MPIJob',
    )
    .addHelpText('after', examples('muster crds | kubectl apply --server-side -f -'))
    .action(({ controllers, storageVersion }: { controllers?: string; storageVersion?: string }) => {
      const crds = customResourceDefinitions(chooseFamilies(controllers));
      if (storageVersion !== undefined) storeIn(storageVersion, crds);
      printYaml(crds);
    });
}
