import type { Command } from 'commander';
import { chooseFamilies, customResourceDefinitions } from '../operator/families.ts';
import { controllersOption } from './options.ts';
import { printYaml } from './output.ts';

export function addCrdsCommand(program: Command): void {
  program
    .command('crds')
    .description('print the CRDs, for `kubectl apply --server-side -f -`')
    .addOption(controllersOption())
    .action(({ controllers }: { controllers?: string }) => {
      printYaml(customResourceDefinitions(chooseFamilies(controllers)));
    });
}
