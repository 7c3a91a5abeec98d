-- Times are milliseconds since the Unix epoch. Every process parses this schema when it starts,
-- so it holds only what queries need.

CREATE TABLE agent (
    id INTEGER PRIMARY KEY,
    handle TEXT NOT NULL,
    kind TEXT NOT NULL,
    owner TEXT,
    host TEXT,
    directory TEXT,
    repository TEXT,
    role TEXT,
    status TEXT,
    summary TEXT,
    paused INTEGER NOT NULL DEFAULT 0,
    listening TEXT NOT NULL DEFAULT 'all',
    trusts_all INTEGER NOT NULL DEFAULT 0,
    chain INTEGER NOT NULL DEFAULT 0,
    chain_at INTEGER NOT NULL DEFAULT 0,
    last_acknowledged_at INTEGER,
    -- For an agent on another machine: which, its id there, and when it was last seen.
    remote TEXT
);

-- Every handle that an agent has had, so that an old one still reaches it.
CREATE TABLE name (
    handle TEXT PRIMARY KEY COLLATE NOCASE,
    agent INTEGER NOT NULL
) WITHOUT ROWID;

-- The dot keeps the sender of notices apart from any name that a user can choose.
INSERT INTO agent (id, handle, kind) VALUES (1, 'terminal', 'builtin'), (2, 'yello.notice', 'builtin');
INSERT INTO name VALUES ('terminal', 1);

-- The agent that a conversation gets when it is resumed.
CREATE TABLE session (
    key TEXT PRIMARY KEY,
    agent INTEGER NOT NULL
) WITHOUT ROWID;

-- A row outlives its processes until the next coordinator sweeps it; readers check for life.
CREATE TABLE seat (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    pid INTEGER,
    started INTEGER,
    session TEXT,
    agent INTEGER,
    chat INTEGER,
    bell TEXT,
    url TEXT,
    path TEXT,
    verified INTEGER NOT NULL DEFAULT 0,
    unattended INTEGER NOT NULL DEFAULT 0,
    bypasses_permissions INTEGER NOT NULL DEFAULT 0,
    activity TEXT NOT NULL DEFAULT 'idle',
    unsure_since INTEGER,
    interrupted INTEGER NOT NULL DEFAULT 0,
    rides INTEGER NOT NULL DEFAULT 0,
    mod_expected_since INTEGER,
    empty_watches INTEGER NOT NULL DEFAULT 0
);
-- Each send asks whom to ring.
CREATE INDEX seat_of_agent ON seat (agent);

CREATE TABLE ticket (
    seat INTEGER NOT NULL,
    secret TEXT NOT NULL,
    subscriber TEXT NOT NULL,
    issued_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (seat, secret)
) WITHOUT ROWID;

-- A chat is a pair of lanes. The counts are of messages in no batch yet.
CREATE TABLE lane (
    id INTEGER PRIMARY KEY,
    chat INTEGER NOT NULL,
    sender INTEGER NOT NULL,
    recipient INTEGER NOT NULL,
    trust TEXT NOT NULL DEFAULT 'untried',
    listened INTEGER NOT NULL DEFAULT 0,
    batched_through INTEGER NOT NULL DEFAULT 0,
    low INTEGER NOT NULL DEFAULT 0,
    medium INTEGER NOT NULL DEFAULT 0,
    high INTEGER NOT NULL DEFAULT 0,
    critical INTEGER NOT NULL DEFAULT 0,
    looped INTEGER NOT NULL DEFAULT 0,
    looped_from INTEGER,
    waiting INTEGER NOT NULL DEFAULT 0,
    UNIQUE (recipient, sender)
);
-- A chat named by its id.
CREATE INDEX lane_of_chat ON lane (chat);
-- A coordinator asks "is anything waiting?" on each wake; quiet chats must not slow it.
-- The board sums the counts from this alone.
CREATE INDEX lane_waiting ON lane (recipient, waiting) WHERE waiting;

-- Append-only, but for `outcome`. The text is last, so that a long one is read only when asked for.
CREATE TABLE message (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane INTEGER NOT NULL,
    sent_at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    priority TEXT NOT NULL,
    reply_to INTEGER,
    thread INTEGER,
    chain INTEGER NOT NULL,
    awaited_until INTEGER,
    alone INTEGER NOT NULL,
    outcome TEXT,
    files TEXT,
    text TEXT NOT NULL
);
-- A batch's messages, a backlog, a chat's history.
CREATE INDEX message_of_lane ON message (lane);
-- A thread, and the replies to a message. The first message of a thread has none here.
CREATE INDEX message_of_thread ON message (thread) WHERE thread IS NOT NULL;
-- Each send asks whether it is the answer that a script blocks for.
CREATE INDEX message_awaited ON message (awaited_until) WHERE awaited_until IS NOT NULL;

-- What a request id stored: consecutive messages, one for each recipient.
CREATE TABLE request (
    sender INTEGER NOT NULL,
    id TEXT NOT NULL,
    audience TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (sender, id)
) WITHOUT ROWID;

-- A batch holds its lane's messages from `first` to `last`, less those with an outcome.
CREATE TABLE batch (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane INTEGER NOT NULL,
    sender INTEGER NOT NULL,
    recipient INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    size INTEGER NOT NULL,
    priority TEXT NOT NULL,
    receipt TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0 CHECK (attempts <= 3),
    presented_at INTEGER,
    path TEXT,
    replay INTEGER NOT NULL DEFAULT 0,
    observed INTEGER NOT NULL DEFAULT 0,
    owed_page INTEGER,
    in_review INTEGER NOT NULL DEFAULT 0,
    reported INTEGER NOT NULL DEFAULT 0,
    acknowledged_at INTEGER
);
-- The batch that holds a message.
CREATE INDEX batch_of_lane ON batch (lane, last);
-- What a recipient has not acknowledged; settled batches must not slow it.
CREATE INDEX batch_unacknowledged ON batch (recipient, in_review) WHERE acknowledged_at IS NULL;
-- What a sender may have to be told about.
CREATE INDEX batch_unreported ON batch (sender) WHERE acknowledged_at IS NULL AND attempts = 3 AND NOT reported;
