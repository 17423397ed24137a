# Give this with agents.yaml, for repositories that need a login over https.
version: "3.8"

services:
  agent:
    secrets:
      - {source: git_credentials}

secrets:
  git_credentials: {external: true, name: heddle_git_credentials}
