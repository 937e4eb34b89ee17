# weeklyd's configuration. Every key is described in docs/configuration.md, which the package has
# in /usr/share/doc/weeklyd. After a change: weeklyd check
# New to weeklyd? Follow docs/getting-started.md. If a row is missing: weeklyd trace COLUMN=VALUE

servers:
  queue:
    socket: /run/mysqld/mysqld.sock
    user: weeklyd
    password_file: queue.password
    database: diary
  weekly:
    host: weekly1.example.com       # or a list, of which the writable one is used
    user: weeklyd
    password_file: weekly.password
    database: weekly
    # tls_ca: weekly-ca.pem         # TLS is verified; name the CA if it is your own

pipelines:
  diary:
    from:
      - {server: queue, table: diary_queue}
    to: {server: weekly, table: weekly_diary}
    # journal: {keep: 48h, max_size: 4GiB}    # for restores and 'trace'; must reach your last backup
    # retention: {column: posted_at, keep: 7d}    # deletes older rows from the Weekly DB
    # max_rows_per_second: 5000

metrics: 127.0.0.1:9417
