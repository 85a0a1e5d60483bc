export default `
CREATE TABLE browser_session (hash TEXT PRIMARY KEY, token_hash TEXT NOT NULL, expires_at INTEGER NOT NULL);
CREATE INDEX delivery_by_name ON delivery (repo COLLATE NOCASE, number);
`;
