# An agentd on every node. Deploy it under the same stack name as
# controllers.yaml, whose replicas make its token. See docs/operating.md.
version: "3.8"

services:
  agent:
    image: ${AGENTD_IMAGE:-heddle-agentd:local}
    init: true # to reap the helpers of a git command that was stopped
    environment:
      HEDDLE_URL: http://proxy:7420
      HEDDLE_TOKEN_FILE: /run/secrets/agent_token
      # A task's own name changes with each update. Nodes' host names must differ.
      HEDDLE_AGENT_ID: "{{.Node.Hostname}}"
      # For every node. `heddle agents capacity` overrides it for one.
      HEDDLE_AGENT_CAPACITY: ${AGENT_CAPACITY:-8}
      # Workers are not on the stack's network. They reach their node's proxy by the default bridge's gateway.
      HEDDLE_AGENT_WORKER_URL: ${WORKER_URL:-http://172.17.0.1:7420}
      # git-https.yaml or git-ssh.yaml gives the login.
      HEDDLE_AGENT_REPOSITORIES: ${AGENT_REPOSITORIES:-}
    secrets: [agent_token]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      # Each node has its own: the journal, from which the next agentd adopts the running workers.
      - agent:/var/lib/heddle
    deploy:
      mode: global
      endpoint_mode: dnsrr
      # Two on one node would wait for each other: the new one for the journal, the old one for the new one's health.
      update_config: {order: stop-first, failure_action: rollback}

networks:
  default:
    attachable: true

volumes:
  agent:

secrets:
  agent_token: {external: true, name: heddle_agent_token}
