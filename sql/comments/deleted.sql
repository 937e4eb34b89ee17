-- The 20 comments that were deleted last. For the next 20, :after and :after_time are the
-- comment_id and deleted_at of the last row; at first both are NULL.
SELECT c.comment_id, c.author_id, d.deleted_at, c.body
FROM comment_deletion AS d FORCE INDEX (by_time)
STRAIGHT_JOIN comment AS c ON c.comment_id = d.comment_id AND c.author_id = d.user_id
WHERE :after IS NULL OR d.deleted_at < :after_time
   OR (d.deleted_at = :after_time AND d.comment_id < :after)
ORDER BY d.deleted_at DESC, d.comment_id DESC
LIMIT 20;
