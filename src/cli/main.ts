#!/usr/bin/env node
import { holdHeapWhileLoading } from './heap.ts';

if (process.argv[2] === 'run' && !process.argv.includes('--dry-run')) holdHeapWhileLoading();
await import('./program.ts');
