# For Prometheus: merge this into your prometheus.yml, and list your queue hosts.
# To be scraped from another machine, weeklyd needs `metrics: 0.0.0.0:9417`, or an address of its own.

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: weeklyd  # The alerts go by this name.
    scrape_interval: 10s
    static_configs:
      - targets: ['127.0.0.1:9417']
