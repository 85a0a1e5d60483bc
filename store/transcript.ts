import type { TranscriptLine } from '../core/ledger.ts';
import { recordArtifact } from './artifacts.ts';
import type { Store } from './store.ts';
import type { WorkItemRow } from './work-items.ts';

export interface StoredLine extends Omit<TranscriptLine, 'key'> {
  seq: number;
  iteration: number;
  at: number;
}

export function appendTranscript(store: Store, item: WorkItemRow, iteration: number, lines: TranscriptLine[]): void {
  recordArtifact(store, item, { kind: 'transcript', ref: item.id, url: null });
  for (const line of lines)
    store.insert('transcript_line', { ...line, work_item_id: item.id, iteration, at: store.now() });
}

/** Oldest first. */
export function readTranscript(store: Store, itemId: string, { after = 0, limit = -1 } = {}): StoredLine[] {
  const sql =
    'SELECT seq, iteration, kind, text, at FROM transcript_line WHERE work_item_id = ? AND seq > ? ORDER BY seq LIMIT ?';
  return store.all(sql, itemId, after, limit);
}
