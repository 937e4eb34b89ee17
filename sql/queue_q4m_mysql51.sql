-- The diary queue for Q4M on MySQL 5.1 or 5.5, which lack some types that queue_q4m.sql uses.
-- Q4M on 5.1 does not fill in the present time, so producers must give posted_at and enqueued_at.
-- The character set has no emoji.

CREATE TABLE IF NOT EXISTS diary_queue (
  diary_id    BIGINT UNSIGNED NOT NULL,
  member_id   BIGINT UNSIGNED NOT NULL,
  title       VARCHAR(255) NOT NULL DEFAULT '',
  posted_at   TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  version     INT UNSIGNED NOT NULL DEFAULT 1,      -- raise it with every change
  deleted     TINYINT UNSIGNED NOT NULL DEFAULT 0,  -- a deletion: a newer version, 1, no title
  enqueued_at TIMESTAMP NULL
) ENGINE = QUEUE DEFAULT CHARSET = utf8;
