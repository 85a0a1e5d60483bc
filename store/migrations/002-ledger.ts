export default `
CREATE TABLE company (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE COLLATE NOCASE, created_at INTEGER NOT NULL);

CREATE TABLE employee (
  id TEXT PRIMARY KEY,
  company_id TEXT NOT NULL REFERENCES company,
  agent TEXT NOT NULL,
  status TEXT NOT NULL CHECK (status IN ('idle', 'busy', 'retired')),
  created_at INTEGER NOT NULL,
  UNIQUE (agent, company_id)
);

CREATE TABLE event (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  type TEXT NOT NULL,
  at INTEGER NOT NULL,
  actor TEXT NOT NULL,
  company_id TEXT REFERENCES company,
  work_item_id TEXT,
  data TEXT NOT NULL
);
CREATE INDEX event_by_item ON event (work_item_id) WHERE work_item_id IS NOT NULL;
CREATE INDEX event_by_type ON event (type);
CREATE INDEX event_by_company ON event (company_id);
CREATE TRIGGER event_no_update BEFORE UPDATE ON event BEGIN SELECT RAISE(ABORT, 'the event log is append-only'); END;
CREATE TRIGGER event_no_delete BEFORE DELETE ON event BEGIN SELECT RAISE(ABORT, 'the event log is append-only'); END;
-- REPLACE deletes without firing the trigger above.
CREATE TRIGGER event_no_replace BEFORE INSERT ON event
WHEN EXISTS (SELECT 1 FROM event WHERE seq = NEW.seq) OR EXISTS (SELECT 1 FROM event WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'the event log is append-only'); END;

CREATE TABLE session (
  id TEXT PRIMARY KEY,
  company_id TEXT NOT NULL REFERENCES company,
  key TEXT NOT NULL UNIQUE,
  type TEXT NOT NULL,
  repo_id INTEGER NOT NULL,
  repo TEXT NOT NULL,
  number INTEGER,
  is_pull INTEGER NOT NULL,
  title TEXT NOT NULL,
  body TEXT NOT NULL,
  text_at INTEGER NOT NULL,
  branch TEXT,
  pull_number INTEGER,
  pull_state TEXT,
  local_head TEXT,
  signed_head TEXT,
  pushed_head TEXT,
  pushed_at INTEGER,
  host TEXT,
  generation INTEGER NOT NULL DEFAULT 1,
  context_tokens INTEGER NOT NULL DEFAULT 0,
  work_item_id TEXT,
  state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'closed', 'swept')),
  active_at INTEGER NOT NULL,
  UNIQUE (repo_id, number, type)
);
CREATE INDEX session_by_pull ON session (repo_id, pull_number) WHERE pull_number IS NOT NULL;
CREATE INDEX session_by_state ON session (state, active_at);
CREATE INDEX session_by_head ON session (pushed_head) WHERE pushed_head IS NOT NULL;

CREATE TABLE work_item (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  company_id TEXT NOT NULL REFERENCES company,
  session_id TEXT NOT NULL REFERENCES session,
  trigger_id TEXT NOT NULL,
  root_work_item_id TEXT,
  requester TEXT NOT NULL,
  request TEXT NOT NULL,
  status TEXT NOT NULL,
  reason TEXT,
  stop TEXT,
  budget TEXT NOT NULL,
  family_extra_micros INTEGER NOT NULL DEFAULT 0,
  ci_repairs INTEGER NOT NULL DEFAULT 0,
  labels TEXT NOT NULL DEFAULT '[]',
  queue_order INTEGER NOT NULL,
  queue_place INTEGER,
  not_before INTEGER NOT NULL DEFAULT 0,
  blocked INTEGER NOT NULL DEFAULT 0,
  agent TEXT,
  resolved_agent TEXT,
  host TEXT,
  epoch INTEGER NOT NULL DEFAULT 0,
  summary TEXT,
  details TEXT,
  pull_request TEXT,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);
CREATE INDEX work_item_by_status ON work_item (status);
CREATE INDEX work_item_by_session ON work_item (session_id);
CREATE INDEX work_item_by_company ON work_item (company_id);
CREATE INDEX work_item_by_root ON work_item (root_work_item_id) WHERE root_work_item_id IS NOT NULL;

CREATE TABLE attempt (
  id TEXT PRIMARY KEY,
  company_id TEXT NOT NULL REFERENCES company,
  work_item_id TEXT NOT NULL REFERENCES work_item (id),
  iteration INTEGER NOT NULL,
  number INTEGER NOT NULL,
  host TEXT NOT NULL,
  follows_on INTEGER NOT NULL,
  wall_ms INTEGER NOT NULL DEFAULT 0,
  running_since INTEGER,
  result TEXT,
  concluded_as TEXT,
  created_at INTEGER NOT NULL,
  UNIQUE (work_item_id, iteration, number)
);

CREATE TABLE cost_entry (
  id TEXT PRIMARY KEY,
  company_id TEXT NOT NULL REFERENCES company,
  work_item_id TEXT NOT NULL REFERENCES work_item (id),
  iteration INTEGER NOT NULL,
  agent TEXT NOT NULL,
  model TEXT NOT NULL,
  input_tokens INTEGER NOT NULL DEFAULT 0,
  cache_write_tokens INTEGER NOT NULL DEFAULT 0,
  cache_read_tokens INTEGER NOT NULL DEFAULT 0,
  output_tokens INTEGER NOT NULL DEFAULT 0,
  cost_micros INTEGER,
  state TEXT NOT NULL CHECK (state IN ('streaming', 'complete', 'cut')),
  at INTEGER NOT NULL
);
CREATE INDEX cost_entry_by_item ON cost_entry (work_item_id);
CREATE INDEX cost_entry_by_time ON cost_entry (at);

-- Spend per quarter hour, so that the daily and monthly limits are cheap to check in every time zone.
CREATE TABLE spend (quarter INTEGER PRIMARY KEY, micros INTEGER NOT NULL);
CREATE TRIGGER spend_follows_cost AFTER UPDATE OF cost_micros ON cost_entry BEGIN
  INSERT INTO spend VALUES (NEW.at / 900000, coalesce(NEW.cost_micros, 0) - coalesce(OLD.cost_micros, 0))
  ON CONFLICT DO UPDATE SET micros = micros + excluded.micros;
END;

CREATE TABLE policy_rule (
  id TEXT PRIMARY KEY,
  company_id TEXT REFERENCES company,
  agent TEXT,
  tool TEXT NOT NULL,
  environment TEXT NOT NULL,
  max_authority INTEGER NOT NULL,
  on_exceed TEXT NOT NULL CHECK (on_exceed IN ('ask', 'deny')),
  enabled INTEGER NOT NULL,
  input_hash TEXT,
  note TEXT,
  created_at INTEGER NOT NULL
);

CREATE TABLE approval (
  id TEXT PRIMARY KEY,
  company_id TEXT NOT NULL REFERENCES company,
  work_item_id TEXT NOT NULL REFERENCES work_item (id),
  calls TEXT NOT NULL,
  status TEXT NOT NULL CHECK (status IN ('pending', 'approved', 'used', 'denied', 'expired', 'withdrawn')),
  decided_by TEXT,
  note TEXT,
  created_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  decided_at INTEGER
);
CREATE INDEX approval_by_item ON approval (work_item_id);
CREATE INDEX approval_by_status ON approval (status);

CREATE TABLE tool_execution (
  id TEXT PRIMARY KEY,
  company_id TEXT NOT NULL REFERENCES company,
  work_item_id TEXT NOT NULL REFERENCES work_item (id),
  attempt_id TEXT,
  call_key TEXT NOT NULL,
  actor TEXT NOT NULL,
  tool TEXT NOT NULL,
  environment TEXT NOT NULL,
  authority INTEGER NOT NULL,
  input TEXT NOT NULL,
  input_hash TEXT NOT NULL,
  decision TEXT NOT NULL CHECK (decision IN ('allow', 'deny', 'ask')),
  reason TEXT NOT NULL,
  policy_rule_id TEXT,
  approval_id TEXT,
  at INTEGER NOT NULL,
  UNIQUE (work_item_id, call_key, input_hash, decision)
);

CREATE TABLE artifact (
  id TEXT PRIMARY KEY,
  company_id TEXT NOT NULL REFERENCES company,
  work_item_id TEXT NOT NULL REFERENCES work_item (id),
  kind TEXT NOT NULL CHECK (kind IN ('branch', 'pull_request', 'review', 'transcript', 'issue')),
  ref TEXT NOT NULL,
  url TEXT,
  closed_at INTEGER,
  created_at INTEGER NOT NULL,
  UNIQUE (work_item_id, kind, ref)
);
CREATE INDEX artifact_by_ref ON artifact (kind, ref);

CREATE TABLE transcript_line (
  seq INTEGER PRIMARY KEY,
  work_item_id TEXT NOT NULL,
  key TEXT NOT NULL,
  iteration INTEGER NOT NULL,
  kind TEXT NOT NULL,
  text TEXT NOT NULL,
  at INTEGER NOT NULL,
  UNIQUE (work_item_id, key)
);
CREATE INDEX transcript_by_item ON transcript_line (work_item_id);
`;
