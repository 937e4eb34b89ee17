-- The rows that were delivered, so that a destination which forgets them gets them again. These
-- tables go in the queue's database, on each queue host. weeklyd creates them itself if its user may.
-- Times are seconds since 1970.

-- One entry per committed batch. A large one has several parts.
CREATE TABLE IF NOT EXISTS weeklyd_journal (
  queue_table VARCHAR(64) NOT NULL,
  seq         BIGINT UNSIGNED NOT NULL,  -- with the token, the checkpoint that the batch set
  part        INT UNSIGNED NOT NULL,
  token       VARBINARY(32) NOT NULL,
  replaced    VARBINARY(64) NOT NULL,    -- the token of the checkpoint before that
  after_hole  TINYINT NOT NULL,          -- batches just before it could not be journalled
  written_at  BIGINT NOT NULL,
  total_rows  BIGINT UNSIGNED NOT NULL,  -- these two count from the first entry through this one
  total_bytes BIGINT UNSIGNED NOT NULL,
  payload     LONGBLOB NOT NULL,         -- the rows, with their column names and types
  PRIMARY KEY (queue_table, seq, part)
) ENGINE = InnoDB DEFAULT CHARSET = utf8 COLLATE = utf8_bin;

-- One row per queue. No column changes its size, so it can be updated on a full disk.
CREATE TABLE IF NOT EXISTS weeklyd_journal_state (
  queue_table     VARCHAR(64) NOT NULL PRIMARY KEY,
  identity        BINARY(32) NOT NULL,                 -- names this queue's checkpoint
  former_identity BINARY(32) NOT NULL,                 -- before the last fork, if it differs
  forked_at       BIGINT UNSIGNED NOT NULL DEFAULT 0,  -- a seq
  fork_lacks_to   BIGINT NOT NULL DEFAULT 0,           -- the other history had reached this time
  was_off         TINYINT NOT NULL DEFAULT 0,          -- rows have gone with `journal: off`
  trimmed_seq     BIGINT UNSIGNED NOT NULL DEFAULT 0,  -- these five are of the last entry trimmed
  trimmed_token   BINARY(32) NOT NULL,
  trimmed_at      BIGINT NOT NULL DEFAULT 0,
  trimmed_rows    BIGINT UNSIGNED NOT NULL DEFAULT 0,
  trimmed_bytes   BIGINT UNSIGNED NOT NULL DEFAULT 0,
  rewound_to      BIGINT NOT NULL DEFAULT -1,          -- the cursor: later entries are owed; or -1
  troubled_at     BIGINT NOT NULL DEFAULT 0,           -- the end of the last outage or rewind
  hole_token      BINARY(32) NOT NULL DEFAULT '-',     -- the last commit with no room for its entry
  healed_to       BIGINT NOT NULL DEFAULT 0,           -- the end of a gap that a backup filled
  gap_from        BIGINT NOT NULL DEFAULT 0,           -- 0: from the beginning
  gap_to          BIGINT NOT NULL DEFAULT 0            -- 0: there is no gap
) ENGINE = InnoDB DEFAULT CHARSET = utf8 COLLATE = utf8_bin;

-- One row per queue: its newest entry, so that a journal which loses entries can tell, and the
-- settings under which it was last written.
CREATE TABLE IF NOT EXISTS weeklyd_journal_heads (
  queue_table       VARCHAR(64) NOT NULL PRIMARY KEY,
  identity          BINARY(32) NOT NULL,
  seq               BIGINT UNSIGNED NOT NULL,  -- these five are of the newest entry
  token             BINARY(32) NOT NULL,
  written_at        BIGINT NOT NULL,
  total_rows        BIGINT UNSIGNED NOT NULL,
  total_bytes       BIGINT UNSIGNED NOT NULL,
  destination_table VARCHAR(64) NOT NULL,
  skipped_to        BIGINT NOT NULL,           -- that table never got the entries up to this time
  keep_seconds      BIGINT NOT NULL,
  served_at         BIGINT NOT NULL            -- a daemon had the queue within an hour of this
) ENGINE = InnoDB DEFAULT CHARSET = utf8 COLLATE = utf8_bin;
