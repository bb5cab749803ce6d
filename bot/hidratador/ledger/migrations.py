"""The ledger's schema. Add a step at the end; a released one never changes."""

APPLICATION_ID = 0x48494452  # "HIDR"

STEPS = [
    """
    CREATE TABLE meta (
        board TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (board, key)
    );
    CREATE TABLE threads (
        board TEXT NOT NULL, id TEXT NOT NULL, read_at INTEGER NOT NULL, data TEXT NOT NULL,
        PRIMARY KEY (board, id)
    );
    CREATE TABLE tasks (
        board TEXT NOT NULL, id TEXT NOT NULL,
        source TEXT, revision INTEGER NOT NULL DEFAULT 0, stale INTEGER NOT NULL DEFAULT 0,
        status TEXT, priority INTEGER, created INTEGER, number INTEGER, key TEXT,
        holds_board INTEGER, pending INTEGER, owed INTEGER, due INTEGER, worked INTEGER,
        problem TEXT, view TEXT, task TEXT, expected TEXT,
        PRIMARY KEY (board, id)
    );
    CREATE INDEX tasks_queue ON tasks (board, status, priority DESC, created, number);
    CREATE INDEX tasks_key ON tasks (board, key) WHERE key IS NOT NULL;
    CREATE INDEX tasks_stale ON tasks (board, stale) WHERE stale = 1;
    CREATE INDEX tasks_holding ON tasks (board, holds_board) WHERE holds_board = 1;
    CREATE INDEX tasks_pending ON tasks (board, pending) WHERE pending > 0;
    CREATE INDEX tasks_owed ON tasks (board, owed) WHERE owed = 1;
    CREATE INDEX tasks_due ON tasks (board, due) WHERE due IS NOT NULL;
    CREATE INDEX tasks_problem ON tasks (board, problem) WHERE problem IS NOT NULL;
    CREATE TABLE reservations (
        board TEXT NOT NULL, task TEXT NOT NULL, key TEXT NOT NULL,
        since INTEGER NOT NULL, until INTEGER, asked INTEGER NOT NULL
    );
    CREATE INDEX reservations_key ON reservations (board, key);
    CREATE INDEX reservations_task ON reservations (board, task);
    CREATE TABLE links (
        board TEXT NOT NULL, task TEXT NOT NULL, target TEXT NOT NULL,
        PRIMARY KEY (board, task, target)
    ) WITHOUT ROWID;
    CREATE INDEX links_target ON links (board, target);
    CREATE TABLE people (
        board TEXT NOT NULL, login TEXT NOT NULL,
        operator INTEGER NOT NULL, was_operator INTEGER NOT NULL, asked_at INTEGER,
        PRIMARY KEY (board, login)
    ) WITHOUT ROWID;
    CREATE TABLE recent_writes (
        board TEXT NOT NULL, ref TEXT NOT NULL, account TEXT NOT NULL, at INTEGER NOT NULL,
        PRIMARY KEY (board, ref)
    ) WITHOUT ROWID;
    CREATE TABLE journal (
        board TEXT NOT NULL, sequence INTEGER NOT NULL, at INTEGER NOT NULL,
        task TEXT, type TEXT NOT NULL, detail TEXT NOT NULL,
        PRIMARY KEY (board, sequence)
    ) WITHOUT ROWID
    """,
    # Rows are folded again, and people's access is asked again, since write access now matters.
    """
    UPDATE meta SET value = '' WHERE key = 'fold_version';
    DELETE FROM meta WHERE key LIKE '/repos/%';
    UPDATE people SET asked_at = 0 WHERE asked_at IS NOT NULL;
    ALTER TABLE people RENAME COLUMN operator TO role;
    ALTER TABLE people RENAME COLUMN was_operator TO by_name;
    ALTER TABLE tasks ADD COLUMN revising INTEGER;
    CREATE INDEX tasks_revising ON tasks (board, revising) WHERE revising = 1;
    CREATE TABLE spending (
        board TEXT NOT NULL, task TEXT NOT NULL, at INTEGER NOT NULL,
        tokens INTEGER NOT NULL, cost INTEGER, unpriced INTEGER NOT NULL
    );
    CREATE INDEX spending_at ON spending (board, at);
    CREATE INDEX spending_task ON spending (board, task);
    UPDATE threads SET data = json_set(json_remove(data, '$.failed_checks'), '$.pull.checks', json((
        SELECT json_group_array(json_object('name', value, 'state', 'failed'))
        FROM json_each(data, '$.failed_checks')
    ))) WHERE id LIKE 'review/%'
    """,
    # The stored pull requests lack facts that this release asks for, so they are read again once.
    """
    UPDATE meta SET value = '' WHERE key = 'fold_version';
    INSERT INTO meta SELECT DISTINCT board, 'pulls_outdated', '1' FROM threads
        WHERE json_extract(data, '$.is_pull');
    UPDATE threads SET data = json_remove(data, '$.pull.clean') WHERE id LIKE 'review/%';
    ALTER TABLE tasks ADD COLUMN place TEXT;
    ALTER TABLE tasks ADD COLUMN position TEXT;
    CREATE INDEX tasks_placed ON tasks (board) WHERE coalesce(place, position) IS NOT NULL;
    ALTER TABLE tasks ADD COLUMN splitting INTEGER;
    CREATE INDEX tasks_splitting ON tasks (board, splitting) WHERE splitting = 1;
    ALTER TABLE tasks ADD COLUMN awaits TEXT;
    ALTER TABLE tasks ADD COLUMN needs_you INTEGER;
    ALTER TABLE tasks ADD COLUMN untold INTEGER;
    ALTER TABLE tasks ADD COLUMN base_failure INTEGER;
    ALTER TABLE tasks ADD COLUMN model_outage INTEGER;
    CREATE INDEX tasks_needs_you ON tasks (board, needs_you) WHERE needs_you = 1;
    CREATE INDEX tasks_untold ON tasks (board, untold) WHERE untold = 1;
    CREATE INDEX tasks_base_failure ON tasks (board, base_failure) WHERE base_failure > 0;
    CREATE INDEX tasks_model_outage ON tasks (board, model_outage) WHERE model_outage > 0;
    CREATE TABLE histories (
        board TEXT NOT NULL, task TEXT NOT NULL, history TEXT NOT NULL, PRIMARY KEY (board, task)
    );
    CREATE TABLE wanted_paths (
        board TEXT NOT NULL, task TEXT NOT NULL, key TEXT NOT NULL,
        PRIMARY KEY (board, task, key)
    ) WITHOUT ROWID;
    CREATE INDEX wanted_paths_key ON wanted_paths (board, key)
    """,
]
