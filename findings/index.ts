export { findingFile, parseFindings } from './files.ts';
export { createFinding, fillLabels, isClassified } from './history.ts';
export { searchFindings } from './search.ts';
