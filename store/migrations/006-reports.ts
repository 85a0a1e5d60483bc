const add = (row: 'NEW' | 'OLD', sign: 1 | -1) => `
  INSERT INTO cost_rollup VALUES (
    ${row}.at / 900000, ${row}.work_item_id, ${row}.agent, ${row}.model, ${row}.company_id, ${sign},
    ${sign} * ${row}.input_tokens, ${sign} * ${row}.cache_write_tokens, ${sign} * ${row}.cache_read_tokens,
    ${sign} * ${row}.output_tokens, ${sign} * coalesce(${row}.cost_micros, 0),
    ${sign} * (${row}.cost_micros IS NULL), ${sign} * (${row}.state = 'cut')
  ) ON CONFLICT DO UPDATE SET
    responses = responses + excluded.responses,
    input_tokens = input_tokens + excluded.input_tokens,
    cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
    cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
    output_tokens = output_tokens + excluded.output_tokens,
    micros = micros + excluded.micros,
    unpriced = unpriced + excluded.unpriced,
    cut = cut + excluded.cut;`;

export default `
-- Sums of cost_entry by quarter hour, so that a report reads little and its days can be in any time zone.
CREATE TABLE cost_rollup (
  quarter INTEGER NOT NULL,
  work_item_id TEXT NOT NULL,
  agent TEXT NOT NULL,
  model TEXT NOT NULL,
  company_id TEXT NOT NULL,
  responses INTEGER NOT NULL,
  input_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  micros INTEGER NOT NULL,
  unpriced INTEGER NOT NULL,
  cut INTEGER NOT NULL,
  PRIMARY KEY (quarter, work_item_id, agent, model)
) WITHOUT ROWID;
INSERT INTO cost_rollup
  SELECT at / 900000, work_item_id, agent, model, company_id, count(*), sum(input_tokens), sum(cache_write_tokens),
    sum(cache_read_tokens), sum(output_tokens), coalesce(sum(cost_micros), 0), sum(cost_micros IS NULL), sum(state = 'cut')
  FROM cost_entry GROUP BY 1, 2, 3, 4;
CREATE TRIGGER rollup_insert AFTER INSERT ON cost_entry BEGIN ${add('NEW', 1)} END;
CREATE TRIGGER rollup_update AFTER UPDATE ON cost_entry BEGIN ${add('OLD', -1)} ${add('NEW', 1)} END;
CREATE TRIGGER rollup_delete AFTER DELETE ON cost_entry BEGIN ${add('OLD', -1)} END;

CREATE INDEX session_by_repo ON session (repo COLLATE NOCASE);
CREATE INDEX work_item_by_agent ON work_item (agent COLLATE NOCASE);
CREATE INDEX work_item_by_change ON work_item (status, updated_at);
CREATE INDEX tool_execution_by_item ON tool_execution (work_item_id);
`;
