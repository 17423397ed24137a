# Give this with agents.yaml, for workers whose images need a login to be pulled.
version: "3.8"

services:
  agent:
    secrets:
      - {source: docker_login, target: config.json}

secrets:
  docker_login: {external: true, name: heddle_docker_login}
