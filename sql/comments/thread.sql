-- The comment :comment and all replies below it as :user sees them, level by level and oldest
-- first. A deleted one keeps its place, with NULL for its author and body.
WITH RECURSIVE thread AS (
  SELECT comment_id, 0 AS depth FROM comment WHERE comment_id = :comment
  UNION ALL
  SELECT reply.comment_id, thread.depth + 1
  FROM thread STRAIGHT_JOIN comment AS reply FORCE INDEX (by_parent)
    ON reply.parent_id = thread.comment_id
  WHERE reply.comment_id <> :comment  -- comments that are about each other would never end
    AND thread.depth < 999            -- by default a server recurses no further
)
SELECT c.comment_id, c.parent_id, thread.depth,
       IF(d.comment_id IS NULL, c.author_id, NULL) AS author_id, c.posted_at,
       IF(d.comment_id IS NULL, c.body, NULL) AS body,
       (SELECT IFNULL(SUM(likes), 0) FROM comment_like_count AS n
        WHERE n.comment_id = c.comment_id) AS likes,
       IFNULL((SELECT liked FROM comment_like AS l FORCE INDEX (PRIMARY)
               WHERE l.comment_id = c.comment_id AND l.user_id = :user), 0) AS liked
FROM thread STRAIGHT_JOIN comment AS c ON c.comment_id = thread.comment_id
LEFT JOIN comment_deletion AS d ON d.comment_id = c.comment_id AND d.user_id = c.author_id
ORDER BY thread.depth, c.posted_at, c.comment_id;
