# Every replica gives the same gauges, so these take their max. Counters are summed.
groups:
  - name: heddle
    rules:
      - alert: HeddleDown
        # A scrape's token is checked in the database too, so its outage may leave no sample at all.
        expr: absent(heddle_database_up == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica can be scraped and read its database
          description: Running peers go on, and nothing new starts. Run `heddle doctor`.

      - alert: HeddleReplicaDown
        expr: (up{job="heddle"} == 0 or heddle_database_up == 0) and on () heddle_database_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.instance }} is down or has lost its database
          description: The others carry on. Read its log.

      - alert: HeddleDatabaseRefusesWrites
        expr: min(heddle_database_writable and heddle_database_up == 1) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The database can be read, but is read-only or its disk is full
          description: Running peers go on, and nothing new starts. Run `heddle doctor`.

      - alert: HeddlePassesFail
        expr: sum(rate(heddle_pass_failures_total[5m])) > 0.1 * sum(rate(heddle_pass_seconds_count[5m]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Scheduling passes keep failing
          description: The replicas log the cause.

      - alert: HeddlePassesSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(heddle_pass_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of scheduling passes take more than a second
          description: Look at PostgreSQL's load and disk. More replicas will not help.

      - alert: HeddleAgentOffline
        expr: max by (agent) (heddle_agent_online) == 0 and max by (agent) (heddle_agent_enabled) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Agent {{ $labels.agent }} is offline
          description: Start agentd there, or disable or forget the agent.

      - alert: HeddleWorkWaitsForAnAgent
        expr: max(heddle_beads_dispatchable) > 0 unless on () (heddle_agent_online == 1 and heddle_agent_enabled == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Beads are ready, and no agent is online and enabled
          description: Run `heddle agents`.

      - alert: HeddleFleetFull
        expr: |
          max(heddle_beads_dispatchable) > 0
          and max(heddle_agent_capacity - heddle_agent_occupied and heddle_agent_online == 1 and heddle_agent_enabled == 1) <= 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Beads have waited an hour for a free slot
          description: Raise a capacity, or add a host.

      - alert: HeddleRuntimeUnfit
        expr: heddle_agentd_runtime_fit == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent at {{ $labels.instance }} cannot use {{ $labels.runtime }}
          description: It gets no such peers. `heddle agents show` gives the cause.

      - alert: HeddleRemovalsStuck
        expr: heddle_agentd_cleanup_queue > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The agent at {{ $labels.instance }} has had peers to remove for half an hour
          description: Each keeps its slot until it is removed. agentd logs the cause.
