-- The diary queue on a MySQL server with Q4M (https://github.com/q4m/q4m), 0.9.14 or later.
-- It needs MySQL 5.6.5 or later. For an older server, use queue_q4m_mysql51.sql.

CREATE TABLE IF NOT EXISTS diary_queue (
  diary_id    BIGINT UNSIGNED NOT NULL,
  member_id   BIGINT UNSIGNED NOT NULL,
  title       VARCHAR(255) NOT NULL DEFAULT '',
  posted_at   TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  version     INT UNSIGNED NOT NULL DEFAULT 1,      -- raise it with every change
  deleted     TINYINT UNSIGNED NOT NULL DEFAULT 0,  -- a deletion: a newer version, 1, no title
  enqueued_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
) ENGINE = QUEUE DEFAULT CHARSET = utf8mb4;
