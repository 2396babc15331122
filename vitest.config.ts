import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;
/** Tests of the commands that start a sandbox themselves. */
const STANDALONE = 'test/pods/standalone/**/*.test.ts';

/** Its files take turns on one sandbox. Run one such project at a time, as the Makefile does. */
function onSandbox(name: string, sandbox: 'simulated' | 'real', timeout: number) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      exclude: [STANDALONE],
      globalSetup: `test/support/sandbox-${sandbox}.ts`,
      setupFiles: sandbox === 'simulated' ? ['test/support/sandbox-routes.ts'] : [],
      fileParallelism: false,
      testTimeout: timeout,
      hookTimeout: timeout,
    },
  };
}

export default defineConfig({
  test: {
    teardownTimeout: MINUTE,
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: MINUTE / 2 } },
      onSandbox('controllers', 'simulated', MINUTE),
      onSandbox('pods', 'real', 6 * MINUTE),
      {
        test: { name: 'standalone', include: [STANDALONE], fileParallelism: false, testTimeout: 8 * MINUTE },
      },
      onSandbox('e2e', 'real', 10 * MINUTE),
    ],
  },
});
