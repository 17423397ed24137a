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
        # The layers of docs/architecture.md. Each may import only those below it.
        support-knows-no-heddle:
          list-mode: lax
          files: ["**/internal/support/**.go", "!$test"]
          allow:
            - github.com/heddle-run/heddle/internal/support/
          deny:
            - {pkg: github.com/heddle-run/heddle/, desc: support packages know only each other}
            - {pkg: github.com/jackc, desc: support packages know no SQL}
        commands-start-quickly:
          list-mode: lax
          files: ["!$test", "!**/internal/testkit/**.go"]
          deny:
            - {pkg: github.com/getkin/kin-openapi, desc: it slows the start of every command; use internal/support/openapi}
        rules-are-pure:
          list-mode: lax
          files: ["**/internal/rules/**.go", "!$test"]
          allow:
            - github.com/heddle-run/heddle/internal/rules/
            - github.com/heddle-run/heddle/internal/support/
          deny:
            - {pkg: github.com/heddle-run/heddle/, desc: rules know only each other}
            - {pkg: github.com/jackc, desc: rules know no SQL}
            - {pkg: net/http, desc: rules know no HTTP}
        storage-knows-no-transaction:
          list-mode: lax
          files: ["**/db/*.go", "!$test"]
          allow:
            - github.com/heddle-run/heddle/internal/rules/
            - github.com/heddle-run/heddle/internal/support/
          deny:
            - {pkg: github.com/heddle-run/heddle/, desc: storage knows only the types that it stores}
            - {pkg: net/http, desc: storage knows no HTTP}
        server-is-below-the-api:
          list-mode: lax
          files: ["**/internal/server/**.go", "!$test"]
          allow:
            - github.com/heddle-run/heddle/db
            - github.com/heddle-run/heddle/internal/rules/
            - github.com/heddle-run/heddle/internal/server/
            - github.com/heddle-run/heddle/internal/support/
          deny:
            - {pkg: github.com/heddle-run/heddle/, desc: handlers and programs call the server}
        transactions-know-no-http:
          list-mode: lax
          files: ["**/internal/server/**.go", "!**/internal/server/metrics/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: transactions know no HTTP}
        handlers-know-no-sql:
          list-mode: lax
          files: ["**/api/*.go", "!$test"]
          deny:
            - {pkg: github.com/jackc, desc: a handler calls one method}
            - {pkg: github.com/heddle-run/heddle/internal/clients/, desc: clients call the API}
            - {pkg: github.com/heddle-run/heddle/internal/programs/, desc: programs put the API together}
        clients-use-only-http:
          list-mode: lax
          files: ["**/{agentd,client}/**.go", "**/internal/clients/**.go", "!$test"]
          deny:
            - {pkg: github.com/heddle-run/heddle/api, desc: clients reach the controller over HTTP}
            - {pkg: github.com/heddle-run/heddle/db, desc: clients reach the controller over HTTP}
            - {pkg: github.com/heddle-run/heddle/internal/server/, desc: clients reach the controller over HTTP}
            - {pkg: github.com/heddle-run/heddle/internal/programs/, desc: programs put clients together}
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
