/** Each sum, as SQL over a row of cost_entry. */
const sumsOf = (row: string) => ({
  responses: '1',
  input_tokens: `${row}.input_tokens`,
  cache_write_tokens: `${row}.cache_write_tokens`,
  cache_read_tokens: `${row}.cache_read_tokens`,
  output_tokens: `${row}.output_tokens`,
  micros: `coalesce(${row}.cost_micros, 0)`,
  unpriced: `(${row}.cost_micros IS NULL)`,
  cut: `(${row}.state = 'cut')`,
});
const SUMS = Object.keys(sumsOf(''));

/** A table of sums that triggers keep in step with cost_entry. */
function totals(table: string, keys: Record<string, 'INTEGER' | 'TEXT'>, keysOf: (row: string) => string): string {
  const add = (row: string, sign: 1 | -1, from = '') => `
    INSERT INTO ${table} SELECT ${keysOf(row)}, ${Object.values(sumsOf(row)).map((sum) => `${sign} * ${sum}`)}
    ${from} WHERE true ON CONFLICT DO UPDATE SET ${SUMS.map((sum) => `${sum} = ${sum} + excluded.${sum}`)};`;
  return `
    CREATE TABLE ${table} (
      ${Object.entries(keys).map(([name, type]) => `${name} ${type} NOT NULL`)},
      ${SUMS.map((sum) => `${sum} INTEGER NOT NULL`)},
      PRIMARY KEY (${Object.keys(keys)})
    ) WITHOUT ROWID;
    ${add('entry', 1, 'FROM cost_entry entry')}
    CREATE TRIGGER ${table}_insert AFTER INSERT ON cost_entry BEGIN ${add('NEW', 1)} END;
    CREATE TRIGGER ${table}_update AFTER UPDATE ON cost_entry BEGIN ${add('OLD', -1)} ${add('NEW', 1)} END;
    CREATE TRIGGER ${table}_delete AFTER DELETE ON cost_entry BEGIN ${add('OLD', -1)} END;`;
}

const repoOf = (row: string) =>
  `(SELECT repo_id FROM work_item w JOIN session s ON s.id = w.session_id WHERE w.id = ${row}.work_item_id)`;

export default `
${totals('cost_by_quarter', { quarter: 'INTEGER', company_id: 'TEXT' }, (row) => `${row}.at / 900000, ${row}.company_id`)}
${totals(
  'cost_by_utc_day',
  { day: 'INTEGER', company_id: 'TEXT', repo_id: 'INTEGER', agent: 'TEXT', model: 'TEXT' },
  (row) => `${row}.at / 86400000, ${row}.company_id, ${repoOf(row)}, ${row}.agent, ${row}.model`,
)}
`;
