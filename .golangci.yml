version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        rules-are-pure:
          list-mode: lax
          files: ["**/internal/{bead,beadsfile,capacity,dispatch,epic,identity,inbox,merge,peer,placement,scenario,search}/*.go", "!$test"]
          allow:
            - github.com/heddle-run/heddle/internal/bead
            - github.com/heddle-run/heddle/internal/beadsfile
            - github.com/heddle-run/heddle/internal/duration
            - github.com/heddle-run/heddle/internal/epic
            - github.com/heddle-run/heddle/internal/inbox
            - github.com/heddle-run/heddle/internal/peer
            - github.com/heddle-run/heddle/internal/placement
            - github.com/heddle-run/heddle/internal/problem
            - github.com/heddle-run/heddle/internal/yamldoc
          deny:
            - {pkg: github.com/heddle-run/heddle/, desc: rules know only each other}
            - {pkg: github.com/jackc, desc: rules know no SQL}
            - {pkg: net/http, desc: rules know no HTTP}
        transactions-know-no-http:
          files: ["**/db/*.go", "**/internal/{auth,events,fleet,graph,retention,runs,scheduler,triage,wake}/*.go", "!$test"]
          deny:
            - {pkg: github.com/heddle-run/heddle/api, desc: handlers call transactions}
            - {pkg: github.com/heddle-run/heddle/client, desc: transactions know no HTTP}
            - {pkg: net/http, desc: transactions know no HTTP}
        handlers-know-no-sql:
          files: ["**/api/*.go", "!$test"]
          deny:
            - {pkg: github.com/jackc, desc: a handler calls one method}
        only-over-http:
          list-mode: lax
          files: ["**/{agentd,client}/**.go", "**/internal/{dashboard,projectfile}/**.go", "!$test"]
          allow:
            - github.com/heddle-run/heddle/internal/bead
            - github.com/heddle-run/heddle/internal/dashboard
            - github.com/heddle-run/heddle/internal/failover
            - github.com/heddle-run/heddle/internal/gitrepo
            - github.com/heddle-run/heddle/internal/logtext
            - github.com/heddle-run/heddle/internal/merge
            - github.com/heddle-run/heddle/internal/probe
            - github.com/heddle-run/heddle/internal/problem
            - github.com/heddle-run/heddle/internal/redact
            - github.com/heddle-run/heddle/internal/secretfile
            - github.com/heddle-run/heddle/internal/testkit$
            - github.com/heddle-run/heddle/internal/yamldoc
          deny:
            - {pkg: github.com/heddle-run/heddle/api, desc: clients reach the controller over HTTP}
            - {pkg: github.com/heddle-run/heddle/db, desc: clients reach the controller over HTTP}
            - {pkg: github.com/heddle-run/heddle/internal/, desc: clients reach the controller over HTTP}
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: ^api/
        linters: [revive]
        text: "^exported:" # handlers are described by openapi.yaml

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/heddle-run/heddle]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
