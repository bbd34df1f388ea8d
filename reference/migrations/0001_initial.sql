-- One schema serves SQLite and PostgreSQL. Instants are milliseconds since the epoch, and flags are 0 or 1.
-- Text from users is stored only inside JSON, where U+0000 is an escape that PostgreSQL accepts. Where SQL
-- must compare such text, it compares a digest.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE api_keys (
    digest          BYTEA PRIMARY KEY,
    company_id      UUID NOT NULL,
    default_user_id UUID NOT NULL,
    sealed_to       UUID
);

CREATE TABLE kits (
    id            UUID PRIMARY KEY,
    company_id    UUID NOT NULL,
    is_default    BIGINT NOT NULL,
    allows_agents BIGINT NOT NULL,
    config        TEXT NOT NULL
);
CREATE INDEX kits_by_company ON kits (company_id, id);

-- A deleted user keeps its row, for the sake of its spend records, and gives up its kit.
CREATE TABLE users (
    id              UUID PRIMARY KEY,
    company_id      UUID NOT NULL,
    kit_id          UUID REFERENCES kits (id),
    is_default      BIGINT NOT NULL,
    created_at      BIGINT NOT NULL,
    external_digest BYTEA,
    -- Ledger charges since the balance in `conditions` was written.
    drawn           BIGINT NOT NULL DEFAULT 0,
    conditions      TEXT NOT NULL,
    profile         TEXT NOT NULL,
    UNIQUE (company_id, external_digest)
);
CREATE INDEX users_by_kit ON users (kit_id);

CREATE TABLE agents (
    id           UUID PRIMARY KEY,
    company_id   UUID NOT NULL,
    user_id      UUID NOT NULL,
    created_at   BIGINT NOT NULL,
    fence        BIGINT NOT NULL DEFAULT 0,
    leased_until BIGINT,
    -- These three are derived from `state`, for queries.
    due_at       BIGINT,
    status       TEXT NOT NULL,
    paused       BIGINT NOT NULL,
    state        TEXT NOT NULL,
    config       TEXT NOT NULL
);
CREATE INDEX agents_by_company ON agents (company_id, created_at, id);
CREATE INDEX agents_by_user ON agents (user_id, created_at, id);
CREATE INDEX agents_due ON agents (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE tasks (
    id         UUID PRIMARY KEY,
    agent_id   UUID NOT NULL,
    status     TEXT NOT NULL,
    source     TEXT NOT NULL,
    priority   TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    ready_at   BIGINT NOT NULL,
    key_digest BYTEA,
    -- Whether it has been entered in its agent's indexes, which SQLite does for many tasks at once.
    is_filed   BIGINT NOT NULL,
    progress   TEXT NOT NULL
);
CREATE INDEX tasks_unfiled ON tasks (id, agent_id) WHERE is_filed = 0;
CREATE INDEX tasks_by_lane ON tasks (agent_id, status, source, priority, created_at, id) WHERE is_filed = 1;
CREATE INDEX tasks_queue ON tasks (agent_id, priority, ready_at, id) WHERE is_filed = 1 AND status = 'queued';
CREATE UNIQUE INDEX tasks_by_key ON tasks (key_digest, agent_id) WHERE key_digest IS NOT NULL;

-- What a task asks for. It is apart because it can be large, and an update rewrites a whole row.
CREATE TABLE orders (
    task_id UUID PRIMARY KEY,
    request TEXT NOT NULL
);

-- Kept until the task ends. `message` is JSON, compressed.
CREATE TABLE transcripts (
    task_id  UUID NOT NULL,
    position BIGINT NOT NULL,
    message  BYTEA NOT NULL,
    PRIMARY KEY (task_id, position)
);

CREATE TABLE charges (
    agent_id       UUID NOT NULL,
    task_id        UUID NOT NULL,
    charged_at     BIGINT NOT NULL,
    component      TEXT NOT NULL,
    micro_usd      BIGINT NOT NULL,
    calls          BIGINT NOT NULL,
    unpriced_calls BIGINT NOT NULL
);
CREATE INDEX charges_by_agent ON charges (agent_id, charged_at);
CREATE INDEX charges_by_task ON charges (task_id);

-- A run of consecutive events of one log, compressed. `kinds` and `tasks` let a filter skip it.
CREATE TABLE chunks (
    agent_id  UUID NOT NULL,
    first_seq BIGINT NOT NULL,
    last_seq  BIGINT NOT NULL,
    kinds     BIGINT NOT NULL,
    tasks     BIGINT NOT NULL,
    events    BYTEA NOT NULL,
    PRIMARY KEY (agent_id, last_seq)
);

-- SQLite alone: one row for each commit, with the events of every log that has not yet filled a chunk.
CREATE TABLE journal (
    position BIGINT PRIMARY KEY,
    entries  BYTEA NOT NULL
);

CREATE TABLE deliverables (
    id         UUID PRIMARY KEY,
    agent_id   UUID NOT NULL,
    task_id    UUID NOT NULL,
    created_at BIGINT NOT NULL,
    manifest   TEXT NOT NULL,
    content    TEXT NOT NULL
);
CREATE INDEX deliverables_by_agent ON deliverables (agent_id, created_at, id);
CREATE INDEX deliverables_by_task ON deliverables (agent_id, task_id, created_at, id);

CREATE TABLE hooks (
    id            UUID PRIMARY KEY,
    agent_id      UUID NOT NULL,
    slug_digest   BYTEA NOT NULL UNIQUE,
    last_event_at BIGINT,
    hook          TEXT NOT NULL
);
CREATE INDEX hooks_by_agent ON hooks (agent_id, id);

-- `owner_id` is a user, or a company for a subscription to all of its users.
CREATE TABLE subscriptions (
    id           UUID PRIMARY KEY,
    owner_id     UUID NOT NULL,
    topics       BIGINT NOT NULL,
    subscription TEXT NOT NULL
);
CREATE INDEX subscriptions_by_owner ON subscriptions (owner_id);

CREATE TABLE outbox (
    notification_id UUID NOT NULL,
    subscription_id UUID NOT NULL,
    attempts        BIGINT NOT NULL DEFAULT 0,
    due_at          BIGINT NOT NULL,
    topic           TEXT NOT NULL,
    body            TEXT NOT NULL,
    PRIMARY KEY (notification_id, subscription_id)
);
CREATE INDEX outbox_due ON outbox (due_at);
