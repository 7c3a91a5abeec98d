-- A conversation of another host that has been given an alias. Its tasks, and what comes back, are
-- ordinary messages. There are few rows, so no query needs an index.
CREATE TABLE binding (
    agent INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    conversation TEXT NOT NULL,
    reply_to INTEGER,
    routed_since INTEGER,
    last_turn INTEGER NOT NULL,
    task INTEGER,
    stopping INTEGER NOT NULL,
    error TEXT,
    active_since INTEGER NOT NULL
);
