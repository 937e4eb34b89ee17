-- The diary queue on a stock MariaDB or MySQL server.

CREATE TABLE IF NOT EXISTS diary_queue (
  queue_id    BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,  -- only gives the order
  diary_id    BIGINT UNSIGNED NOT NULL,
  member_id   BIGINT UNSIGNED NOT NULL,
  title       VARCHAR(255) NOT NULL DEFAULT '',
  posted_at   TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  version     INT UNSIGNED NOT NULL DEFAULT 1,      -- raise it with every change
  deleted     TINYINT UNSIGNED NOT NULL DEFAULT 0,  -- a deletion: a newer version, 1, no title
  enqueued_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
