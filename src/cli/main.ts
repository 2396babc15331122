#!/usr/bin/env node
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { UserError } from '../model/user-error.ts';
import { addSandboxCommand } from './sandbox.ts';

const program = new Command('muster').description(manifest.description).version(manifest.version);
addSandboxCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`muster: ${error.message}`);
  process.exit(1);
}
