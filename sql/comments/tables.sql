-- The comment graph. Articles and users are IDs that the application owns.
-- There is no foreign key, since any event may arrive before any other.

-- A comment, with the two edges that it has from birth: `about` and `post`.
CREATE TABLE IF NOT EXISTS comment (
  comment_id BIGINT UNSIGNED NOT NULL PRIMARY KEY,
  article_id BIGINT UNSIGNED NULL,      -- it is about this article,
  parent_id  BIGINT UNSIGNED NULL,      -- or about this comment
  author_id  BIGINT UNSIGNED NOT NULL,
  posted_at  TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  body       TEXT NOT NULL,
  KEY by_article (article_id, posted_at, comment_id),
  KEY by_parent (parent_id),
  CONSTRAINT about_an_article_or_a_comment CHECK ((article_id IS NULL) <> (parent_id IS NULL))
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- The `delete` edges, whoever sent them: the author may not be known yet. Every read heeds only the
-- one whose user is the author.
CREATE TABLE IF NOT EXISTS comment_deletion (
  comment_id BIGINT UNSIGNED NOT NULL,
  user_id    BIGINT UNSIGNED NOT NULL,
  deleted_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  PRIMARY KEY (comment_id, user_id),
  KEY by_time (deleted_at, comment_id)
) ENGINE = InnoDB;

-- The `like` edges. One that is taken back stays, or the like could arrive again and stand.
CREATE TABLE IF NOT EXISTS comment_like (
  comment_id BIGINT UNSIGNED NOT NULL,
  user_id    BIGINT UNSIGNED NOT NULL,
  liked      TINYINT NOT NULL,
  changed_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  PRIMARY KEY (comment_id, user_id),
  KEY by_comment (comment_id, liked, changed_at, user_id),
  KEY by_user (user_id, liked, comment_id),
  CONSTRAINT liked_is_0_or_1 CHECK (liked IN (0, 1))
) ENGINE = InnoDB;

-- A comment's likes are the sum of its rows here, however many it has. Each connection adds to a
-- row of its own, so queue hosts do not deadlock over a popular comment. The name makes a dump load
-- this table straight after the likes.
CREATE TABLE IF NOT EXISTS comment_like_count (
  comment_id BIGINT UNSIGNED NOT NULL,
  writer     BIGINT UNSIGNED NOT NULL,
  likes      BIGINT NOT NULL,
  PRIMARY KEY (comment_id, writer)
) ENGINE = InnoDB;

-- The triggers count changes of state, not events, so a repeated or outdated event adds nothing.
DELIMITER //

CREATE TRIGGER IF NOT EXISTS count_new_like AFTER INSERT ON comment_like FOR EACH ROW
  INSERT INTO comment_like_count VALUES (NEW.comment_id, CONNECTION_ID(), NEW.liked)
    ON DUPLICATE KEY UPDATE likes = likes + NEW.liked//

CREATE TRIGGER IF NOT EXISTS count_changed_like BEFORE UPDATE ON comment_like FOR EACH ROW
BEGIN
  -- On a tie weeklyd lets the later arrival win. Here, taking back wins in either order.
  IF NEW.changed_at = OLD.changed_at THEN
    SET NEW.liked = LEAST(NEW.liked, OLD.liked);
  END IF;
  IF NEW.liked <> OLD.liked THEN
    INSERT INTO comment_like_count VALUES (NEW.comment_id, CONNECTION_ID(), NEW.liked - OLD.liked)
      ON DUPLICATE KEY UPDATE likes = likes + NEW.liked - OLD.liked;
  END IF;
END//

CREATE TRIGGER IF NOT EXISTS count_removed_like AFTER DELETE ON comment_like FOR EACH ROW
  INSERT INTO comment_like_count VALUES (OLD.comment_id, CONNECTION_ID(), -OLD.liked)
    ON DUPLICATE KEY UPDATE likes = likes - OLD.liked//

DELIMITER ;
