-- The newest 20 diaries of a member's friends, without deleted ones. The application puts the
-- friends' IDs, separated by commas, in place of :friends. It needs the index by_member in
-- weekly.sql. On MariaDB, feed_mariadb.sql is faster. MySQL 5.7 may leave a friend out.
--
-- Those diaries can only be by the 20 friends who wrote last, and the index alone tells who those
-- are. Only the final 20 rows are read from the table. The join order is fixed, since stale
-- statistics can reverse it.
SELECT STRAIGHT_JOIN diary.diary_id, diary.member_id, diary.title, diary.posted_at
FROM (
  SELECT STRAIGHT_JOIN d.diary_id
  FROM (
    SELECT deleted, member_id, MAX(posted_at) AS latest
    FROM weekly_diary FORCE INDEX (by_member)
    -- The OR keeps MariaDB from making a long list a subquery, which would read all their diaries.
    WHERE deleted = 0 AND (member_id IN (:friends) OR member_id IS NULL)
    GROUP BY deleted, member_id
    ORDER BY latest DESC, member_id DESC
    LIMIT 20
  ) AS last_writers
  JOIN weekly_diary AS d FORCE INDEX (by_member)
    ON d.deleted = last_writers.deleted AND d.member_id = last_writers.member_id
  ORDER BY d.posted_at DESC, d.member_id DESC, d.diary_id DESC
  LIMIT 20
) AS newest
JOIN weekly_diary AS diary ON diary.diary_id = newest.diary_id
ORDER BY diary.posted_at DESC, diary.member_id DESC, diary.diary_id DESC;
