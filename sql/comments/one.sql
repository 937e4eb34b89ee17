-- The comment :comment as :user sees it; no row if it is deleted.
SELECT c.comment_id, c.article_id, c.parent_id, c.author_id, c.posted_at, c.body,
       (SELECT IFNULL(SUM(likes), 0) FROM comment_like_count AS n
        WHERE n.comment_id = c.comment_id) AS likes,
       IFNULL((SELECT liked FROM comment_like AS l FORCE INDEX (PRIMARY)
               WHERE l.comment_id = c.comment_id AND l.user_id = :user), 0) AS liked
FROM comment AS c
LEFT JOIN comment_deletion AS d ON d.comment_id = c.comment_id AND d.user_id = c.author_id
WHERE c.comment_id = :comment AND d.comment_id IS NULL;
