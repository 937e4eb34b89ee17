-- The comment graph's queues, on a MySQL server with Q4M. Give each event the time at
-- which the user acted, and the same one if it is sent again.

CREATE TABLE IF NOT EXISTS comment_queue (
  comment_id  BIGINT UNSIGNED NOT NULL,
  article_id  BIGINT UNSIGNED NULL,             -- exactly one of these two
  parent_id   BIGINT UNSIGNED NULL,
  author_id   BIGINT UNSIGNED NOT NULL,
  posted_at   TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  body        TEXT NOT NULL,
  enqueued_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
) ENGINE = QUEUE DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS like_queue (
  comment_id  BIGINT UNSIGNED NOT NULL,
  user_id     BIGINT UNSIGNED NOT NULL,
  liked       TINYINT NOT NULL DEFAULT 1,       -- 0 takes it back
  changed_at  TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  enqueued_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
) ENGINE = QUEUE;

CREATE TABLE IF NOT EXISTS deletion_queue (
  comment_id  BIGINT UNSIGNED NOT NULL,
  user_id     BIGINT UNSIGNED NOT NULL,
  deleted_at  TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  enqueued_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
) ENGINE = QUEUE;
