# Three replicas on your own PostgreSQL, and a proxy to them on port 7420 of
# every node. agents.yaml is the rest of the stack. See docs/operating.md.
version: "3.8"

services:
  controller:
    image: ${CONTROLLER_IMAGE:-heddle:local}
    environment:
      HEDDLE_DATABASE_URL_FILE: /run/secrets/database_url
      HEDDLE_ADMIN_TOKEN_FILE: /run/secrets/admin_token
    secrets: [database_url, admin_token]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 25s # requests get 20 s to finish
    deploy:
      replicas: 3
      endpoint_mode: dnsrr # so that the proxy, and Prometheus, see each replica
      update_config: {order: start-first, failure_action: rollback}

  proxy:
    image: ${PROXY_IMAGE:-haproxy:lts}
    configs:
      - {source: haproxy, target: /usr/local/etc/haproxy/haproxy.cfg}
    ports:
      - {target: 7420, published: "${PUBLISHED_PORT:-7420}", mode: host}
    deploy:
      mode: global
      endpoint_mode: dnsrr

networks:
  default:
    attachable: true # for Prometheus, or a PostgreSQL in a container

configs:
  haproxy:
    file: ../haproxy.cfg

secrets:
  database_url: {external: true, name: heddle_database_url}
  admin_token: {external: true, name: heddle_admin_token}
