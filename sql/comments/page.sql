-- 20 comments on :article, newest first, without deleted ones, as :user sees them. For the next 20,
-- :after and :after_time are the comment_id and posted_at of the last row; at first both are NULL.
-- Replies are in thread.sql.
SELECT c.comment_id, c.author_id, c.posted_at, c.body,
       (SELECT IFNULL(SUM(likes), 0) FROM comment_like_count AS n
        WHERE n.comment_id = c.comment_id) AS likes,
       IFNULL((SELECT liked FROM comment_like AS l FORCE INDEX (PRIMARY)
               WHERE l.comment_id = c.comment_id AND l.user_id = :user), 0) AS liked
FROM comment AS c FORCE INDEX (by_article)
LEFT JOIN comment_deletion AS d ON d.comment_id = c.comment_id AND d.user_id = c.author_id
WHERE c.article_id = :article AND d.comment_id IS NULL
  AND (:after IS NULL OR c.posted_at < :after_time
       OR (c.posted_at = :after_time AND c.comment_id < :after))
ORDER BY c.posted_at DESC, c.comment_id DESC
LIMIT 20;
