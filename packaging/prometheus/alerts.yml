# List this under rule_files in prometheus.yml. The times suit a check every
# 5 to 10 minutes. Only InfiniBandHostCritical is a reason to drain a node.
groups:
  - name: ibdoctor
    rules:
      - alert: InfiniBandHostCritical
        expr: ibdoctor_findings{affects="host", severity="critical"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.instance }} {{ $labels.subject }}"
          description: "Jobs on this host will fail. Run: ibdoctor explain {{ $labels.id }}"

      - alert: InfiniBandHostWarning
        expr: ibdoctor_findings{affects="host", severity="warning"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.instance }} {{ $labels.subject }}"
          description: "Someone should look soon. Run: ibdoctor explain {{ $labels.id }}"

      # Every host reports the same dead SM, so they share one alert, with the
      # finding's severity. The delay hides a handover that only one check saw.
      - alert: InfiniBandSubnetFault
        expr: |
          count by (job, id, severity) (
            count by (job, id, severity, instance) (ibdoctor_findings{affects="subnet", severity!="note"})
          )
        for: 10m
        annotations:
          summary: "{{ $labels.id }}, seen by {{ $value }} of the hosts"
          description: "The fault is in the subnet, so do not drain these hosts. Run: ibdoctor explain {{ $labels.id }}"

      - alert: IbdoctorNoVerdict
        expr: ibdoctor_status{status="unknown"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "InfiniBand cannot be checked on {{ $labels.instance }}"
          description: "Run ibdoctor check there to see why."

      - alert: IbdoctorStale
        expr: time() - ibdoctor_last_run_timestamp_seconds > 30 * 60
        labels:
          severity: warning
        annotations:
          summary: "The last InfiniBand check on {{ $labels.instance }} is over 30 minutes old"
          description: "Its result is out of date. Look at the timer or the cron job."

      - alert: IbdoctorMissing
        expr: |
          max_over_time(ibdoctor_last_run_timestamp_seconds[1d])
            unless ibdoctor_last_run_timestamp_seconds
            and on (job, instance) up == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The InfiniBand metrics of {{ $labels.instance }} are missing"
          description: "The file was removed or is unreadable. ibdoctor removes it when the disk is full."

  # These are for check --fabric, which runs on one management node.
  - name: ibdoctor-fabric
    rules:
      - alert: InfiniBandFabricCritical
        expr: ibdoctor_fabric_findings{severity="critical"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.subject }}"
          description: "Run sudo ibdoctor fabric on {{ $labels.instance }} for the evidence and the fix."

      # The delay hides a host's reboot.
      - alert: InfiniBandFabricWarning
        expr: ibdoctor_fabric_findings{severity="warning"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.subject }}"
          description: "Run sudo ibdoctor fabric on {{ $labels.instance }} for the evidence and the fix."

      - alert: IbdoctorFabricNoVerdict
        expr: ibdoctor_fabric_status{status="unknown"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The fabric cannot be checked from {{ $labels.instance }}"
          description: "Run sudo ibdoctor fabric there to see why."

      - alert: IbdoctorFabricNoHistory
        expr: ibdoctor_fabric_not_checked{id="history"} == 1
        labels:
          severity: warning
        annotations:
          summary: "The fabric's history on {{ $labels.instance }} cannot be used"
          description: "Lost cables and rising errors can be missed. Run sudo ibdoctor check --fabric there to see why."

      - alert: IbdoctorFabricStale
        expr: time() - ibdoctor_fabric_last_run_timestamp_seconds > 30 * 60
        labels:
          severity: warning
        annotations:
          summary: "The last check of the fabric on {{ $labels.instance }} is over 30 minutes old"
          description: "Its result is out of date. Look at the timer or the cron job."

      - alert: IbdoctorFabricMissing
        expr: |
          max_over_time(ibdoctor_fabric_last_run_timestamp_seconds[1d])
            unless ibdoctor_fabric_last_run_timestamp_seconds
            and on (job, instance) up == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The fabric's metrics on {{ $labels.instance }} are missing"
          description: "The file was removed or is unreadable. ibdoctor removes it when the disk is full."

      # For dashboards: the counters that rose in the last hour, with the names of both ends.
      - record: port:ibdoctor_fabric_port_errors:increase1h
        expr: |
          (increase(ibdoctor_fabric_port_errors_total[1h]) > 0)
            * on (job, instance, guid, port) group_left (node, peer_node, peer_port) ibdoctor_fabric_port_info
