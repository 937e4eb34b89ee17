-- The least that weeklyd needs on the Weekly DB. Load the tables first, and create the user,
-- with the queue hosts' network in place of '%':
--   CREATE USER 'weeklyd'@'%' IDENTIFIED BY '...';

-- An upsert reads the row that it replaces. Add DELETE for a pipeline with delete_when or
-- retention.
GRANT SELECT, INSERT, UPDATE ON weekly_diary TO 'weeklyd'@'%';

-- With CREATE, a server that is restored without the checkpoints needs nobody's help.
GRANT SELECT, INSERT, UPDATE, CREATE ON zz_weeklyd_checkpoints TO 'weeklyd'@'%';
