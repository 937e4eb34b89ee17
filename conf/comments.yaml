# A comment graph, fed through three queues: see docs/comments.md. Every queue host runs weeklyd
# with this same file.

servers:
  queue:
    socket: /run/mysqld/mysqld.sock
    user: weeklyd
    password_file: queue.password
    database: comment_queues
  store:
    host: comments1.example.com
    user: weeklyd
    password_file: weekly.password  # the name that the systemd unit passes on
    database: comments

pipelines:
  comments:
    from:
      - {server: queue, table: comment_queue}
    to: {server: store, table: comment}
    version: posted_at
  likes:
    from:
      - {server: queue, table: like_queue}
    to: {server: store, table: comment_like}
    version: changed_at
  deletions:
    from:
      - {server: queue, table: deletion_queue}
    to: {server: store, table: comment_deletion}
    version: deleted_at
