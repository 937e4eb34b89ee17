-- "People who liked this also liked": the 10 other comments that most of the last 100 people to
-- like :comment like too, without deleted ones.
SELECT c.comment_id, c.author_id, c.body, shared.people
FROM (
  SELECT other.comment_id, COUNT(*) AS people
  FROM (
    SELECT user_id FROM comment_like FORCE INDEX (by_comment)
    WHERE comment_id = :comment AND liked = 1
    ORDER BY changed_at DESC, user_id DESC
    LIMIT 100
  ) AS fan
  STRAIGHT_JOIN comment_like AS other FORCE INDEX (by_user)
    ON other.user_id = fan.user_id AND other.liked = 1
  WHERE other.comment_id <> :comment
  GROUP BY other.comment_id
  ORDER BY people DESC, other.comment_id DESC
  LIMIT 200  -- only these are looked up, to see whether they are deleted
) AS shared
STRAIGHT_JOIN comment AS c ON c.comment_id = shared.comment_id
LEFT JOIN comment_deletion AS d ON d.comment_id = c.comment_id AND d.user_id = c.author_id
WHERE d.comment_id IS NULL
ORDER BY shared.people DESC, shared.comment_id DESC
LIMIT 10;
