-- Both are on the child project's clock: when its suspension began, if it is suspended, and how long its
-- earlier suspensions lasted in all.
ALTER TABLE users ADD COLUMN suspended_at BIGINT;
ALTER TABLE users ADD COLUMN suspended_ms BIGINT NOT NULL DEFAULT 0;

-- A user that was deleted under format 1 has no kit, and stays out of sight. This keeps asleep any agent that
-- was created in it while it was being deleted.
UPDATE users SET suspended_at = created_at WHERE kit_id IS NULL;
