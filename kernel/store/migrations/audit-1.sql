CREATE TABLE audit (
    id    INTEGER PRIMARY KEY,
    peer  TEXT NOT NULL COLLATE NOCASE,
    entry TEXT NOT NULL
);
CREATE INDEX audit_by_peer ON audit (peer, id);
