import * as z from 'zod';

const Report = z.object({
  id: z.string(),
  status: z.string(),
  progressDetail: z.object({ current: z.number().optional() }).nullish(),
});

/** Sums up the lines that an engine sends while it pulls. */
export class PullProgress {
  readonly #image: string;
  readonly #bytes = new Map<string, number>();
  readonly #done = new Set<string>();
  #partial = '';

  constructor(image: string) {
    this.#image = image;
  }

  read(text: string): void {
    const lines = (this.#partial + text).split('\n');
    this.#partial = lines.pop() ?? '';
    for (const line of lines) {
      try {
        const { id, status, progressDetail } = Report.parse(JSON.parse(line));
        if (status === 'Pulling fs layer') this.#bytes.set(id, 0);
        if (status === 'Downloading') this.#bytes.set(id, progressDetail?.current ?? 0);
        if (status === 'Download complete' && this.#bytes.has(id)) this.#done.add(id);
      } catch {
        // It is about no layer.
      }
    }
  }

  describe(): string {
    if (this.#bytes.size === 0) return `Pulling the image ${this.#image}.`;
    const megabytes = Math.round([...this.#bytes.values()].reduce((sum, bytes) => sum + bytes) / 2 ** 20);
    return `Pulling the image ${this.#image}: ${this.#done.size} of ${this.#bytes.size} layers, ${megabytes} MB.`;
  }
}
