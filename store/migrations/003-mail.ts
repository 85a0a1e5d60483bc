export default `
CREATE TABLE delivery (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  event TEXT NOT NULL,
  action TEXT,
  repo_id INTEGER,
  repo TEXT,
  number INTEGER,
  sender TEXT,
  body TEXT NOT NULL,
  status TEXT NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'done', 'failed')),
  outcome TEXT,
  tries INTEGER NOT NULL DEFAULT 0,
  retry_at INTEGER NOT NULL DEFAULT 0,
  received_at INTEGER NOT NULL
);
CREATE INDEX delivery_by_status ON delivery (status);
CREATE INDEX delivery_by_issue ON delivery (repo_id, number);

CREATE TABLE issue_seen (
  repo_id INTEGER NOT NULL,
  number INTEGER NOT NULL,
  entry_ids TEXT NOT NULL,
  settled_at INTEGER NOT NULL,
  PRIMARY KEY (repo_id, number)
) WITHOUT ROWID;

CREATE TABLE "trigger" (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  company_id TEXT NOT NULL REFERENCES company,
  session_id TEXT REFERENCES session,
  repo_id INTEGER NOT NULL,
  source TEXT NOT NULL,
  source_id TEXT NOT NULL,
  type TEXT NOT NULL,
  actor TEXT NOT NULL,
  command TEXT NOT NULL,
  origin TEXT,
  status TEXT NOT NULL CHECK (status IN ('pending', 'signalled', 'handled', 'ignored')),
  outcome TEXT,
  work_item_id TEXT,
  created_at INTEGER NOT NULL,
  UNIQUE (repo_id, source, source_id, type)
);
CREATE INDEX trigger_by_status ON "trigger" (status);
CREATE INDEX trigger_by_session ON "trigger" (session_id, status);

-- What the agent is to be told.
CREATE TABLE message (
  seq INTEGER PRIMARY KEY,
  session_id TEXT NOT NULL REFERENCES session,
  key TEXT NOT NULL,
  tag TEXT NOT NULL,
  author TEXT NOT NULL,
  kind TEXT NOT NULL CHECK (kind IN ('request', 'feedback', 'context', 'note')),
  text TEXT NOT NULL,
  source TEXT,
  state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'delivered', 'dropped')),
  UNIQUE (session_id, key)
);

-- What the forge is to be told. A row is posted when sent_version reaches version.
CREATE TABLE post (
  seq INTEGER PRIMARY KEY,
  session_id TEXT NOT NULL REFERENCES session,
  key TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL CHECK (kind IN ('comment', 'status', 'reaction')),
  work_item_id TEXT,
  number INTEGER NOT NULL,
  text TEXT NOT NULL,
  comment_id INTEGER,
  version INTEGER NOT NULL DEFAULT 1,
  sent_version INTEGER NOT NULL DEFAULT 0,
  tries INTEGER NOT NULL DEFAULT 0,
  retry_at INTEGER NOT NULL DEFAULT 0,
  error TEXT
);
CREATE INDEX post_unsent ON post (seq) WHERE sent_version < version;

CREATE TABLE host (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  capacity INTEGER NOT NULL,
  draining INTEGER NOT NULL,
  seen_at INTEGER NOT NULL
);

-- A fault that all work shares: a part that is down, or a reason to hold the queue.
CREATE TABLE trouble (
  name TEXT PRIMARY KEY,
  holds INTEGER NOT NULL,
  reason TEXT NOT NULL,
  since INTEGER NOT NULL,
  probe_at INTEGER,
  probes INTEGER NOT NULL DEFAULT 0
);

-- Counters for /metrics that every process can add to.
CREATE TABLE counter (name TEXT NOT NULL, label TEXT NOT NULL, value INTEGER NOT NULL, PRIMARY KEY (name, label));
`;
