export { findingFile, parseFindings } from './files.ts';
export { createFinding } from './history.ts';
export { searchFindings } from './search.ts';
