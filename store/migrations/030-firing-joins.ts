export default `
-- A request that joined a pending firing, kept so that its repeat finds that firing.
CREATE TABLE firing_join (
  firing INTEGER NOT NULL REFERENCES firing ON DELETE CASCADE,
  id TEXT NOT NULL,
  PRIMARY KEY (firing, id)
);
`;
