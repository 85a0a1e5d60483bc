import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';

/** The SDK throws on a signal with its own prefix, which would wedge the workflow. Renamed, it is one more unknown signal. */
export const interceptors: WorkflowInterceptorsFactory = () => ({
  internals: [
    {
      activate(input, next) {
        for (const { signalWorkflow: signal } of input.activation.jobs ?? []) {
          if (signal?.signalName?.startsWith('__temporal_')) signal.signalName = signal.signalName.slice(2);
        }
        next(input);
      },
    },
  ],
});
