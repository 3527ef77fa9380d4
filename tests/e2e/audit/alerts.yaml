# For `promtool test rules`. Each check names all the alerts that fire at that time.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
  - name: down once the last replica has gone
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 0x30
      - series: 'up{job="gcguard", namespace="gcguard", pod="b"}'
        values: 1x9 stale
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - {expr: *firing, eval_time: 14m, exp_samples: [{labels: '{alertname="GcguardDown"}', value: 1}]}
  - name: failing open from the first failure, and again at a later one
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'apiserver_admission_webhook_fail_open_count{name="ordinary.gcguard.dev", type="validating"}'
        values: _x5 1x30 2x30
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="GcguardFailingOpen"}', value: 1}]}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 38m, exp_samples: [{labels: '{alertname="GcguardFailingOpen"}', value: 1}]}
      - {expr: *firing, eval_time: 60m, exp_samples: []}
  - name: failing closed, which a denial is not
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'apiserver_admission_webhook_rejection_count{name="critical.gcguard.dev", error_type="no_error"}'
        values: 0+5x30
      - series: 'apiserver_admission_webhook_rejection_count{name="critical.gcguard.dev", error_type="calling_webhook_error"}'
        values: _x10 1x30
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="GcguardFailingClosed"}', value: 1}]}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
  - name: an index that stays stale, but not a hiccup or a tool that is absent
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'gcguard_index_health{job="gcguard", namespace="gcguard", tool="helm", kind="Secret", state="stale"}'
        values: 1x4 0x4 1x20
      - series: 'gcguard_index_health{job="gcguard", namespace="gcguard", tool="flux", kind="Kustomization", state="absent"}'
        values: 1x30
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 21m, exp_samples: [{labels: '{alertname="GcguardIndexStale"}', value: 1}]}
  - name: a record that stays unreadable
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'gcguard_index_unreadable_records{job="gcguard", namespace="gcguard", tool="helm", kind="Secret"}'
        values: 0x9 1x40
    promql_expr_test:
      - {expr: *firing, eval_time: 35m, exp_samples: []}
      - {expr: *firing, eval_time: 41m, exp_samples: [{labels: '{alertname="GcguardRecordUnreadable"}', value: 1}]}
  - name: a certificate with under seven days left, but not a replica that has none yet
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'gcguard_certificate_expiry_timestamp_seconds{job="gcguard", namespace="gcguard", pod="a"}'
        values: 606600x60
      - series: 'gcguard_certificate_expiry_timestamp_seconds{job="gcguard", namespace="gcguard", pod="b"}'
        values: 0x60
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 47m, exp_samples: [{labels: '{alertname="GcguardCertificateExpiring"}', value: 1}]}
  - name: a controller that is blocked for 15 minutes
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'gcguard_controller_blocked_seconds{job="gcguard", namespace="gcguard", requester="system:serviceaccount:ci:pruner", rule="protected"}'
        values: 0+60x20 stale
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="GcguardControllerBlocked"}', value: 1}]}
      - {expr: *firing, eval_time: 22m, exp_samples: []}
  - name: a bad policy until it is mended
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'gcguard_policy_load_failed{job="gcguard", namespace="gcguard"}'
        values: 0x4 1x9 0x9
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="GcguardPolicyInvalid"}', value: 1}]}
      - {expr: *firing, eval_time: 16m, exp_samples: []}
  - name: lost lines and dropped records, but not dropped Events
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'gcguard_audit_dropped_total{job="gcguard", namespace="gcguard", sink="event"}'
        values: 0+9x60
      - series: 'gcguard_audit_lines_lost_total{job="gcguard", namespace="gcguard"}'
        values: 0x9 3x50
      - series: 'gcguard_audit_dropped_total{job="gcguard", namespace="gcguard", sink="record"}'
        values: 0x39 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="GcguardFindingsLost"}', value: 1}]}
      - {expr: *firing, eval_time: 35m, exp_samples: []}
      - {expr: *firing, eval_time: 41m, exp_samples: [{labels: '{alertname="GcguardFindingsLost"}', value: 1}]}
  - name: a long pause
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x130
      - series: 'gcguard_paused{job="gcguard", namespace="gcguard"}'
        values: 1x29 0x9 1x80
    promql_expr_test:
      - {expr: *firing, eval_time: 70m, exp_samples: []}
      - {expr: *firing, eval_time: 101m, exp_samples: [{labels: '{alertname="GcguardPaused"}', value: 1}]}
  - name: a hold that lasts, but not a small plan, and deletes that were not counted
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x60
      - series: 'gcguard_holds{job="gcguard", namespace="gcguard", rule="mass-teardown", state="counting"}'
        values: 1x60
      - series: 'gcguard_holds{job="gcguard", namespace="gcguard", rule="mass-teardown", state="held"}'
        values: 0x9 1x9 0x40
      - series: 'gcguard_hold_failures_total{job="gcguard", namespace="gcguard"}'
        values: 0x29 2x30
    promql_expr_test:
      - {expr: *firing, eval_time: 11m, exp_samples: []}
      - {expr: *firing, eval_time: 13m, exp_samples: [{labels: '{alertname="GcguardHeld"}', value: 1}]}
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 31m, exp_samples: [{labels: '{alertname="GcguardNotCounting"}', value: 1}]}
  - name: a delete that was not saved, an eviction, and a volume that outlasts its time
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x70
      - series: 'gcguard_undo_volumes{job="gcguard", namespace="gcguard", state="kept"}'
        values: 3x70
      - series: 'gcguard_undo_volumes{job="gcguard", namespace="gcguard", state="overdue"}'
        values: 0x39 1x30
      - series: 'gcguard_undo_failures_total{job="gcguard", namespace="gcguard"}'
        values: 0x9 1x60
      - series: 'gcguard_undo_evictions_total{job="gcguard", namespace="gcguard"}'
        values: 0x29 1x40
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="GcguardUndoFailing"}', value: 1}]}
      - {expr: *firing, eval_time: 31m, exp_samples: [{labels: '{alertname="GcguardUndoEvicting"}', value: 1}]}
      - {expr: *firing, eval_time: 50m, exp_samples: []}
      - {expr: *firing, eval_time: 56m, exp_samples: [{labels: '{alertname="GcguardVolumesOverdue"}', value: 1}]}
  - name: an override that lifted something, a person's denial, and data loss that was not refused
    interval: 1m
    input_series:
      - series: 'up{job="gcguard", namespace="gcguard", pod="a"}'
        values: 1x70
      - series: 'gcguard_findings_total{job="gcguard", namespace="gcguard", rule="override", verdict="override", dry_run="false"}'
        values: 0+1x70
      - series: 'gcguard_findings_total{job="gcguard", namespace="gcguard", rule="data-loss", verdict="deny", dry_run="false"}'
        values: 0+1x70
      - series: 'gcguard_findings_total{job="gcguard", namespace="gcguard", rule="protected", verdict="override", dry_run="false"}'
        values: 0x9 1x60
      - series: 'gcguard_person_denials_total{job="gcguard", namespace="gcguard", rule="protected"}'
        values: 0x29 1x40
      - series: 'gcguard_findings_total{job="gcguard", namespace="gcguard", rule="data-loss", verdict="warn", dry_run="false"}'
        values: 0x49 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="GcguardOverrideUsed"}', value: 1}]}
      - {expr: *firing, eval_time: 31m, exp_samples: [{labels: '{alertname="GcguardPersonDenied"}', value: 1}]}
      - {expr: *firing, eval_time: 51m, exp_samples: [{labels: '{alertname="GcguardDataLoss"}', value: 1}]}
      - {expr: *firing, eval_time: 65m, exp_samples: []}
