-- Counts every comment's likes afresh, into one row each. It is safe beside running daemons, whose
-- likes wait for it. If it fails with a deadlock, nothing has changed: run it again.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
START TRANSACTION;
DELETE FROM comment_like_count;
INSERT INTO comment_like_count
  SELECT comment_id, 0, SUM(liked) FROM comment_like GROUP BY comment_id;
COMMIT;
