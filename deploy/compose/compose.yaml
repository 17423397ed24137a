# PostgreSQL, three replicas behind a proxy, and an agent, on one Linux host.
# The secrets come from a .env file beside this one. See docs/operating.md.
services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: heddle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to letters and digits}
      # From PostgreSQL 18 on, the image looks elsewhere unless it is told, and refuses a volume at this path.
      PGDATA: /var/lib/postgresql/data
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, heddle]
      interval: 2s
      start_period: 1m

  controller:
    image: ${CONTROLLER_IMAGE:-heddle:local}
    restart: unless-stopped
    deploy:
      replicas: 3
    environment:
      HEDDLE_DATABASE_URL: postgres://heddle:${POSTGRES_PASSWORD}@postgres/heddle
      HEDDLE_ADMIN_TOKEN: ${ADMIN_TOKEN:?set it in .env, to at least 16 characters}
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 25s # requests get 20 s to finish

  proxy:
    image: ${PROXY_IMAGE:-haproxy:lts}
    restart: unless-stopped
    volumes:
      - ../haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    ports:
      - ${ADDRESS:-127.0.0.1:7420}:7420
      # Workers are not on this file's networks. They come in by the default bridge's gateway, an address of the host.
      - ${WORKER_ADDRESS:-172.17.0.1:7419}:7420
    depends_on:
      controller: {condition: service_healthy}

  agent:
    image: ${AGENTD_IMAGE:-heddle-agentd:local}
    restart: unless-stopped
    init: true # to reap the helpers of a git command that was stopped
    environment:
      HEDDLE_URL: http://proxy:7420
      HEDDLE_TOKEN: ${AGENT_TOKEN:-} # made once the controllers run
      HEDDLE_AGENT_ID: ${AGENT_ID:-compose-1}
      HEDDLE_AGENT_CAPACITY: ${AGENT_CAPACITY:-8}
      HEDDLE_AGENT_WORKER_URL: http://${WORKER_ADDRESS:-172.17.0.1:7419}
      HEDDLE_AGENT_REPOSITORIES: ${AGENT_REPOSITORIES:-}
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      # The journal, from which the next agentd adopts the running workers.
      - agent:/var/lib/heddle
      - ${DOCKER_LOGIN:-/dev/null}:/run/secrets/config.json:ro
      # Git's login, for https or for ssh. No worker gets it.
      - ${GIT_CREDENTIALS:-/dev/null}:/run/secrets/git_credentials:ro
      - ${GIT_SSH_KEY:-/dev/null}:/run/secrets/git_ssh_key:ro
      - ${GIT_KNOWN_HOSTS:-/dev/null}:/run/secrets/git_known_hosts:ro

networks:
  database:
    internal: true

volumes:
  postgres:
  agent:
