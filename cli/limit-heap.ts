import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

const SEMI_SPACE_MB = 4;
const LOOK_EVERY_MS = 100;

/** This thread's limit can only be given on Node's command line, so its growth is switched off at that size instead. */
function holdYoungHeap(): void {
  let mayGrow = true;
  setInterval(() => {
    const bytes = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space')?.space_size ?? 0;
    const isSmall = bytes <= SEMI_SPACE_MB * 2 ** 20;
    // Each new thread switches growth on again, so it is switched off each time.
    if (!isSmall || !mayGrow) setFlagsFromString(`--semi-space-growth-factor=${isSmall ? 2 : 1}`);
    mayGrow = isSmall;
  }, LOOK_EVERY_MS).unref();
}

/**
 * V8 sizes its heaps for the whole machine: garbage may grow to three times what is alive, and new objects get 32 MB in
 * each thread. Here the memory is for containers. Call it before any worker thread starts.
 */
export function limitHeap(): void {
  setFlagsFromString('--heap-growing-percent=25');
  setFlagsFromString(`--max-semi-space-size=${SEMI_SPACE_MB}`);
  holdYoungHeap();
}
