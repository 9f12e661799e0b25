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
