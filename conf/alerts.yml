# Prometheus alerts for weeklyd. docs/runbook.md has a section for each.
#
# Queue hosts that share one configuration also share their `queue` label, so a queue is known by
# its instance too.

groups:
  - name: weeklyd
    rules:
      - alert: WeeklydDown
        expr: up{job="weeklyd"} == 0 or absent(up{job="weeklyd"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: 'weeklyd on {{ $labels.instance }} does not answer'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklyddown'

      - alert: WeeklydServerDown
        expr: weeklyd_server_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: 'weeklyd on {{ $labels.instance }} cannot reach server {{ $labels.server }}'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydserverdown'

      - alert: WeeklydHolding
        expr: weeklyd_consumer_state{state="holding"} == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.queue }} on {{ $labels.instance }} is holding its rows'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydholding'

      - alert: WeeklydLagging
        expr: |
          weeklyd_queue_lag_seconds > 300
            unless ignoring (state) weeklyd_consumer_state{state=~"paused|standby"} == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.queue }} on {{ $labels.instance }} is {{ $value | humanizeDuration }} behind'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydlagging'

      - alert: WeeklydLagUnknown
        expr: weeklyd_consumer_state == 1 unless ignoring (state) weeklyd_queue_lag_seconds
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: 'The lag of {{ $labels.queue }} on {{ $labels.instance }} cannot be read'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydlagunknown'

      - alert: WeeklydNobodyDraining
        expr: |
          weeklyd_queue_rows > 0
            and deriv(weeklyd_queue_rows[5m]) >= 0
            and weeklyd_queue_lag_seconds > 300
            and ignoring (state) weeklyd_consumer_state{state="standby"} == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: 'weeklyd on {{ $labels.instance }} stands by, but nobody drains {{ $labels.queue }}'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydnobodydraining'

      - alert: WeeklydPausedTooLong
        expr: weeklyd_consumer_state{state="paused"} == 1
        for: 1h
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.queue }} on {{ $labels.instance }} has been paused for an hour'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydpausedtoolong'

      - alert: WeeklydDeadLetters
        expr: weeklyd_dead_letters > 0
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.queue }} on {{ $labels.instance }} has {{ $value }} dead letters'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklyddeadletters'

      - alert: WeeklydRewinding
        expr: |
          weeklyd_rewind_rows > 0
            or sum without (outcome) (increase(weeklyd_rows_total{outcome="redelivered"}[10m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: 'The destination of {{ $labels.queue }} on {{ $labels.instance }} lost rows, and gets them again'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydrewinding'

      - alert: WeeklydJournalGap
        expr: weeklyd_journal_gap == 1
        labels: {severity: page}
        annotations:
          summary: 'The destination of {{ $labels.queue }} on {{ $labels.instance }} lost rows that the journal lacks'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydjournalgap'

      - alert: WeeklydJournalShortOfRoom
        expr: weeklyd_journal_short_of_room == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: 'The journal of {{ $labels.queue }} on {{ $labels.instance }} gives up entries for lack of room'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydjournalshortofroom'

      # Four hours' growth against the free space that node_exporter reports for the same host; with
      # no node_exporter, against 10 GiB. Name your data directory's mount point if it is another.
      - record: host:weeklyd_queue_growth_bytes:4h
        expr: |
          sum by (host) (label_replace(
            deriv(weeklyd_queue_bytes[30m]) * 4 * 3600, "host", "$1", "instance", "(.*):.*"))
      - record: host:weeklyd_free_bytes:min
        expr: |
          min by (host) (label_replace(
            node_filesystem_avail_bytes{mountpoint=~"/|/var|/var/lib|/var/lib/mysql"},
            "host", "$1", "instance", "(.*):.*"))
          or host:weeklyd_queue_growth_bytes:4h * 0 + 10 * 2^30
      - alert: WeeklydQueueFillingDisk
        expr: host:weeklyd_queue_growth_bytes:4h > host:weeklyd_free_bytes:min
        for: 10m
        labels: {severity: page}
        annotations:
          summary: 'At this rate the queues on {{ $labels.host }} fill its disk within four hours'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydqueuefillingdisk'

      - alert: WeeklydReloadRefused
        expr: weeklyd_reload_failed == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: 'weeklyd on {{ $labels.instance }} refused its new configuration'
          runbook: '/usr/share/doc/weeklyd/docs/runbook.md#weeklydreloadrefused'
