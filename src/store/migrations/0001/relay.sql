-- The relay. Every process parses this, used or not, so what no query looks into is kept as JSON.

-- One row while this machine is in a relay. Its key is here, beside the counters that stop replay,
-- so that neither outlives the other.
CREATE TABLE relay (membership TEXT NOT NULL);

CREATE TABLE machine (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    key BLOB NOT NULL,
    state TEXT NOT NULL,
    link TEXT NOT NULL
);

-- Items that wait for confirmation, items that came early, and what was set aside.
CREATE TABLE parcel (
    tray TEXT NOT NULL,
    machine INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (tray, machine, seq)
) WITHOUT ROWID;

-- A message's number on the link that it crossed. It outlives a pruned message, whose receipt may
-- still be owed.
CREATE TABLE crossing (
    message INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL,
    machine INTEGER NOT NULL,
    outbound INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    UNIQUE (machine, outbound, seq)
);

-- The last report on a lane between machines. `watched` lanes lead here and have mail unsettled.
CREATE TABLE lane_report (lane INTEGER PRIMARY KEY, watched INTEGER NOT NULL, report TEXT NOT NULL);
