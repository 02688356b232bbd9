# promtool test rules ibtenant.rules.test.yml
# Each test compares all alerts that fire, so it also shows that one cause gives one alert.
rule_files: [ibtenant.rules.yml]
evaluation_interval: 1m
tests:
  - name: a master and its standby, with warnings, a short trial and a host that reboots
    interval: 1m
    input_series:
      - &sm1 {series: 'ibtenant_updated_timestamp_seconds{instance="sm1"}', values: 0+60x1500}
      - &master {series: 'ibtenant_master{instance="sm1"}', values: 1x1500}
      - {series: 'ibtenant_last_verified_timestamp_seconds{instance="sm1"}', values: 0+60x90}
      - &sm2 {series: 'ibtenant_updated_timestamp_seconds{instance="sm2"}', values: 0+60x90}
      - {series: 'ibtenant_master{instance="sm2"}', values: 0x90}
      - {series: 'ibtenant_last_verified_timestamp_seconds{instance="sm2"}', values: 0x90}
      - {series: 'ibtenant_alarms{instance="sm1",kind="in_doubt",severity="warning"}', values: 1x90}
      - {series: 'ibtenant_confirm_pending{instance="sm1"}', values: 0 1 1 0x90}
      - {series: 'ibtenant_confirm_deadline_timestamp_seconds{instance="sm1"}', values: 0 360 360 0x90}
      - {series: 'ibtenant_unapplied{instance="sm1"}', values: 1x20 0x70}
      - {series: 'ibtenant_drift_total{instance="sm1"}', values: 3x90}
      - {series: 'ibtenant_tenant_ports{instance="sm1",tenant="acme",state="absent"}', values: 8x10 0x80}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 90m, exp_samples: []}

  - name: no metrics at all
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="IbtenantMetricsMissing"}', value: 1}]

  - name: the master dies and leaves its file, and the standby takes over with ports held
    interval: 1m
    input_series:
      - {series: 'ibtenant_updated_timestamp_seconds{instance="sm1"}', values: 0x20}
      - *master
      - *sm2
      - {series: 'ibtenant_master{instance="sm2"}', values: 0 1x20}
      - {series: 'ibtenant_held_ports{instance="sm2"}', values: 0 8x20}
      - {series: 'ibtenant_alarms{instance="sm2",kind="frozen",severity="alarm"}', values: _ 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="IbtenantManagerSilent"}', value: 1}
          - {labels: '{alertname="IbtenantPortsHeld"}', value: 1}

  - name: one fabric has no master, and another has two
    interval: 1m
    input_series:
      - {series: 'ibtenant_updated_timestamp_seconds{fabric="a",instance="a1"}', values: 0+60x20}
      - {series: 'ibtenant_updated_timestamp_seconds{fabric="b",instance="b1"}', values: 0+60x20}
      - {series: 'ibtenant_updated_timestamp_seconds{fabric="b",instance="b2"}', values: 0+60x20}
      - {series: 'ibtenant_master{fabric="a",instance="a1"}', values: 0x20}
      - {series: 'ibtenant_master{fabric="b",instance="b1"}', values: 1x20}
      - {series: 'ibtenant_master{fabric="b",instance="b2"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, fabric) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="IbtenantNoMaster",fabric="a"}', value: 1}
          - {labels: '{alertname="IbtenantSeveralMasters",fabric="b"}', value: 1}

  - name: each kind of alarm goes to one rule
    interval: 1m
    input_series:
      - *sm1
      - *master
      - {series: 'ibtenant_alarms{instance="sm1",kind="switch_missing",severity="alarm"}', values: 1x20}
      - {series: 'ibtenant_alarms{instance="sm1",kind="quarantine",severity="alarm"}', values: 2x20}
      - {series: 'ibtenant_alarms{instance="sm1",kind="unconfirmed",severity="alarm"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="IbtenantFabricFault",kind="switch_missing"}', value: 1}
          - {labels: '{alertname="IbtenantPortsQuarantined",kind="quarantine"}', value: 1}
          - {labels: '{alertname="IbtenantAlarm",kind="unconfirmed"}', value: 1}
    alert_rule_test:
      - alertname: IbtenantFabricFault
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: sm1, kind: switch_missing, severity: warning}
            exp_annotations:
              summary: "The fabric has a fault that slows or stops jobs: switch_missing."
              fix: "`ibtenant status` on sm1 names the place and the tenants."

  - name: each fault of a link is one alert, and the routing that it upsets is none
    interval: 1m
    input_series:
      - *sm1
      - *master
      - {series: 'ibtenant_alarms{instance="sm1",kind="port_down",severity="alarm"}', values: 1x10 stale}
      - {series: 'ibtenant_alarms{instance="sm1",kind="link_down",severity="alarm"}', values: 1x10 stale}
      - {series: 'ibtenant_alarms{instance="sm1",kind="link_degraded",severity="alarm"}', values: 1x10 stale}
      - {series: 'ibtenant_alarms{instance="sm1",kind="link_errors",severity="alarm"}', values: 1x10 stale}
      - {series: 'ibtenant_alarms{instance="sm1",kind="routing_fallback",severity="alarm"}', values: 1x40}
      - {series: 'ibtenant_alarms{instance="sm1",kind="counters_unread",severity="warning"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="IbtenantFabricFault",kind="port_down"}', value: 1}
          - {labels: '{alertname="IbtenantFabricFault",kind="link_down"}', value: 1}
          - {labels: '{alertname="IbtenantFabricFault",kind="link_degraded"}', value: 1}
          - {labels: '{alertname="IbtenantFabricFault",kind="link_errors"}', value: 1}
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="IbtenantAlarm",kind="routing_fallback"}', value: 1}
          - {labels: '{alertname="IbtenantCountersUnread",kind="counters_unread"}', value: 1}

  - name: drift and a first violation fire at once, and end by themselves
    interval: 1m
    input_series:
      - *sm1
      - *master
      - {series: 'ibtenant_drift_total{instance="sm1"}', values: 0x19 1x40}
      - {series: 'ibtenant_violations_total{instance="sm1",kind="bad_pkey"}', values: _x20 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="IbtenantDrift"}', value: 1}
          - {labels: '{alertname="IbtenantViolations"}', value: 1}
      - {expr: *firing, eval_time: 50m, exp_samples: []}

  - name: what nobody has finished
    interval: 1m
    input_series:
      - *sm1
      - *master
      - {series: 'ibtenant_confirm_pending{instance="sm1"}', values: 1x5 0x1490}
      - {series: 'ibtenant_confirm_deadline_timestamp_seconds{instance="sm1"}', values: 330x5 0x1490}
      - {series: 'ibtenant_unapplied{instance="sm1"}', values: 1x1500}
      - {series: 'ibtenant_last_verified_timestamp_seconds{instance="sm1"}', values: 0x1500}
      - {series: 'ibtenant_tenant_ports{instance="sm1",tenant="acme",state="absent"}', values: 8x1500}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: [{labels: '{alertname="IbtenantRollbackDue"}', value: 1}]
      - expr: *firing
        eval_time: 24h30m
        exp_samples:
          - {labels: '{alertname="IbtenantFilesUnapplied"}', value: 1}
          - {labels: '{alertname="IbtenantNotReadBack"}', value: 1}
          - {labels: '{alertname="IbtenantPortsAbsent"}', value: 1}

  - name: a standby is gone, as two managers say, and then the store is away
    interval: 1m
    input_series:
      - *sm1
      - *master
      - *sm2
      - {series: 'ibtenant_alarms{instance="sm1",kind="manager_gone",severity="alarm"}', values: 1x10 stale}
      - {series: 'ibtenant_alarms{instance="sm2",kind="manager_gone",severity="alarm"}', values: 1x10 stale}
      - {series: 'ibtenant_alarms{instance="sm1",kind="store_unavailable",severity="alarm"}', values: _x11 1x9 stale}
      - {series: 'ibtenant_store_usable{instance="sm1"}', values: 1x10 0x9 1x70}
      - {series: 'ibtenant_unapplied{instance="sm2"}', values: 1x90}
      - {series: 'ibtenant_stale_folder{instance="sm2"}', values: 1x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="IbtenantStandbyNotReady"}', value: 1}]
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="IbtenantStoreUnusable"}', value: 1}]
      - {expr: *firing, eval_time: 80m, exp_samples: []}
