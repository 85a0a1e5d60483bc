// "IF NOT EXISTS" adopts a database that already holds this one table.
export default `
CREATE TABLE IF NOT EXISTS agents (
  name TEXT PRIMARY KEY,
  type TEXT NOT NULL,
  model TEXT,
  prompt_appendix TEXT,
  match_labels TEXT,
  notes TEXT,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS agents_by_type ON agents (type);

CREATE TABLE setting (key TEXT PRIMARY KEY, value TEXT NOT NULL);
`;
