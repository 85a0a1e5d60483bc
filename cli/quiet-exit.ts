/** `forgehand event list | head` closes the pipe early, which is no error. */
export function enableQuietExit(): void {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
    process.exit(0);
  });
}
