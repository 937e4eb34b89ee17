-- A stand-in for Q4M on a stock MariaDB, for the tests and the demo. It is not Q4M: it has the
-- protocol of queue_wait(), queue_end() and queue_abort(), and none of the engine's speed or faults.
--
-- CALL stand_in_create('q', 'id INT, title TEXT') makes an InnoDB table q__rows with a hidden
-- sequence, and a view q that shows what Q4M would. Ownership is a named lock, so a disconnect
-- returns the row. The server must run at READ UNCOMMITTED, or a waiter never sees a new row.

DELIMITER //

CREATE PROCEDURE stand_in_create(name VARCHAR(50), definition TEXT CHARACTER SET utf8mb4)
BEGIN
  EXECUTE IMMEDIATE CONCAT('CREATE TABLE `', name, '__rows` (', definition,
    ', stand_in_seq BIGINT INVISIBLE AUTO_INCREMENT PRIMARY KEY) ENGINE=InnoDB CHARSET=utf8mb4');
  CALL stand_in_refresh(name);
END//

-- Call this after altering NAME__rows.
CREATE PROCEDURE stand_in_refresh(name VARCHAR(50))
BEGIN
  DECLARE finders, removers TEXT;
  EXECUTE IMMEDIATE CONCAT('CREATE OR REPLACE VIEW `', name, '` AS SELECT * FROM `', name,
    '__rows` WHERE IS_USED_LOCK(CONCAT(', QUOTE(CONCAT(name, ':')), ', stand_in_seq)) <=>',
    ' IS_USED_LOCK(CONCAT(''owner mode:'', CONNECTION_ID()))');
  -- A function cannot run dynamic SQL, so these two get a branch per table.
  SELECT GROUP_CONCAT('IF t = ', QUOTE(table_name), ' THEN RETURN IFNULL((SELECT MIN(stand_in_seq)',
           ' FROM `', table_name, '` WHERE stand_in_seq > seq), 0); END IF;' SEPARATOR ' '),
         GROUP_CONCAT('IF t = ', QUOTE(table_name), ' THEN DELETE FROM `', table_name,
           '` WHERE stand_in_seq = seq; END IF;' SEPARATOR ' ')
    INTO finders, removers
    FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name LIKE '%\_\_rows';
  EXECUTE IMMEDIATE CONCAT('CREATE OR REPLACE FUNCTION stand_in_next(t TEXT, seq BIGINT)',
    ' RETURNS BIGINT READS SQL DATA BEGIN ', finders, ' RETURN NULL; END');
  EXECUTE IMMEDIATE CONCAT('CREATE OR REPLACE PROCEDURE stand_in_remove(t TEXT, seq BIGINT)',
    ' BEGIN ', removers, ' END');
END//

CREATE PROCEDURE stand_in_disown()
BEGIN
  DO RELEASE_LOCK(CONCAT(@owned_table, ':', @owned_seq));
  DO RELEASE_LOCK(CONCAT('owner mode:', CONNECTION_ID()));
  SET @owned_table = NULL, @owned_seq = NULL;
END//

CREATE FUNCTION queue_end() RETURNS INT
BEGIN
  IF @owned_seq IS NOT NULL THEN
    CALL stand_in_remove(CONCAT(@owned_table, '__rows'), @owned_seq);
  END IF;
  CALL stand_in_disown();
  RETURN 1;
END//

CREATE FUNCTION queue_abort() RETURNS INT
BEGIN
  IF IS_FREE_LOCK(CONCAT('owner mode:', CONNECTION_ID())) THEN
    SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1123, MESSAGE_TEXT = 'not in owner mode';
  END IF;
  CALL stand_in_disown();
  RETURN 1;
END//

CREATE FUNCTION queue_wait(queue TEXT, seconds INT) RETURNS INT
BEGIN
  DECLARE name TEXT DEFAULT SUBSTRING_INDEX(queue, '.', -1);
  DECLARE deadline DATETIME(6) DEFAULT SYSDATE(6) + INTERVAL seconds SECOND;
  DECLARE seq BIGINT DEFAULT 0;
  DO queue_end();
  IF stand_in_next(CONCAT(name, '__rows'), 0) IS NULL THEN
    RETURN NULL;
  END IF;
  DO GET_LOCK(CONCAT('owner mode:', CONNECTION_ID()), 0);
  LOOP
    SET seq = stand_in_next(CONCAT(name, '__rows'), seq);
    IF seq = 0 THEN
      IF SYSDATE(6) >= deadline THEN
        RETURN 0;
      END IF;
      DO SLEEP(0.01);
    ELSEIF GET_LOCK(CONCAT(name, ':', seq), 0) THEN
      SET @owned_table = name, @owned_seq = seq;
      RETURN 1;
    END IF;
  END LOOP;
END//

DELIMITER ;
