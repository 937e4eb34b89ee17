-- The least that weeklyd needs on a queue host. Load the tables first, and create the user:
--   CREATE USER 'weeklyd'@'localhost' IDENTIFIED BY '...';

GRANT SELECT, DELETE ON diary_queue TO 'weeklyd'@'localhost';
GRANT SELECT, INSERT, DELETE ON weeklyd_dead_letters TO 'weeklyd'@'localhost';
GRANT SELECT, INSERT, DELETE ON weeklyd_dead_letter_parts TO 'weeklyd'@'localhost';
GRANT SELECT, INSERT, DELETE ON weeklyd_pauses TO 'weeklyd'@'localhost';
GRANT SELECT, INSERT, DELETE ON weeklyd_journal TO 'weeklyd'@'localhost';
GRANT SELECT, INSERT, UPDATE, DELETE ON weeklyd_journal_state TO 'weeklyd'@'localhost';
GRANT SELECT, INSERT, UPDATE ON weeklyd_journal_heads TO 'weeklyd'@'localhost';
