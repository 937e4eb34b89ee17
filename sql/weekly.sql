-- The Weekly DB: the newest version of each diary's title. A deleted diary stays as a tombstone,
-- so that an older version that arrives late cannot bring it back. With retention, also add an
-- index on posted_at.

CREATE TABLE IF NOT EXISTS weekly_diary (
  diary_id  BIGINT UNSIGNED NOT NULL PRIMARY KEY,
  member_id BIGINT UNSIGNED NOT NULL,
  title     VARCHAR(255) NOT NULL DEFAULT '',
  posted_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  version   INT UNSIGNED NOT NULL DEFAULT 1,
  deleted   TINYINT UNSIGNED NOT NULL DEFAULT 0,
  KEY by_member (deleted, member_id, posted_at)  -- for the feed
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
