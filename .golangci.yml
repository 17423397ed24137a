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
          files:
            - "**/internal/bead/*.go"
            - "**/internal/beadsfile/*.go"
            - "**/internal/capacity/*.go"
            - "**/internal/dispatch/*.go"
            - "**/internal/epic/*.go"
            - "**/internal/peer/*.go"
            - "**/internal/placement/*.go"
            - "**/internal/scenario/*.go"
          deny:
            - {pkg: github.com/heddle-run/heddle/db, desc: rules know no SQL}
            - {pkg: github.com/jackc, desc: rules know no SQL}
            - {pkg: github.com/heddle-run/heddle/client, desc: rules know no HTTP}
            - {pkg: net/http, desc: rules know no HTTP}
        only-over-http:
          files:
            - "**/agentd/**/*.go"
            - "**/agentd/*.go"
            - "**/client/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/heddle-run/heddle/db, desc: agents and clients reach the controller over HTTP}
            - {pkg: github.com/heddle-run/heddle/api, desc: agents and clients reach the controller over HTTP}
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
