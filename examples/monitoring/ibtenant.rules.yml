# Prometheus alert rules for ibtenant. With several fabrics, give each subnet manager's scrape
# target a `fabric` label. The tests are in ibtenant.rules.test.yml.
groups:
  - name: ibtenant
    rules:
      # A dead OpenSM leaves its metrics file behind, so only a fresh file counts.
      - record: ibtenant:master:fresh
        expr: ibtenant_master * (time() - ibtenant_updated_timestamp_seconds < bool 90)

      - alert: IbtenantMetricsMissing
        expr: absent(ibtenant_updated_timestamp_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No subnet manager exports ibtenant's metrics.
          fix: Check the node exporter, and that osmtenant.metrics is in its textfile folder.

      - alert: IbtenantManagerSilent
        expr: time() - ibtenant_updated_timestamp_seconds >= 90
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The plugin on {{ $labels.instance }} has stopped writing its metrics.
          fix: Run `ibtenant status` and `systemctl status opensm` there.

      - alert: IbtenantNoMaster
        expr: sum by (fabric) (ibtenant:master:fresh) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No subnet manager with the plugin is master, so nothing watches the fabric.
          fix: Run `ibtenant status` on each subnet manager's host.

      - alert: IbtenantSeveralMasters
        expr: sum by (fabric) (ibtenant:master:fresh) > 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} subnet managers are master at once."
          fix: Check that they have the same sm_key, and that the fabric has not been split.

      - alert: IbtenantFabricFault
        expr: >-
          ibtenant_alarms{severity="alarm",
          kind=~"switch_missing|port_down|link_down|link_degraded|link_errors"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The fabric has a fault that slows or stops jobs: {{ $labels.kind }}."
          fix: "`ibtenant status` on {{ $labels.instance }} names the place and the tenants."

      - alert: IbtenantCountersUnread
        expr: ibtenant_alarms{kind="counters_unread"} > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Some error counters cannot be read, so a bad cable could go unseen.
          fix: Run `ibtenant status` on {{ $labels.instance }}.

      - alert: IbtenantPortsQuarantined
        expr: ibtenant_alarms{severity="alarm", kind="quarantine"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Some ports are unknown or wrongly cabled, and get no tenant's keys.
          fix: Run `ibtenant show quarantine` on {{ $labels.instance }}.

      - alert: IbtenantPortsHeld
        expr: ibtenant_held_ports > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} ports are held, and get no new key until an operator acts."
          fix: Run `ibtenant status` on {{ $labels.instance }}, and check `ibtenant plan` before `apply`.

      - alert: IbtenantStoreUnusable
        expr: ibtenant_store_usable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The plugin on {{ $labels.instance }} cannot use the shared store, so no new key is granted from there.
          fix: "`ibtenant status` there gives the cause. Check etcd, and the certificates."

      # Every manager raises these about the others, and one alert is enough.
      - alert: IbtenantStandbyNotReady
        expr: max by (fabric, kind) (ibtenant_alarms{kind=~"manager_gone|manager_behind"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A subnet manager could not take over: {{ $labels.kind }}."
          fix: "`ibtenant status` on the master names it. Run `ibtenant waive` if it is retired."

      # Every other kind, so that one which a later release adds is not missed. Routing alarms
      # are left out while a switch or a link between switches is down, as that is their cause.
      - alert: IbtenantAlarm
        expr: >-
          ibtenant_alarms{severity="alarm",
          kind!~"switch_missing|port_down|link_down|link_degraded|link_errors|quarantine|frozen|rollback_incomplete",
          kind!~"store_unavailable|store_restored|manager_gone|manager_behind"} > 0
          unless (ibtenant_alarms{kind=~"reservation|routing_fallback"}
          and on (instance) ibtenant_alarms{kind=~"switch_missing|link_down"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The plugin has raised the alarm {{ $labels.kind }}.
          fix: "`ibtenant status` on {{ $labels.instance }} gives the cause and the fix."

      - alert: IbtenantDrift
        expr: increase(ibtenant_drift_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Someone else has changed a PKey table.
          fix: Run `ibtenant audit show --type drift` on {{ $labels.instance }}.

      - alert: IbtenantViolations
        expr: >-
          increase(ibtenant_violations_total[15m]) > 0
          or (ibtenant_violations_total > 0 unless ibtenant_violations_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "A host has sent packets that it may not: {{ $labels.kind }}."
          fix: Run `ibtenant audit show --type violation` on {{ $labels.instance }}.

      - alert: IbtenantNotReadBack
        expr: time() - ibtenant_last_verified_timestamp_seconds > 900 and ibtenant:master:fresh == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Not every PKey table has been read back lately, so drift could go unseen.
          fix: Run `ibtenant verify` on {{ $labels.instance }}, and check osmtenant.verify_interval.

      - alert: IbtenantRollbackDue
        expr: ibtenant_confirm_deadline_timestamp_seconds - time() < 120 and ibtenant_confirm_pending == 1
        labels: {severity: warning}
        annotations:
          summary: A change on trial is about to be rolled back.
          fix: Run `ibtenant confirm` or `ibtenant rollback` on {{ $labels.instance }}.

      # A folder is stale after a change from another host, and `apply` refuses it.
      - alert: IbtenantFilesUnapplied
        expr: ibtenant_unapplied == 1 unless ibtenant_stale_folder == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The policy files on {{ $labels.instance }} are not those in force.
          fix: Run `ibtenant plan`, and then apply the files or undo the edit.

      - alert: IbtenantPortsAbsent
        expr: ibtenant_tenant_ports{state="absent"} > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} ports of {{ $labels.tenant }} have been off the fabric for a day."
          fix: Run `ibtenant show tenant {{ $labels.tenant }}`. Mark broken hosts with `ibtenant isolate --repair`.
