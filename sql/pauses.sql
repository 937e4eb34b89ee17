-- A row here pauses a queue. This table goes in the queue's database, on each queue host.
-- weeklyd creates it itself if its user may.

CREATE TABLE IF NOT EXISTS weeklyd_pauses (
  queue_table VARCHAR(64) NOT NULL PRIMARY KEY,
  paused_at   TIMESTAMP /*!50604 (6) */ NOT NULL DEFAULT CURRENT_TIMESTAMP /*!50604 (6) */
) ENGINE = InnoDB DEFAULT CHARSET = utf8 COLLATE = utf8_bin;
