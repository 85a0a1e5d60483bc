import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { controlFile, INSIDE, type JobName, type Order } from '../job.ts';

/** Follows the file to which the worker appends orders. A file, because it outlasts a restart of the worker. */
export class Orders {
  deadline: number;
  onInput: (line: string) => void = () => {};
  onStop: () => void = () => process.exit(0);
  readonly #file: string;
  #offset = 0;

  constructor(job: JobName, deadline: number) {
    this.#file = join(INSIDE.given, controlFile(job));
    this.deadline = deadline;
  }

  read(): void {
    if ((statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0) <= this.#offset) return;
    const fresh = readFileSync(this.#file).subarray(this.#offset);
    const whole = fresh.subarray(0, fresh.lastIndexOf('\n') + 1);
    this.#offset += whole.length;
    for (const line of whole.toString().split('\n').filter(Boolean)) {
      try {
        this.#obey(JSON.parse(line));
      } catch (error) {
        console.error(error);
      }
    }
  }

  #obey(order: Order): void {
    if (order.do === 'input') this.onInput(order.line);
    else if (order.do === 'deadline') this.deadline = order.at;
    else if (order.do === 'stop') this.onStop();
    else {
      const file = join(INSIDE.workspace, order.path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, order.text);
    }
  }
}
