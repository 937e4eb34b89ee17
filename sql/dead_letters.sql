-- Rows that the destination refused. These tables go in the queue's database, on each queue host.
-- weeklyd creates them itself if its user may.

CREATE TABLE IF NOT EXISTS weeklyd_dead_letters (
  id            BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  pipeline      VARCHAR(64) NOT NULL,
  queue_table   VARCHAR(64) NOT NULL,
  failed_at     TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  error_code    INT UNSIGNED NOT NULL,
  error_message VARBINARY(1024) NOT NULL,
  digest        BINARY(32) NOT NULL,    -- of the queue table's name and the row; see internals.md
  more_parts    INT UNSIGNED NOT NULL,  -- how many pieces of the row are in the next table
  payload       LONGBLOB NOT NULL,      -- the row, with its column names and types
  UNIQUE KEY (digest),
  KEY (queue_table)
) ENGINE = InnoDB DEFAULT CHARSET = utf8 COLLATE = utf8_bin;

-- The rest of a row that is too large for one statement.
CREATE TABLE IF NOT EXISTS weeklyd_dead_letter_parts (
  digest  BINARY(32) NOT NULL,
  part    INT UNSIGNED NOT NULL,
  payload LONGBLOB NOT NULL,
  PRIMARY KEY (digest, part)
) ENGINE = InnoDB;
