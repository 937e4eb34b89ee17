# For `promtool test rules`. Each case lists every alert that must fire, and so no other may.
rule_files: [../../conf/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy daemon with a burst that drains
    interval: 1m
    input_series:
      - {series: 'up{job="weeklyd", instance="q1:9417"}', values: 1x90}
      - {series: 'weeklyd_server_up{instance="q1:9417"}', values: 1x90}
      - {series: 'weeklyd_consumer_state{instance="q1:9417", state="draining"}', values: 1x90}
      - {series: 'weeklyd_consumer_state{instance="q1:9417", state="holding"}', values: 0x90}
      - {series: 'weeklyd_queue_lag_seconds{instance="q1:9417"}', values: 0x60 400 400 0x30}
      - {series: 'weeklyd_queue_bytes{instance="q1:9417"}', values: 0x60 1e7 1e7 0x30}
      - {series: 'weeklyd_dead_letters{instance="q1:9417"}', values: 0x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: no daemon, or one that is not scraped at all
    interval: 1m
    input_series:
      - {series: 'up{job="weeklyd", instance="q1:9417"}', values: 0x5}
    promql_expr_test:
      - expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 3m
        exp_samples: [{labels: '{alertname="WeeklydDown"}', value: 1}]
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="WeeklydDown"}', value: 1}]}

  - name: the destination is down, and the queue outgrows its disk
    interval: 1m
    input_series:
      - &up {series: 'up{job="weeklyd", instance="q1:9417"}', values: 1x90}
      - {series: 'weeklyd_server_up{instance="q1:9417", server="weekly"}', values: 0x90}
      - {series: 'weeklyd_consumer_state{instance="q1:9417", state="holding"}', values: 1x90}
      - {series: 'weeklyd_queue_lag_seconds{instance="q1:9417"}', values: 0+60x90}
      - {series: 'weeklyd_queue_bytes{instance="q1:9417"}', values: 0+1e7x90}
      - {series: 'node_filesystem_avail_bytes{instance="q1:9100", mountpoint="/"}', values: 2e9x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WeeklydServerDown"}', value: 1}
          - {labels: '{alertname="WeeklydHolding"}', value: 1}
          - {labels: '{alertname="WeeklydLagging"}', value: 1}
          - {labels: '{alertname="WeeklydQueueFillingDisk"}', value: 1}

  - name: fast growth with no node_exporter
    interval: 1m
    input_series:
      - *up
      - {series: 'weeklyd_queue_bytes{instance="q1:9417"}', values: 0+1e8x90}
      - {series: 'weeklyd_queue_bytes{instance="q2:9417"}', values: 0+1e7x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="WeeklydQueueFillingDisk"}', value: 1}]}

  - name: a pause is quiet for an hour
    interval: 1m
    input_series:
      - *up
      - {series: 'weeklyd_consumer_state{instance="q1:9417", state="paused"}', values: 1x90}
      - {series: 'weeklyd_queue_lag_seconds{instance="q1:9417"}', values: 0+60x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 50m, exp_samples: []}
      - {expr: *firing, eval_time: 70m, exp_samples: [{labels: '{alertname="WeeklydPausedTooLong"}', value: 1}]}

  - name: one standby watches its queue grow, another watches it shrink
    interval: 1m
    input_series:
      - *up
      - {series: 'weeklyd_consumer_state{queue="a", state="standby"}', values: 1x90}
      - {series: 'weeklyd_queue_lag_seconds{queue="a"}', values: 0+60x90}
      - {series: 'weeklyd_queue_rows{queue="a"}', values: 0+10x90}
      - {series: 'weeklyd_consumer_state{queue="b", state="standby"}', values: 1x90}
      - {series: 'weeklyd_queue_lag_seconds{queue="b"}', values: 900x90}
      - {series: 'weeklyd_queue_rows{queue="b"}', values: 9000-10x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="WeeklydNobodyDraining"}', value: 1}]}

  - name: things for the morning
    interval: 1m
    input_series:
      - *up
      - {series: 'weeklyd_consumer_state{queue="a", state="idle"}', values: 1x90}
      - {series: 'weeklyd_dead_letters{queue="a"}', values: 3x90}
      - {series: 'weeklyd_reload_failed', values: 1x90}
      - {series: 'weeklyd_journal_short_of_room{queue="a"}', values: 1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="WeeklydLagUnknown"}', value: 1}
          - {labels: '{alertname="WeeklydDeadLetters"}', value: 1}
          - {labels: '{alertname="WeeklydReloadRefused"}', value: 1}
          - {labels: '{alertname="WeeklydJournalShortOfRoom"}', value: 1}

  - name: a rewind that is over between two scrapes, and leaves a gap
    interval: 1m
    input_series:
      - *up
      - {series: 'weeklyd_rewind_rows{queue="a"}', values: 0x90}
      - {series: 'weeklyd_rows_total{queue="a", outcome="redelivered"}', values: 0x5 900x85}
      - {series: 'weeklyd_journal_gap{queue="a"}', values: 0x5 1x85}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="WeeklydRewinding"}', value: 1}
          - {labels: '{alertname="WeeklydJournalGap"}', value: 1}
      - {expr: *firing, eval_time: 60m, exp_samples: [{labels: '{alertname="WeeklydJournalGap"}', value: 1}]}
