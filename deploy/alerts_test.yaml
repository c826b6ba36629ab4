# Run with: promtool test rules deploy/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: only a backlog that should move and does not is stalled
    interval: 1m
    input_series:
      - {series: 'sdgate_delivery_backlog_changes{subscriber="down", collection="c"}', values: 3x30}
      - {series: 'sdgate_delivery_changes_total{subscriber="down", collection="c"}', values: 7x20 8+1x9}
      - {series: 'sdgate_delivery_paused{subscriber="down", collection="c"}', values: 0x30}
      - {series: 'sdgate_delivery_backlog_changes{subscriber="backfill", collection="c"}', values: 9000-10x30}
      - {series: 'sdgate_delivery_changes_total{subscriber="backfill", collection="c"}', values: 0+10x30}
      - {series: 'sdgate_delivery_backlog_changes{subscriber="paused", collection="c"}', values: 3x30}
      - {series: 'sdgate_delivery_paused{subscriber="paused", collection="c"}', values: 1x30}
      - {series: 'sdgate_delivery_backlog_changes{subscriber="idle", collection="c"}', values: 0x30}
    alert_rule_test:
      - {alertname: SdgateSubscriberStalled, eval_time: 4m}
      - alertname: SdgateSubscriberStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, subscriber: down, collection: c}
            exp_annotations: {summary: down is taking none of the changes that wait in c.}
      - {alertname: SdgateSubscriberStalled, eval_time: 22m}

  - name: a source goes on failing when its work moves, and a blip is no alert
    interval: 1m
    input_series:
      - {series: 'sdgate_collection_healthy{instance="a", collection="c"}', values: 0x5 stale}
      - {series: 'sdgate_collection_healthy{instance="b", collection="c"}', values: _x6 0x10 1}
      - {series: 'sdgate_collection_healthy{instance="a", collection="blip"}', values: 1x8 0x4 1x9}
    alert_rule_test:
      - alertname: SdgateSourceFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, collection: c}
            exp_annotations: {summary: Changes to c are failing to come in.}
      - {alertname: SdgateSourceFailing, eval_time: 18m}

  - name: resources that stay parked
    interval: 1m
    input_series:
      - {series: 'sdgate_delivery_parked_resources{subscriber="s", collection="c"}', values: 2x20 0}
    alert_rule_test:
      - {alertname: SdgateResourcesParked, eval_time: 14m}
      - alertname: SdgateResourcesParked
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, subscriber: s, collection: c}
            exp_annotations: {summary: s rejects 2 of the resources in c.}
      - {alertname: SdgateResourcesParked, eval_time: 22m}

  - name: one replica is enough for a failed reload, and for NATS being away
    interval: 1m
    input_series:
      - {series: 'sdgate_config_errors{instance="a"}', values: 0x10}
      - {series: 'sdgate_config_errors{instance="b"}', values: 1x7 0}
      - {series: 'sdgate_ready{instance="a"}', values: 0 1x10}
      - {series: 'sdgate_ready{instance="b"}', values: 0x5 1}
    alert_rule_test:
      - alertname: SdgateReloadFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The configuration has errors, so older definitions are in force."}
      - {alertname: SdgateReloadFailed, eval_time: 9m}
      - {alertname: SdgateNATSAway, eval_time: 1m}
      - alertname: SdgateNATSAway
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: {summary: b cannot use NATS.}

  - name: work that no replica runs
    interval: 1m
    input_series:
      - {series: 'sdgate_delivery_running{instance="a", subscriber="shared", collection="c"}', values: 0x10}
      - {series: 'sdgate_delivery_running{instance="b", subscriber="shared", collection="c"}', values: 1x10}
      - {series: 'sdgate_delivery_running{instance="a", subscriber="s", collection="c"}', values: 0x10}
      - {series: 'sdgate_collection_running{instance="a", collection="c"}', values: 0x10}
    alert_rule_test:
      - {alertname: SdgateWorkNotRunning, eval_time: 4m}
      - alertname: SdgateWorkNotRunning
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, subscriber: s, collection: c}
            exp_annotations: {summary: No replica works on c for s.}
          - exp_labels: {severity: critical, collection: c}
            exp_annotations: {summary: No replica works on c.}

  - name: a collection that stays incomplete, and not a first load
    interval: 1m
    input_series:
      - {series: 'sdgate_collection_incomplete{collection="lost"}', values: 1x40 0}
      - {series: 'sdgate_collection_incomplete{collection="loading"}', values: 1x20 0x21}
    alert_rule_test:
      - alertname: SdgateCollectionIncomplete
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, collection: lost}
            exp_annotations: {summary: lost may lack changes.}
      - {alertname: SdgateCollectionIncomplete, eval_time: 42m}

  - name: damage is told at once, and for a day
    interval: 5m
    input_series:
      - {series: 'sdgate_collection_last_damage_timestamp_seconds{collection="c"}', values: 0 0 600x300}
      - {series: 'sdgate_collection_last_damage_timestamp_seconds{collection="sound"}', values: 0x302}
    alert_rule_test:
      - {alertname: SdgateLogDamaged, eval_time: 5m}
      - alertname: SdgateLogDamaged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, collection: c}
            exp_annotations: {summary: The log of c has lost something within the last day.}
      - {alertname: SdgateLogDamaged, eval_time: 25h}

  - name: a disk that is nearly full or fills fast, and not one that is merely used
    interval: 1m
    input_series:
      - {series: 'sdgate_disk_size_bytes{instance="full"}', values: 1000x60}
      - {series: 'sdgate_disk_free_bytes{instance="full"}', values: 50x60}
      - {series: 'sdgate_disk_size_bytes{instance="filling"}', values: 1000x60}
      - {series: 'sdgate_disk_free_bytes{instance="filling"}', values: 390-2x60}
      - {series: 'sdgate_disk_size_bytes{instance="steady"}', values: 1000x60}
      - {series: 'sdgate_disk_free_bytes{instance="steady"}', values: 300x60}
      - {series: 'sdgate_disk_size_bytes{instance="loading"}', values: 1000x60}
      - {series: 'sdgate_disk_free_bytes{instance="loading"}', values: 990-5x60}
    alert_rule_test:
      - {alertname: SdgateDiskFilling, eval_time: 10m}
      - alertname: SdgateDiskFilling
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations: {summary: "The disk of full is nearly full, or will be within four hours."}
          - exp_labels: {severity: warning, instance: filling}
            exp_annotations: {summary: "The disk of filling is nearly full, or will be within four hours."}

  - name: a verify that finds differences or cannot tell, until one finds none
    interval: 1m
    input_series:
      - {series: 'sdgate_verify_result{subscriber="wrong", collection="c"}', values: 1x20 0}
      - {series: 'sdgate_verify_result{subscriber="unknown", collection="c"}', values: 2x20 0}
      - {series: 'sdgate_verify_result{subscriber="never", collection="c"}', values: -1x21}
    alert_rule_test:
      - alertname: SdgateVerifyFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, subscriber: wrong, collection: c}
            exp_annotations: {summary: The last verify did not find wrong equal to c.}
          - exp_labels: {severity: warning, subscriber: unknown, collection: c}
            exp_annotations: {summary: The last verify did not find unknown equal to c.}
      - {alertname: SdgateVerifyFailed, eval_time: 22m}

  - name: a trickle that falls behind, and not a backfill, a steady lag or a stall
    interval: 1m
    input_series:
      - {series: 'sdgate_delivery_backlog_age_seconds{subscriber="trickle", collection="c"}', values: 0+50x60}
      - {series: 'sdgate_delivery_backlog_changes{subscriber="trickle", collection="c"}', values: 0+100x60}
      - {series: 'sdgate_delivery_changes_total{subscriber="trickle", collection="c"}', values: 0+1x60}
      - {series: 'sdgate_delivery_backlog_age_seconds{subscriber="backfill", collection="c"}', values: 9000+60x60}
      - {series: 'sdgate_delivery_backlog_changes{subscriber="backfill", collection="c"}', values: 9000-10x60}
      - {series: 'sdgate_delivery_changes_total{subscriber="backfill", collection="c"}', values: 0+10x60}
      - {series: 'sdgate_delivery_backlog_age_seconds{subscriber="steady", collection="c"}', values: 1000x60}
      - {series: 'sdgate_delivery_backlog_changes{subscriber="steady", collection="c"}', values: 500x60}
      - {series: 'sdgate_delivery_changes_total{subscriber="steady", collection="c"}', values: 0+10x60}
      - {series: 'sdgate_delivery_backlog_age_seconds{subscriber="stalled", collection="c"}', values: 0+60x60}
      - {series: 'sdgate_delivery_backlog_changes{subscriber="stalled", collection="c"}', values: 0+100x60}
      - {series: 'sdgate_delivery_changes_total{subscriber="stalled", collection="c"}', values: 7x60}
    alert_rule_test:
      - {alertname: SdgateSubscriberFallingBehind, eval_time: 40m}
      - alertname: SdgateSubscriberFallingBehind
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, subscriber: trickle, collection: c}
            exp_annotations: {summary: trickle takes the changes to c more slowly than they come.}
