# For promtool. Each case lists every alert that fires at its time.
rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy fleet with a backlog and a free slot, and a disabled agent that is away
    interval: 1m
    input_series:
      - {series: 'up{job="heddle", instance="a"}', values: 1x70}
      - {series: 'heddle_database_up{instance="a"}', values: 1x70}
      - {series: 'heddle_pass_failures_total{instance="a"}', values: 0x70}
      - {series: 'heddle_pass_seconds_count{instance="a"}', values: 0+20x70}
      - {series: 'heddle_pass_seconds_bucket{instance="a", le="0.512"}', values: 0+20x70}
      - {series: 'heddle_pass_seconds_bucket{instance="a", le="+Inf"}', values: 0+20x70}
      - {series: 'heddle_beads_dispatchable{project="p"}', values: 5x70}
      - {series: 'heddle_agent_online{agent="here"}', values: 1x70}
      - {series: 'heddle_agent_enabled{agent="here"}', values: 1x70}
      - {series: 'heddle_agent_capacity{agent="here"}', values: 4x70}
      - {series: 'heddle_agent_occupied{agent="here"}', values: 3x70}
      - {series: 'heddle_agent_online{agent="away"}', values: 0x70}
      - {series: 'heddle_agent_enabled{agent="away"}', values: 0x70}
      - {series: 'heddle_agentd_runtime_fit{runtime="docker"}', values: 1x70}
      - {series: heddle_agentd_cleanup_queue, values: 0x70}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 70m, exp_samples: []}

  - name: an outage is one alert, not one for each replica
    interval: 1m
    input_series:
      - {series: 'up{job="heddle", instance="a"}', values: 0x70}
      - {series: 'heddle_database_up{instance="b"}', values: 0x70}
      - {series: 'heddle_database_writable{instance="b"}', values: 0x70}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HeddleDown"}', value: 1}

  - name: a database that is read-only or full
    interval: 1m
    input_series:
      - {series: 'heddle_database_up{instance="a"}', values: 1x70}
      - {series: 'heddle_database_writable{instance="a"}', values: 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HeddleDatabaseRefusesWrites"}', value: 1}

  - name: the only agent is offline, and two replicas that say so make one alert
    interval: 1m
    input_series:
      - {series: 'heddle_database_up{instance="a"}', values: 1x70}
      - {series: 'heddle_beads_dispatchable{project="p"}', values: 5x70}
      - {series: 'heddle_agent_online{agent="x", instance="a"}', values: 0x70}
      - {series: 'heddle_agent_online{agent="x", instance="b"}', values: 0x70}
      - {series: 'heddle_agent_enabled{agent="x", instance="a"}', values: 1x70}
      - {series: 'heddle_agent_enabled{agent="x", instance="b"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HeddleAgentOffline"}', value: 1}
          - {labels: '{alertname="HeddleWorkWaitsForAnAgent"}', value: 1}

  - name: everything else goes wrong
    interval: 1m
    input_series:
      - {series: 'heddle_database_up{instance="a"}', values: 1x70}
      - {series: 'up{job="heddle", instance="b"}', values: 0x70}
      - {series: 'heddle_pass_failures_total{instance="a"}', values: 0+5x70}
      - {series: 'heddle_pass_seconds_count{instance="a"}', values: 0+20x70}
      - {series: 'heddle_pass_seconds_bucket{instance="a", le="1.024"}', values: 0+10x70}
      - {series: 'heddle_pass_seconds_bucket{instance="a", le="2.048"}', values: 0+20x70}
      - {series: 'heddle_pass_seconds_bucket{instance="a", le="+Inf"}', values: 0+20x70}
      - {series: 'heddle_beads_dispatchable{project="p"}', values: 5x70}
      - {series: 'heddle_agent_online{agent="x"}', values: 1x70}
      - {series: 'heddle_agent_enabled{agent="x"}', values: 1x70}
      - {series: 'heddle_agent_capacity{agent="x"}', values: 4x70}
      - {series: 'heddle_agent_occupied{agent="x"}', values: 4x70}
      - {series: 'heddle_agentd_runtime_fit{runtime="docker"}', values: 0x70}
      - {series: heddle_agentd_cleanup_queue, values: 2x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HeddleReplicaDown"}', value: 1}
          - {labels: '{alertname="HeddlePassesFail"}', value: 1}
          - {labels: '{alertname="HeddlePassesSlow"}', value: 1}
          - {labels: '{alertname="HeddleFleetFull"}', value: 1}
          - {labels: '{alertname="HeddleRuntimeUnfit"}', value: 1}
          - {labels: '{alertname="HeddleRemovalsStuck"}', value: 1}
