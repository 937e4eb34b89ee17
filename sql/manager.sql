-- The manager database: which node holds each member's diaries.

CREATE TABLE IF NOT EXISTS member_node (
  member_id BIGINT UNSIGNED NOT NULL PRIMARY KEY,
  node      VARCHAR(64) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- For weeklyd reconcile: GRANT SELECT ON member_node TO 'weeklyd'@'%';
