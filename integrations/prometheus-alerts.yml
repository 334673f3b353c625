# Example alert rules. docs/monitoring.md says what to do about each.
# Streams' metrics are aggregated without `instance`, since every API server reports the same streams.
groups:
  - name: assaycast-service
    rules:
      - alert: AssaycastDown
        expr: up{job="assaycast"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses Prometheus's key."

      - alert: AssaycastDatabaseAway
        expr: assaycast_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database, so no assay is stored."

      # `max_over_time` remembers an error across a restart, and across a gap in the scrapes.
      - alert: AssaycastServerErrors
        expr: |
          time() - max by (route, status) (
            max_over_time(assaycast_http_last_error_timestamp_seconds{status=~"5..", status!="503"}[1h])
          ) < 3600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.route }} failed with status {{ $labels.status }} in the last hour."

      # One 503 is no fault, since its sender tries again.
      - alert: AssaycastOftenUnavailable
        expr: |
          time() - max by (route) (
            max_over_time(assaycast_http_last_error_timestamp_seconds{status="503", route!="/readyz"}[15m])
          ) < 900
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.route }} keeps answering 503."

      - alert: AssaycastAssaysRefused
        expr: |
          time() - max by (status) (
            max_over_time(
              assaycast_http_last_error_timestamp_seconds{method="POST", route="/streams/{stream}/assays", status=~"4.."}[1h]
            )
          ) < 3600
        labels: { severity: warning }
        annotations:
          summary: "Assays were refused with status {{ $labels.status }} in the last hour."

      - alert: AssaycastTrainingFails
        expr: max by (stream) (assaycast_trouble{code="training_failed"})
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Training of {{ $labels.stream }} keeps failing."

      - alert: AssaycastTrainingOverdue
        expr: max by (stream) (assaycast_trouble{code="training_overdue"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "No worker has trained {{ $labels.stream }}."

  - name: assaycast-plant
    rules:
      - alert: AssaycastOffSpecLikely
        expr: max by (stream, variable) (assaycast_off_spec_probability) >= 0.5
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.variable }} in {{ $labels.stream }} has a {{ $value | humanizePercentage }} risk of leaving its spec."

      - alert: AssaycastLabLate
        expr: |
          min by (stream, variable) (assaycast_assay_age_seconds)
          and on (stream, variable) assaycast_trouble{code="lab_late"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The last assay of {{ $labels.variable }} in {{ $labels.stream }} is {{ $value | humanizeDuration }} old."

      - alert: AssaycastForecastInDoubt
        expr: max by (stream, variable, code) (assaycast_trouble{code=~"stuck|dead_input|frozen_input|unfamiliar_inputs|misdated|forecast_failed"})
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The forecast of {{ $labels.variable }} in {{ $labels.stream }} is in doubt: {{ $labels.code }}."

      - alert: AssaycastNoSkill
        expr: max by (stream, variable) (assaycast_live_skill) < -0.1
        for: 12h
        labels: { severity: info }
        annotations:
          summary: "Forecasts of {{ $labels.variable }} in {{ $labels.stream }} do worse than repeating the last assay."
