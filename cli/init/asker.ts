import * as prompts from '@clack/prompts';
import { InputError, UserError } from '../../core/errors.ts';
import { printable, remark } from '../output.ts';
import { type Flag, faultIn, readValue, type ValueOf } from './flags.ts';

function answered<Answer>(answer: Answer | symbol): Answer {
  if (typeof answer === 'symbol') throw new UserError('Cancelled. Nothing was changed.');
  return answer;
}

/** Takes an answer from its flag, else from a prompt, else from the default. */
export class Asker {
  readonly isInteractive: boolean;

  constructor(isInteractive: boolean) {
    this.isInteractive = isInteractive;
  }

  async value<Name extends Flag>(flag: Name, message: string, given?: string, usual?: string): Promise<ValueOf<Name>> {
    if (given !== undefined) return readValue(flag, given);
    if (!this.isInteractive) {
      if (usual === undefined) throw new InputError(`Give ${flag}, or run init in a terminal to be asked.`);
      return readValue(flag, usual);
    }
    const validate = (typed?: string) => faultIn(flag, typed || usual || '')?.replace(/^/, 'It ');
    const typed = await prompts.text({ message, placeholder: usual, defaultValue: usual, validate });
    return readValue(flag, answered<string>(typed));
  }

  async secret(message: string): Promise<string | undefined> {
    return (this.isInteractive && answered<string>(await prompts.password({ message }))) || undefined;
  }

  /** With nobody to ask, the answer is no. */
  async confirm(message: string, initialValue = true): Promise<boolean> {
    return this.isInteractive && answered<boolean>(await prompts.confirm({ message, initialValue }));
  }

  async choose(message: string, labels: Record<string, string>): Promise<string> {
    const options = Object.entries(labels).map(([value, label]) => ({ value, label }));
    return answered<string>(await prompts.select({ message, options }));
  }

  tell(text: string): void {
    if (this.isInteractive) prompts.log.message(printable(text));
    else remark(text);
  }

  /** A person gets another try after bad input; a script gets the error. */
  async untilValid<Result>(mayRetry: boolean, attempt: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!this.isInteractive || !mayRetry || !(error instanceof InputError)) throw error;
        prompts.log.error(printable(error.message));
      }
    }
  }
}
