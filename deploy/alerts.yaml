# Prometheus alert rules for sdgate. docs/operations.md takes each from symptom to mend.
# The replicas of one gateway must share their job label, and their namespace label if any.
groups:
  - name: sdgate
    rules:
      - alert: SdgateSubscriberStalled
        # A backfill is old but moving, so this goes by progress and not by age.
        expr: |
          max by (namespace, job, subscriber, collection) (sdgate_delivery_backlog_changes) > 0
          unless max by (namespace, job, subscriber, collection) (sdgate_delivery_paused) == 1
          unless sum by (namespace, job, subscriber, collection) (increase(sdgate_delivery_changes_total[5m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.subscriber }} is taking none of the changes that wait in {{ $labels.collection }}."
      - alert: SdgateSourceFailing
        expr: min by (namespace, job, collection) (sdgate_collection_healthy) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Changes to {{ $labels.collection }} are failing to come in."
      - alert: SdgateResourcesParked
        expr: max by (namespace, job, subscriber, collection) (sdgate_delivery_parked_resources) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.subscriber }} rejects {{ $value }} of the resources in {{ $labels.collection }}."
      - alert: SdgateReloadFailed
        expr: max by (namespace, job) (sdgate_config_errors) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The configuration has errors, so older definitions are in force.
      - alert: SdgateNATSAway
        expr: sdgate_ready == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot use NATS."
      - alert: SdgateWorkNotRunning
        expr: |
          sum by (namespace, job, subscriber, collection) (sdgate_delivery_running) == 0
          or sum by (namespace, job, collection) (sdgate_collection_running) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No replica works on {{ $labels.collection }}{{ with $labels.subscriber }} for {{ . }}{{ end }}."

      - alert: SdgateCollectionIncomplete
        expr: max by (namespace, job, collection) (sdgate_collection_incomplete) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.collection }} may lack changes."

      - alert: SdgateLogDamaged
        # A polled log mends itself, and the disk that lost something does not.
        expr: max by (namespace, job, collection) (sdgate_collection_last_damage_timestamp_seconds > 0) > time() - 24 * 3600
        labels:
          severity: critical
        annotations:
          summary: "The log of {{ $labels.collection }} has lost something within the last day."

      - alert: SdgateDiskFilling
        expr: |
          sdgate_disk_free_bytes / sdgate_disk_size_bytes < 0.1
          or sdgate_disk_free_bytes / sdgate_disk_size_bytes < 0.4 and predict_linear(sdgate_disk_free_bytes[1h], 4 * 3600) < 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The disk of {{ $labels.instance }} is nearly full, or will be within four hours."

      - alert: SdgateVerifyFailed
        expr: max by (namespace, job, subscriber, collection) (sdgate_verify_result) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The last verify did not find {{ $labels.subscriber }} equal to {{ $labels.collection }}."

      - alert: SdgateSubscriberFallingBehind
        # The oldest change of a backfill grows older too, but its backlog shrinks. That of a log whose
        # every resource waits cannot grow.
        expr: |
          max by (namespace, job, subscriber, collection) (sdgate_delivery_backlog_age_seconds) > 900
          and max by (namespace, job, subscriber, collection) (sdgate_delivery_backlog_age_seconds)
            > max by (namespace, job, subscriber, collection) (sdgate_delivery_backlog_age_seconds offset 30m) + 60
          and max by (namespace, job, subscriber, collection) (sdgate_delivery_backlog_changes)
            >= max by (namespace, job, subscriber, collection) (sdgate_delivery_backlog_changes offset 30m)
          and sum by (namespace, job, subscriber, collection) (increase(sdgate_delivery_changes_total[15m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.subscriber }} takes the changes to {{ $labels.collection }} more slowly than they come."
