export default `
-- What a request stores gets its id, by which a repeat finds it. \`claimed_at\` is 0 once a try has failed.
ALTER TABLE request_key ADD COLUMN request_id TEXT NOT NULL DEFAULT '';
ALTER TABLE request_key ADD COLUMN claimed_at INTEGER NOT NULL DEFAULT 0;
UPDATE request_key SET request_id = lower(hex(randomblob(16))), claimed_at = created_at;
`;
