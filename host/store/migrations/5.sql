-- The id of the rule that settled each call.
ALTER TABLE audit ADD COLUMN rule TEXT;

-- A standing approval is JSON and no longer a sentence. `approval_scopes.rs` converts those that exist, and likewise the
-- entries of `written_folders.cleared`.
ALTER TABLE approvals RENAME COLUMN rule TO scope;
