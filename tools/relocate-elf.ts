import { UserError } from '../core/errors.ts';

const PT = { LOAD: 1, DYNAMIC: 2, INTERP: 3 } as const;
const DT = { STRTAB: 5, RPATH: 15, DEBUG: 21, RUNPATH: 29 } as const;
// An unused profiling hook that linkers put in every program. Its name has just the room that the search path needs.
const SPARE_NAME = '__gmon_start__\0';
const SEARCH_PATH = '$ORIGIN/../lib\0';

/**
 * Edits a 64-bit Linux program in place, as patchelf would, to start through `loader` and to take its libraries
 * from `../lib`. Unlike LD_LIBRARY_PATH, this does not reach its children. Returns the loader it had.
 */
export function relocateElf(program: Buffer, loader: string): string {
  const need = <T>(part: T | undefined | false, what: string): T => {
    if (part === undefined || part === false) throw new UserError(`The program cannot be relocated: no ${what}.`);
    return part;
  };
  const word = (at: number) => Number(program.readBigUInt64LE(at));
  need(program.toString('latin1', 0, 6) === '\x7fELF\x02\x01', '64-bit ELF header');

  const segments = Array.from({ length: program.readUInt16LE(56) }, (_, index) => {
    const at = word(32) + index * program.readUInt16LE(54);
    return { type: program.readUInt32LE(at), offset: word(at + 8), address: word(at + 16), size: word(at + 32) };
  });
  const segment = (type: number) => segments.find((candidate) => candidate.type === type);
  const interpreter = need(segment(PT.INTERP), 'loader');
  const dynamic = need(segment(PT.DYNAMIC), 'dynamic section');
  const entries = Array.from({ length: dynamic.size / 16 }, (_, index) => dynamic.offset + index * 16);
  const entry = (tag: number) => entries.find((at) => word(at) === tag);

  const address = word(need(entry(DT.STRTAB), 'string table') + 8);
  const holder = segments.findLast((candidate) => candidate.type === PT.LOAD && candidate.address <= address);
  const mapping = need(holder, 'segment for the string table');
  const strings = address - mapping.address + mapping.offset;
  const spareName = program.indexOf(SPARE_NAME, strings);
  const slot = need(entry(DT.RUNPATH) ?? entry(DT.RPATH) ?? entry(DT.DEBUG), 'spare dynamic entry');
  need(spareName >= 0, 'spare name');
  need(loader.length < interpreter.size, 'room for the loader');

  program.write(SEARCH_PATH, spareName);
  program.writeBigUInt64LE(BigInt(DT.RPATH), slot);
  program.writeBigUInt64LE(BigInt(spareName - strings), slot + 8);
  const loaderField = program.subarray(interpreter.offset, interpreter.offset + interpreter.size);
  const original = loaderField.toString('utf8', 0, loaderField.indexOf(0));
  loaderField.fill(0).write(loader);
  return original;
}
