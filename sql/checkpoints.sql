-- How much of each queue's journal this database has. The table goes in the Weekly DB, and must be
-- backed up with it; its name makes a dump load it last. weeklyd creates it itself if its user may.

CREATE TABLE IF NOT EXISTS zz_weeklyd_checkpoints (
  queue_identity    VARBINARY(32) NOT NULL,
  destination_table VARCHAR(64) NOT NULL,
  seq               BIGINT UNSIGNED NOT NULL,  -- with the token, names a journal entry
  token             VARBINARY(64) NOT NULL,
  previous          VARBINARY(32) NOT NULL,    -- the token of the entry before that one
  delivered_at      BIGINT NOT NULL,           -- seconds since 1970
  incomplete        TINYINT NOT NULL,          -- set while a gap is open
  PRIMARY KEY (queue_identity, destination_table)
) ENGINE = InnoDB DEFAULT CHARSET = utf8 COLLATE = utf8_bin;
