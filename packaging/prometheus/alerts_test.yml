# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy host with a note raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="node", instance="a"}', values: 1x60}
      - {series: 'ibdoctor_status{job="node", instance="a", status="ok"}', values: 1x60}
      - {series: 'ibdoctor_status{job="node", instance="a", status="unknown"}', values: 0x60}
      - {series: 'ibdoctor_last_run_timestamp_seconds{job="node", instance="a"}', values: 0+60x60}
      - {series: 'ibdoctor_findings{job="node", instance="a", affects="host", id="port-unused", severity="note", subject="mlx5_1:1"}', values: 1x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 1h, exp_samples: []}

  - name: a host's own faults
    interval: 1m
    input_series:
      - {series: 'ibdoctor_findings{job="node", instance="a", affects="host", id="link-down", severity="critical", subject="mlx5_0:1"}', values: 1x20 stale}
      - {series: 'ibdoctor_findings{job="node", instance="b", affects="host", id="pcie-degraded", severity="warning", subject="mlx5_0"}', values: 1x20}
    alert_rule_test:
      - alertname: InfiniBandHostCritical
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: node, instance: a, affects: host, id: link-down, severity: critical, subject: "mlx5_0:1"}
            exp_annotations:
              summary: link-down on a mlx5_0:1
              description: "Jobs on this host will fail. Run: ibdoctor explain link-down"
      - {alertname: InfiniBandHostCritical, eval_time: 21m, exp_alerts: []}
      - {alertname: InfiniBandHostWarning, eval_time: 14m, exp_alerts: []}
      - alertname: InfiniBandHostWarning
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: node, instance: b, affects: host, id: pcie-degraded, severity: warning, subject: mlx5_0}
            exp_annotations:
              summary: pcie-degraded on b mlx5_0
              description: "Someone should look soon. Run: ibdoctor explain pcie-degraded"

  - name: a dead subnet manager is one alert, and no host's
    interval: 1m
    input_series:
      - {series: 'ibdoctor_findings{job="node", instance="a", affects="subnet", id="sm-dead", severity="critical", subject="mlx5_0:1"}', values: 1x20}
      - {series: 'ibdoctor_findings{job="node", instance="a", affects="subnet", id="sm-dead", severity="critical", subject="mlx5_1:1"}', values: 1x20}
      - {series: 'ibdoctor_findings{job="node", instance="b", affects="subnet", id="sm-dead", severity="critical", subject="mlx5_0:1"}', values: 1x20}
    alert_rule_test:
      - {alertname: InfiniBandHostCritical, eval_time: 20m, exp_alerts: []}
      - {alertname: InfiniBandSubnetFault, eval_time: 9m, exp_alerts: []}
      - alertname: InfiniBandSubnetFault
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: node, id: sm-dead, severity: critical}
            exp_annotations:
              summary: sm-dead, seen by 2 of the hosts
              description: "The fault is in the subnet, so do not drain these hosts. Run: ibdoctor explain sm-dead"

  - name: a check that fails, one that has stopped, a file that has gone, and a host that is off
    interval: 1m
    input_series:
      - {series: 'ibdoctor_status{job="node", instance="fails", status="unknown"}', values: 1x60}
      - {series: 'ibdoctor_last_run_timestamp_seconds{job="node", instance="stopped"}', values: 0x60}
      - {series: 'up{job="node", instance="stopped"}', values: 1x60}
      - {series: 'ibdoctor_last_run_timestamp_seconds{job="node", instance="full"}', values: 0x5 stale}
      - {series: 'up{job="node", instance="full"}', values: 1x60}
      - {series: 'ibdoctor_last_run_timestamp_seconds{job="node", instance="off"}', values: 0x5 stale}
      - {series: 'up{job="node", instance="off"}', values: 1x5 0x55}
    alert_rule_test:
      - alertname: IbdoctorNoVerdict
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: node, instance: fails, status: unknown, severity: warning}
            exp_annotations:
              summary: InfiniBand cannot be checked on fails
              description: Run ibdoctor check there to see why.
      - {alertname: IbdoctorStale, eval_time: 30m, exp_alerts: []}
      - alertname: IbdoctorStale
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: node, instance: stopped, severity: warning}
            exp_annotations:
              summary: The last InfiniBand check on stopped is over 30 minutes old
              description: Its result is out of date. Look at the timer or the cron job.
      - alertname: IbdoctorMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: node, instance: full, severity: warning}
            exp_annotations:
              summary: The InfiniBand metrics of full are missing
              description: The file was removed or is unreadable. ibdoctor removes it when the disk is full.

  - name: faults of the fabric
    interval: 5m
    input_series:
      - series: ibdoctor_fabric_findings{instance="mgmt", job="node", id="node-missing", severity="warning", affects="subnet", subject="spine1"}
        values: 1x12
      - series: ibdoctor_fabric_findings{instance="mgmt", job="node", id="node-missing", severity="warning", affects="subnet", subject="gpu07"}
        values: 1 1 stale
      - series: ibdoctor_fabric_findings{instance="mgmt", job="node", id="sm-no-standby", severity="note", affects="subnet", subject="mlx5_0:1"}
        values: 1x12
      - series: ibdoctor_fabric_findings{instance="mgmt", job="node", id="sm-dead", severity="critical", affects="subnet", subject="mlx5_0:1"}
        values: 1 1 stale
    alert_rule_test:
      - eval_time: 5m
        alertname: InfiniBandFabricWarning
      - eval_time: 20m
        alertname: InfiniBandFabricWarning
        exp_alerts:
          - exp_labels: {instance: mgmt, job: node, id: node-missing, severity: warning, affects: subnet, subject: spine1}
            exp_annotations:
              summary: node-missing on spine1
              description: Run sudo ibdoctor fabric on mgmt for the evidence and the fix.
      - eval_time: 5m
        alertname: InfiniBandFabricCritical
        exp_alerts:
          - exp_labels: {instance: mgmt, job: node, id: sm-dead, severity: critical, affects: subnet, subject: "mlx5_0:1"}
            exp_annotations:
              summary: sm-dead on mlx5_0:1
              description: Run sudo ibdoctor fabric on mgmt for the evidence and the fix.
      - eval_time: 20m
        alertname: InfiniBandFabricCritical

  - name: a check of the fabric that fails, stops or loses its file
    interval: 5m
    input_series:
      - series: ibdoctor_fabric_status{instance="failing", job="node", status="unknown"}
        values: 1x12
      - series: ibdoctor_fabric_last_run_timestamp_seconds{instance="failing", job="node"}
        values: 0+300x12
      - series: ibdoctor_fabric_last_run_timestamp_seconds{instance="stopped", job="node"}
        values: 0x12
      - series: ibdoctor_fabric_last_run_timestamp_seconds{instance="full", job="node"}
        values: 0 300 stale
      - series: up{instance="full", job="node"}
        values: 1x12
      - series: ibdoctor_fabric_not_checked{instance="damaged", job="node", id="history"}
        values: 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: IbdoctorFabricNoHistory
        exp_alerts:
          - exp_labels: {instance: damaged, job: node, id: history, severity: warning}
            exp_annotations:
              summary: The fabric's history on damaged cannot be used
              description: Lost cables and rising errors can be missed. Run sudo ibdoctor check --fabric there to see why.
      - eval_time: 40m
        alertname: IbdoctorFabricNoVerdict
        exp_alerts:
          - exp_labels: {instance: failing, job: node, status: unknown, severity: warning}
            exp_annotations:
              summary: The fabric cannot be checked from failing
              description: Run sudo ibdoctor fabric there to see why.
      - eval_time: 40m
        alertname: IbdoctorFabricStale
        exp_alerts:
          - exp_labels: {instance: stopped, job: node, severity: warning}
            exp_annotations:
              summary: The last check of the fabric on stopped is over 30 minutes old
              description: Its result is out of date. Look at the timer or the cron job.
      - eval_time: 40m
        alertname: IbdoctorFabricMissing
        exp_alerts:
          - exp_labels: {instance: full, job: node, severity: warning}
            exp_annotations:
              summary: The fabric's metrics on full are missing
              description: The file was removed or is unreadable. ibdoctor removes it when the disk is full.

  - name: rising counters get their names
    interval: 5m
    input_series:
      - series: ibdoctor_fabric_port_errors_total{instance="mgmt", job="node", counter="symbol_error", guid="0x1", port="6"}
        values: 0+10x24
      - series: ibdoctor_fabric_port_errors_total{instance="mgmt", job="node", counter="link_downed", guid="0x1", port="6"}
        values: 3x24
      - series: ibdoctor_fabric_port_info{instance="mgmt", job="node", guid="0x1", port="6", node="leaf2", peer_guid="0x2", peer_node="spine2", peer_port="2"}
        values: 1x24
    promql_expr_test:
      - expr: round(port:ibdoctor_fabric_port_errors:increase1h)
        eval_time: 2h
        exp_samples:
          - labels: '{instance="mgmt", job="node", counter="symbol_error", guid="0x1", port="6", node="leaf2", peer_node="spine2", peer_port="2"}'
            value: 120
