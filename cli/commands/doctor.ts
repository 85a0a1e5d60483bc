import type { Command } from 'commander';
import { loadConfig } from '../../config/load.ts';
import { locations } from '../context.ts';
import { command } from '../output.ts';

export function register(program: Command): void {
  const doctor = command(program, 'doctor', 'Check the installation, and say how to fix what is wrong', 'doctor');
  doctor.action(() => console.log(`${loadConfig(locations(doctor).configFile).file} is valid.`));
}
