CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    peer TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    -- Whether it counts against the limits.
    metered INTEGER NOT NULL,
    -- When its latest attempt began; null once it has ended.
    open_since INTEGER,
    -- Tokens set aside for it while it is open.
    reserved INTEGER NOT NULL DEFAULT 0,
    -- An answer or a notice.
    reply TEXT
) STRICT;
CREATE INDEX metered_turns ON turns (received_at) WHERE metered;
CREATE INDEX open_turns ON turns (open_since) WHERE open_since IS NOT NULL;

CREATE TABLE messages (
    session TEXT NOT NULL,
    -- The bytes that the session's messages take in a request, before and after this one.
    starts_at INTEGER NOT NULL,
    ends_at INTEGER NOT NULL,
    -- Null for words that were sent into the chat from outside it.
    turn TEXT REFERENCES turns,
    -- JSON. Null for a round of tool calls, whose text is JSON.
    author TEXT,
    text TEXT NOT NULL,
    -- JSON: paths from the workspace.
    pictures TEXT NOT NULL,
    PRIMARY KEY (session, starts_at)
) STRICT;
CREATE INDEX messages_of_turn ON messages (turn, starts_at);

-- The tool calls of the open turns, in full.
CREATE TABLE rounds (
    turn TEXT NOT NULL REFERENCES turns,
    number INTEGER NOT NULL,
    -- JSON.
    round TEXT NOT NULL,
    PRIMARY KEY (turn, number)
) STRICT;

-- What hooks put at the head of a session's requests, as JSON.
CREATE TABLE openings (session TEXT PRIMARY KEY, messages TEXT NOT NULL) STRICT;

CREATE TABLE spending (
    -- Days since 1970, in UTC.
    day INTEGER NOT NULL,
    -- Empty for everyone together.
    peer TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (day, peer)
) STRICT, WITHOUT ROWID;

-- Who has been told of a limit, and is not told of it again before a time.
CREATE TABLE warnings (
    peer TEXT NOT NULL,
    about TEXT NOT NULL,
    quiet_until INTEGER NOT NULL,
    PRIMARY KEY (peer, about)
) STRICT, WITHOUT ROWID;
