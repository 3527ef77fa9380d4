# The keys that came with approvals and change freezes. Each later release must read them.
apiVersion: gcguard.dev/v1
kind: Policy
guardrails:
  - name: databases
    kinds: [Cluster.postgresql.cnpg.io]
    twoPeople: true
  - name: freeze
    namespaces: [prod-*]
    timeZone: Europe/Berlin
    during:
      - {from: 2026-12-20, to: 2027-01-03}
      - {from: Fri 16:00, to: Mon 08:00}
      - {from: "22:00", to: "06:00", days: [Tue, Wed]}
