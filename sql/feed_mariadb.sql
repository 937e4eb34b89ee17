-- feed.sql for MariaDB 10.6 and later: the same rows, from the same :friends. By its statistics,
-- MariaDB may run that one by reading every diary of every friend. This one leaves it no choice
-- but one step into the index for each. MySQL reads ahead at each such step, and is slower with it.
SELECT STRAIGHT_JOIN diary.diary_id, diary.member_id, diary.title, diary.posted_at
FROM (
  SELECT STRAIGHT_JOIN d.diary_id
  FROM (
    SELECT friend.member_id,
           (SELECT posted_at FROM weekly_diary AS own FORCE INDEX (by_member)
            WHERE own.deleted = 0 AND own.member_id = friend.member_id
            ORDER BY own.deleted DESC, own.member_id DESC, own.posted_at DESC
            LIMIT 1) AS latest
    FROM (
      SELECT DISTINCT member_id
      FROM JSON_TABLE(JSON_ARRAY(:friends),
                      '$[*]' COLUMNS (member_id BIGINT UNSIGNED PATH '$')) AS listed
    ) AS friend
    ORDER BY latest DESC, friend.member_id DESC
    LIMIT 20
  ) AS last_writers
  JOIN weekly_diary AS d FORCE INDEX (by_member)
    ON d.deleted = 0 AND d.member_id = last_writers.member_id
  ORDER BY d.posted_at DESC, d.member_id DESC, d.diary_id DESC
  LIMIT 20
) AS newest
JOIN weekly_diary AS diary ON diary.diary_id = newest.diary_id
ORDER BY diary.posted_at DESC, diary.member_id DESC, diary.diary_id DESC;
