# For `promtool test rules`. Its clock starts at 0, and a scrape comes each minute: `600x9` is ten scrapes that give 600,
# and `_x9` is nine that give nothing.
rule_files: [../integrations/prometheus-alerts.yml]
tests:
  - name: a 507 every ten minutes
    interval: 1m
    input_series:
      - series: assaycast_http_last_error_timestamp_seconds{method="POST", route="/streams/{stream}/assays", status="507"}
        values: _x10 600x9 1200x9 1800x100
    promql_expr_test:
      - { eval_time: 9m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: [] }
      - { eval_time: 10m, expr: *firing, exp_samples: &errors [{ labels: '{alertname="AssaycastServerErrors"}', value: 1 }] }
      - { eval_time: 89m, expr: *firing, exp_samples: *errors }
      - { eval_time: 91m, expr: *firing, exp_samples: [] }

  - name: one 503, and later one every ten minutes
    interval: 1m
    input_series:
      - series: assaycast_http_last_error_timestamp_seconds{method="POST", route="/streams/{stream}/assays", status="503"}
        values: 0x59 3600x9 4200x9 4800x9
    promql_expr_test:
      - { eval_time: 59m, expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', exp_samples: [] }
      - { eval_time: 81m, expr: *firing, exp_samples: [{ labels: '{alertname="AssaycastOftenUnavailable"}', value: 1 }] }

  - name: an old 422, and a gap in the scrapes
    interval: 1m
    input_series:
      - series: &refused assaycast_http_last_error_timestamp_seconds{method="POST", route="/streams/{stream}/assays", status="422"}
        values: 0x119 stale _x20 0x120
    promql_expr_test:
      - { eval_time: 1m, expr: *firing, exp_samples: &assays [{ labels: '{alertname="AssaycastAssaysRefused"}', value: 1 }] }
      - { eval_time: 260m, expr: 'count_over_time(ALERTS[195m])', exp_samples: [] }

  - name: a 422 before a restart, one just after it, and another restart
    interval: 1m
    input_series:
      - series: *refused
        values: 0x119 stale 7260x9 stale
    promql_expr_test:
      - { eval_time: 119m, expr: *firing, exp_samples: [] }
      - { eval_time: 121m, expr: *firing, exp_samples: *assays }
      - { eval_time: 180m, expr: *firing, exp_samples: *assays }
      - { eval_time: 182m, expr: *firing, exp_samples: [] }
