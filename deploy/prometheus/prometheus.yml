# For a Prometheus on the network of the Compose file or the Swarm stack, where
# a service's name resolves to each of its containers. Elsewhere, list the
# replicas and agents under static_configs. Never scrape through the proxy:
# counters are each replica's own.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: heddle
    authorization:
      # heddle token create --role reader --name prometheus > token
      credentials_file: token
    dns_sd_configs:
      - {names: [controller], type: A, port: 7420, refresh_interval: 15s}

  - job_name: heddle-agentd
    dns_sd_configs:
      - {names: [agent], type: A, port: 7421, refresh_interval: 15s}
