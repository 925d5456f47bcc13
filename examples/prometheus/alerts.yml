# Every process of an outbox reports the same figures from the database, hence `max by (job, table)`.
groups:
  - name: outbox
    rules:
      - alert: OutboxStalled
        expr: max by (job, table) (outbox_oldest_pending_age_seconds) > 300
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "A message in {{ $labels.table }} has waited {{ $value | humanizeDuration }}. Run `outboxctl status`."
      - alert: OutboxRouteUnavailable
        expr: max by (job, table, route) (outbox_route_unavailable_seconds) > 120
        labels: { severity: page }
        annotations:
          summary: "The route {{ $labels.route }} has been unavailable for {{ $value | humanizeDuration }}."
      - alert: OutboxHasNoRelay
        expr: max by (job, table) (outbox_deliverer_up) == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "Nothing delivers {{ $labels.table }}."
      - alert: OutboxDatabaseUnreachable
        expr: max by (job, table) (outbox_database_up) == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "No process can read {{ $labels.table }}."
      - alert: OutboxNotScraped
        expr: absent(outbox_database_up)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: No outbox reports metrics, so none of the other alerts can fire.
      - alert: OutboxVanished
        # Its relay is its exporter, so OutboxHasNoRelay cannot fire for the last one.
        expr: max by (job, table) (max_over_time(outbox_database_up[1d])) unless max by (job, table) (outbox_database_up)
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "No process of {{ $labels.table }} reports any more."
      - alert: OutboxRelayFailing
        expr: outbox_relay_database_failing == 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "A database call of the relay on {{ $labels.instance }} keeps failing. Read its log, or run `outboxctl doctor`."
      - alert: OutboxKeysBlocked
        expr: max by (job, table) (outbox_blocked_keys) > 0
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} keys wait behind a refused message. Run `outboxctl list --blocked`."
      - alert: OutboxMessagesDied
        expr: max by (job, table) (delta(outbox_dead_messages[15m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Messages were given up or skipped. Run `outboxctl list --status dead`.
      - alert: OutboxLeftPaused
        expr: max by (job, table) (outbox_paused) == 1
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.table }} is still paused. Run `outboxctl resume`."
