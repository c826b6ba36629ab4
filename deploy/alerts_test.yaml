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
