# The chart fills in the two upper-case words: the labels of gcguard's own series, and a number of days.
groups:
  - name: gcguard
    rules:
      - alert: GcguardDown
        expr: absent(up{TARGET} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No gcguard replica is up.
          description: Ordinary deletes pass unchecked, and in enforce mode critical ones are refused. Look at the pods.

      # The API server makes these two series at the first failure, which increase() alone would miss.
      - alert: GcguardFailingOpen
        expr: >-
          sum by (name) (
            increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]gcguard[.]dev"}[10m]) > 0
            or (apiserver_admission_webhook_fail_open_count{name=~".+[.]gcguard[.]dev"}
              unless last_over_time(apiserver_admission_webhook_fail_open_count[1h] offset 10m))
          )
        labels: {severity: warning}
        annotations:
          summary: Requests passed without gcguard's verdict.
          description: The API server could not call {{ $labels.name }}. Run `gcguard status`.

      - alert: GcguardFailingClosed
        expr: >-
          sum by (name) (
            increase(apiserver_admission_webhook_rejection_count{name=~".+[.]gcguard[.]dev", error_type="calling_webhook_error"}[10m]) > 0
            or (apiserver_admission_webhook_rejection_count{name=~".+[.]gcguard[.]dev", error_type="calling_webhook_error"}
              unless last_over_time(apiserver_admission_webhook_rejection_count[1h] offset 10m))
          )
        labels: {severity: critical}
        annotations:
          summary: Requests were refused because gcguard did not answer.
          description: The API server could not call {{ $labels.name }}. Run `gcguard status`.

      - alert: GcguardIndexStale
        expr: max by (pod, tool, kind) (gcguard_index_health{TARGET, state=~"stale|empty"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: gcguard cannot follow a tool's records.
          description: >-
            {{ $labels.pod }} cannot watch {{ $labels.kind }} ({{ $labels.tool }}), and may miss a new owner.
            Its log gives the cause.

      - alert: GcguardRecordUnreadable
        expr: max by (tool, kind) (gcguard_index_unreadable_records{TARGET}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: gcguard cannot decode a tool's record.
          description: The objects that a {{ $labels.kind }} of {{ $labels.tool }} lists are unguarded. The log names it.

      # The expiry is 0 until a starting replica has its certificate.
      - alert: GcguardCertificateExpiring
        expr: min(gcguard_certificate_expiry_timestamp_seconds{TARGET} > 0) - time() < CERTIFICATE_DAYS * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: gcguard's certificate has not been renewed.
          description: It expires in {{ $value | humanizeDuration }}, and every call will then fail.

      - alert: GcguardControllerBlocked
        expr: max by (requester, rule) (gcguard_controller_blocked_seconds{TARGET}) >= 900
        labels: {severity: warning}
        annotations:
          summary: A controller has been refused the same request for 15 minutes.
          description: Run `gcguard audit --verdict deny --rule {{ $labels.rule }} --requester {{ $labels.requester }} -f`.

      # These three tell of one request each, and suit a chat channel better than a pager.
      - alert: GcguardOverrideUsed
        expr: sum by (rule) (increase(gcguard_findings_total{TARGET, verdict="override", rule!="override", dry_run="false"}[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: An override has let a request past {{ $labels.rule }}.
          description: Run `gcguard audit --verdict override --since 1h -f` for who set it, who used it, and why.

      - alert: GcguardPersonDenied
        expr: sum by (rule) (increase(gcguard_person_denials_total{TARGET}[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: A person was refused by {{ $labels.rule }}.
          description: Run `gcguard audit --verdict deny --rule {{ $labels.rule }} --since 1h` for who, and what.

      - alert: GcguardDataLoss
        expr: sum(increase(gcguard_findings_total{TARGET, rule="data-loss", verdict=~"warn|audit", dry_run="false"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A delete that wipes a volume was not refused.
          description: Run `gcguard audit --rule data-loss --since 1h`. With undo on, `gcguard undo list` still has the volume.

      - alert: GcguardHeld
        expr: max by (rule) (gcguard_holds{TARGET, state="held"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: gcguard is holding back the deletes of many apps.
          description: Run `gcguard holds` to see what {{ $labels.rule }} holds. Mend the source, or release it.

      - alert: GcguardNotCounting
        expr: sum(increase(gcguard_hold_failures_total{TARGET}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Deletes passed without being counted.
          description: gcguard cannot write the ConfigMap gcguard-holds, or that is full. The log gives the cause.

      - alert: GcguardUndoFailing
        expr: sum(increase(gcguard_undo_failures_total{TARGET}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Deletes or changes to Secrets passed that cannot be undone in full.
          description: Run `gcguard audit --rule undo` for the objects and the cause.

      - alert: GcguardUndoEvicting
        expr: sum(increase(gcguard_undo_evictions_total{TARGET}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Saved objects were removed before their time, to make room.
          description: Run `gcguard audit --rule undo` for the IDs. Raise undo.maxMiB or undo.maxCount, or find who deletes so much.

      - alert: GcguardVolumesOverdue
        expr: max(gcguard_undo_volumes{TARGET, state="overdue"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Volumes that undo has kept cannot be wiped, and their disks are still paid for.
          description: Undo was switched off or lacks its rights, or a provisioner does not wipe them. Run `gcguard undo list`, and drop what is not needed.

      - alert: GcguardPolicyInvalid
        expr: max(gcguard_policy_load_failed{TARGET}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: gcguard's policy file is invalid.
          description: Running replicas keep the last good policy, and no new replica can start. The log gives the line.

      - alert: GcguardFindingsLost
        expr: >-
          sum(increase(gcguard_audit_lines_lost_total{TARGET}[15m])) > 0
          or sum(increase(gcguard_audit_dropped_total{TARGET, sink="record"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Findings are missing from stdout or from the AuditRecords.
          description: Nothing reads the pods' stdout, a storm overran the queue, or the CRD or its RBAC is missing.

      - alert: GcguardPaused
        expr: max(gcguard_paused{TARGET}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: gcguard has been paused for an hour.
          description: It denies nothing. `gcguard status` tells who paused it and why, and `gcguard resume` ends that.
