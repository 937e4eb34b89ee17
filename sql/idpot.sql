-- The one sequence of diary IDs, on a server of its own. The table has exactly one row.

CREATE TABLE IF NOT EXISTS idpot (
  id   BIGINT UNSIGNED NOT NULL,  -- the last ID given out
  slot INT NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */ /*M!100303 INVISIBLE */,
  PRIMARY KEY (slot)              -- only because some servers insist on a key
) ENGINE = InnoDB;

INSERT INTO idpot (id) SELECT 0 FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM idpot);

-- For weeklyd idgen: GRANT SELECT, UPDATE ON idpot TO 'weeklyd'@'%';
