import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes its heaps for the whole machine, and lets garbage grow to three times what is alive. Here the memory is
 * for containers, and starting git takes longer the larger this process is. Call it before any worker thread starts.
 */
export function limitHeap(): void {
  setFlagsFromString('--heap-growing-percent=25');
  // The space for new objects would grow to 32 MB in each thread. This thread's limit can no longer be set.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--min-semi-space-size=4');
}
