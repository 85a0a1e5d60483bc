import { defineConfig } from 'vitest/config';

const minutes = (count: number) => count * 60_000;
const project = (name: string, timeout: number) => ({
  test: { name, include: [`test/${name}/**/*.test.ts`], testTimeout: timeout, hookTimeout: minutes(10) },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [project('unit', minutes(0.5)), project('workflow', minutes(1)), project('e2e', minutes(4))],
  },
});
