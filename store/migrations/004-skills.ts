export default `
ALTER TABLE agents ADD COLUMN skills TEXT;
ALTER TABLE agents ADD COLUMN skills_eager TEXT;

CREATE TABLE skill (
  name TEXT PRIMARY KEY,
  description TEXT NOT NULL,
  body TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);

-- Files live here, not in the state folder, so that backups and other hosts get them.
CREATE TABLE skill_file (
  skill TEXT NOT NULL REFERENCES skill ON DELETE CASCADE,
  path TEXT NOT NULL,
  executable INTEGER NOT NULL,
  content BLOB NOT NULL,
  PRIMARY KEY (skill, path)
);
`;
