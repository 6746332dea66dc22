CREATE TABLE peers (
    -- Ids name folders, and some file systems ignore case.
    id          TEXT PRIMARY KEY COLLATE NOCASE,
    role        TEXT NOT NULL,
    status      TEXT NOT NULL CHECK (status IN ('unidentified', 'approved', 'blocked')),
    name        TEXT,
    owner_since INTEGER
) WITHOUT ROWID;
CREATE INDEX peers_by_role ON peers (role, owner_since);

INSERT INTO peers (id, role, status) VALUES ('operator', 'owner', 'approved');

CREATE TABLE accounts (
    channel      TEXT NOT NULL,
    sender       TEXT NOT NULL,
    peer         TEXT NOT NULL COLLATE NOCASE REFERENCES peers ON DELETE CASCADE,
    direct_route TEXT,
    heard_at     INTEGER,
    PRIMARY KEY (channel, sender)
) WITHOUT ROWID;
CREATE INDEX accounts_by_peer ON accounts (peer);

-- The peers that an account had before it was linked to its present one.
CREATE TABLE former_peers (
    seq     INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    sender  TEXT NOT NULL,
    peer    TEXT NOT NULL COLLATE NOCASE REFERENCES peers,
    FOREIGN KEY (channel, sender) REFERENCES accounts ON DELETE CASCADE
);
CREATE INDEX former_peers_by_account ON former_peers (channel, sender);
CREATE INDEX former_peers_by_peer ON former_peers (peer);

CREATE TABLE pairings (
    peer       TEXT PRIMARY KEY COLLATE NOCASE REFERENCES peers ON DELETE CASCADE,
    code       TEXT NOT NULL UNIQUE,
    created_at INTEGER NOT NULL,
    announced  INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX pairings_by_age ON pairings (created_at);

CREATE TABLE tokens (
    id          TEXT PRIMARY KEY,
    fingerprint BLOB NOT NULL,
    -- Null for the operator's token, which alone is kept as it is, to be shown again.
    peer        TEXT COLLATE NOCASE REFERENCES peers ON DELETE CASCADE,
    secret      TEXT,
    created_at  INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX tokens_by_peer ON tokens (peer);

CREATE TABLE claim (code TEXT NOT NULL);

CREATE TABLE link_requests (
    origin     TEXT PRIMARY KEY,
    code       TEXT UNIQUE,
    candidate  TEXT,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE sessions (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    lane       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    peer       TEXT COLLATE NOCASE REFERENCES peers,
    route      TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER,
    parent     TEXT
);
CREATE INDEX open_children ON sessions (parent) WHERE parent IS NOT NULL AND ended_at IS NULL;
CREATE UNIQUE INDEX open_sessions ON sessions (lane) WHERE ended_at IS NULL;
CREATE INDEX sessions_by_peer ON sessions (peer, seq);

-- Those who have spoken in a session.
CREATE TABLE participants (
    session TEXT NOT NULL,
    peer    TEXT NOT NULL COLLATE NOCASE REFERENCES peers ON DELETE CASCADE,
    PRIMARY KEY (peer, session)
) WITHOUT ROWID;

CREATE TABLE inbox (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    lane    TEXT NOT NULL,
    stopped INTEGER NOT NULL DEFAULT 0,
    turn    TEXT NOT NULL
);
CREATE INDEX inbox_by_lane ON inbox (lane);

CREATE TABLE overheard (
    seq     INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX overheard_by_session ON overheard (session);

CREATE TABLE outbox (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    lane       TEXT NOT NULL,
    parts_sent INTEGER NOT NULL DEFAULT 0,
    not_before INTEGER NOT NULL DEFAULT 0,
    failed_at  INTEGER,
    error      TEXT,
    letter     TEXT NOT NULL
);
CREATE INDEX outbox_by_lane ON outbox (lane) WHERE failed_at IS NULL;
CREATE INDEX failed_sends ON outbox (failed_at) WHERE failed_at IS NOT NULL;

-- What must happen once: messages taken, keyed sends, and notices.
CREATE TABLE seen (
    key        BLOB PRIMARY KEY,
    value      INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX seen_by_expiry ON seen (expires_at);
