import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes its heaps for the whole machine, and lets garbage grow to three times what is alive. Here the memory is
 * for containers, and starting git takes longer the larger this process is. Call it before any worker thread starts.
 */
export function limitHeap(): void {
  setFlagsFromString('--heap-growing-percent=25');
  // In megabytes. It is too late for this thread, but not for the one that runs workflows.
  setFlagsFromString('--max-semi-space-size=4');
}
