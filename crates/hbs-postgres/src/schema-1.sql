-- Version 1 of the tables. docs/shared-keys.md describes them. An index is numeric, because it can
-- exceed a bigint. A fingerprint is the one that `hbs inspect` shows for the public key.

CREATE TABLE hbs.version (version integer NOT NULL);
INSERT INTO hbs.version VALUES (1);

CREATE TABLE hbs.keys (
    fingerprint text COLLATE "C" PRIMARY KEY,
    -- Random, and drawn again at each recovery.
    epoch numeric(20) NOT NULL,
    -- Where the key's rows are known to be complete.
    system_identifier text NOT NULL,
    database_oid text NOT NULL,
    table_oid text NOT NULL,
    timeline text NOT NULL,
    -- A runner's evidence that the database has gone back in time.
    behind text
);

CREATE TABLE hbs.ranges (
    fingerprint text COLLATE "C" NOT NULL,
    -- Counts the key's ranges in the order in which they were shared.
    number integer NOT NULL,
    first_index numeric(20) NOT NULL,
    next_index numeric(20) NOT NULL,
    end_index numeric(20) NOT NULL,
    retired boolean NOT NULL DEFAULT false,
    label text,
    -- Equals the row's xmin, unless something other than hbs wrote the row.
    written_by xid NOT NULL DEFAULT pg_current_xact_id()::xid,
    PRIMARY KEY (fingerprint, number),
    CHECK (0 <= first_index AND first_index <= next_index AND next_index <= end_index)
);

CREATE TABLE hbs.child_commitments (
    fingerprint text COLLATE "C" NOT NULL,
    -- The indices that the child tree serves, and what its parent leaf signs for it.
    first_index numeric(20) NOT NULL,
    end_index numeric(20) NOT NULL,
    digest bytea NOT NULL,
    PRIMARY KEY (fingerprint, first_index, end_index)
);

CREATE TABLE hbs.signatures (
    fingerprint text COLLATE "C" NOT NULL,
    index numeric(20) NOT NULL,
    digest bytea NOT NULL,
    signature_digest bytea NOT NULL,
    time timestamptz NOT NULL DEFAULT now(),
    name text NOT NULL,
    signer text NOT NULL,
    PRIMARY KEY (fingerprint, index)
);

CREATE TABLE hbs.caches (
    fingerprint text COLLATE "C" PRIMARY KEY,
    -- The bottom tree that the cache has signed with, if that is known.
    tree numeric(20),
    cache bytea NOT NULL
);
-- Hashes do not compress.
ALTER TABLE hbs.caches ALTER COLUMN cache SET STORAGE EXTERNAL;
