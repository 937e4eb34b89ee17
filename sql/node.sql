-- A diary node. A deleted diary stays as a tombstone, with a newer version and no title or body.

CREATE TABLE IF NOT EXISTS diary (
  diary_id  BIGINT UNSIGNED NOT NULL PRIMARY KEY,
  member_id BIGINT UNSIGNED NOT NULL,
  title     VARCHAR(255) NOT NULL DEFAULT '',
  body      MEDIUMTEXT,
  posted_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  version   INT UNSIGNED NOT NULL DEFAULT 1,
  deleted   TINYINT UNSIGNED NOT NULL DEFAULT 0,
  KEY by_member (member_id, posted_at),
  KEY by_time (posted_at)  -- weeklyd reconcile walks this one
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- For weeklyd reconcile: GRANT SELECT ON diary TO 'weeklyd'@'%';
