# Give this with agents.yaml, for repositories that are reached over ssh.
version: "3.8"

services:
  agent:
    secrets:
      - {source: git_ssh_key, mode: 0400} # ssh refuses a key that others can read
      - {source: git_known_hosts}

secrets:
  git_ssh_key: {external: true, name: heddle_git_ssh_key}
  git_known_hosts: {external: true, name: heddle_git_known_hosts}
