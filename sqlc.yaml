version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: queries
    gen:
      go:
        package: db
        out: db
        sql_package: pgx/v5
        output_db_file_name: db.gen.go
        output_models_file_name: models.gen.go
        output_copyfrom_file_name: copyfrom.gen.go
        emit_pointers_for_null_types: true
        emit_result_struct_pointers: true # a growing slice of wide rows would be copied over and over
        omit_unused_structs: true
        query_parameter_limit: 3
        initialisms: [id, ids, url]
        rename: {ids: IDs, gpus: GPUs, gpu_holders: GPUHolders, engine_cpus: EngineCPUs, last_gpu_at: LastGPUAt, got_gpus: GotGPUs}
        overrides:
          - {db_type: pg_catalog.int4, go_type: int}
          - {db_type: integer, go_type: int}
          - {db_type: int, go_type: int}
          # NULL is the zero time: see db/time.go.
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: timestamptz, go_type: time.Time, nullable: true}
          - {db_type: pg_catalog.timestamptz, go_type: time.Time}
          - {db_type: pg_catalog.timestamptz, go_type: time.Time, nullable: true}
          - {column: "bead*.estimated_minutes", go_type: {type: int, pointer: true}}
          - {column: peers.exit_code, go_type: {type: int, pointer: true}}
          - {column: "bead*.status", go_type: github.com/heddle-run/heddle/internal/rules/bead.Status}
          - {column: "bead*.type", go_type: github.com/heddle-run/heddle/internal/rules/bead.Type}
          - {column: "*.params", go_type: github.com/heddle-run/heddle/internal/rules/param.Set}
          - {column: "bead*.phase", go_type: github.com/heddle-run/heddle/internal/rules/bead.Phase}
          - {column: "bead*.hold_kind", go_type: github.com/heddle-run/heddle/internal/rules/bead.HoldKind}
          - {column: "bead*.hosts", go_type: {import: github.com/heddle-run/heddle/internal/rules/bead, type: Hosts, pointer: true}}
          - {column: "bead*.record", go_type: {import: github.com/heddle-run/heddle/internal/rules/bead, type: Record, pointer: true}}
          - {column: "bead*.stamps", go_type: {import: github.com/heddle-run/heddle/internal/rules/bead, type: Stamps, pointer: true}}
          - {column: projects.folder, go_type: {import: github.com/heddle-run/heddle/internal/rules/dispatch, type: Folder, pointer: true}}
          - {column: "bead*.filed_by", go_type: github.com/heddle-run/heddle/internal/rules/peer.ID}
          - {column: "bead*.closed_by", go_type: github.com/heddle-run/heddle/internal/rules/peer.ID}
          - {column: peer_files.inputs, go_type: {import: github.com/heddle-run/heddle/internal/rules/peer, type: Input, slice: true}}
          - {column: bead_states.stage, go_type: github.com/heddle-run/heddle/internal/rules/bead.Stage}
          - {column: peers.kind, go_type: github.com/heddle-run/heddle/internal/rules/attempt.Kind}
          - {column: queue.kind, go_type: github.com/heddle-run/heddle/internal/rules/attempt.Kind}
          - {column: edges.type, go_type: github.com/heddle-run/heddle/internal/rules/bead.EdgeType}
          - {column: peers.id, go_type: github.com/heddle-run/heddle/internal/rules/peer.ID}
          - {column: "*.peer_id", go_type: github.com/heddle-run/heddle/internal/rules/peer.ID}
          - {column: peers.state, go_type: github.com/heddle-run/heddle/internal/rules/peer.State}
          - {column: peers.outcome, go_type: github.com/heddle-run/heddle/internal/rules/peer.Outcome}
          - {column: agents.health, go_type: github.com/heddle-run/heddle/internal/rules/placement.Health}
          - {column: agents.gpu_holders, go_type: github.com/heddle-run/heddle/internal/rules/gpu.Holders}
          - {column: peers.footprint, go_type: {import: github.com/heddle-run/heddle/internal/rules/dispatch, type: Footprint, pointer: true}}
          - {column: projects.settings, go_type: github.com/heddle-run/heddle/internal/rules/dispatch.Settings}
          - {column: projects.host_failures, go_type: github.com/heddle-run/heddle/internal/rules/dispatch.HostFailures}
          - {column: projects.branch, go_type: {import: github.com/heddle-run/heddle/internal/rules/landing, type: Branch, pointer: true}}
          - {column: "bead*.landing", go_type: {import: github.com/heddle-run/heddle/internal/rules/bead, type: Landing, pointer: true}}
          - {column: peer_results.checkout, go_type: {import: github.com/heddle-run/heddle/internal/rules/peer, type: CheckoutReport, pointer: true}}
          - {column: changes.footprint, go_type: {import: github.com/heddle-run/heddle/internal/rules/dispatch, type: Footprint, pointer: true}}
          - {column: changes.work, go_type: github.com/heddle-run/heddle/internal/rules/landing.Work}
          - {column: changes.location, go_type: github.com/heddle-run/heddle/internal/rules/landing.Location}
          - {column: changes.state, go_type: github.com/heddle-run/heddle/internal/rules/landing.State}
          - {column: changes.progress, go_type: github.com/heddle-run/heddle/internal/rules/landing.Progress}
          - {column: git_tasks.kind, go_type: github.com/heddle-run/heddle/internal/rules/landing.TaskKind}
          - {column: verdicts.verdict, go_type: github.com/heddle-run/heddle/internal/rules/epic.Verdict}
          - {column: webhooks.format, go_type: github.com/heddle-run/heddle/internal/rules/webhook.Format}
          - {column: webhooks.health, go_type: github.com/heddle-run/heddle/internal/rules/webhook.Health}
          - {column: plans.documents, go_type: {import: github.com/heddle-run/heddle/internal/rules/task, type: Document, slice: true}}
          - {column: plans.proposal, go_type: {import: github.com/heddle-run/heddle/internal/rules/planning, type: Proposal, pointer: true}}
          - {column: planned_beads.entry, go_type: github.com/heddle-run/heddle/internal/rules/bead.Draft}
          - {column: file_sets.id, go_type: github.com/heddle-run/heddle/internal/rules/files.SetID}
          - {column: parts.digest, go_type: github.com/heddle-run/heddle/internal/rules/files.Digest}
          - {column: set_parts.digest, go_type: github.com/heddle-run/heddle/internal/rules/files.Digest}
          - {column: set_files.sha256, go_type: github.com/heddle-run/heddle/internal/rules/files.Digest}
          - {column: set_files.parts, go_type: {import: github.com/heddle-run/heddle/internal/rules/files, type: Digest, slice: true}}
          - {column: runs.scenario, go_type: github.com/heddle-run/heddle/internal/rules/scenario.Scenario}
          - {column: runs.progress, go_type: github.com/heddle-run/heddle/internal/rules/scenario.Progress}
          - {column: runs.state, go_type: github.com/heddle-run/heddle/internal/rules/scenario.State}
          - {column: projects.rate_limits, go_type: github.com/heddle-run/heddle/internal/rules/ratelimit.Workers}
          - {column: peer_results.coder, go_type: {import: github.com/heddle-run/heddle/internal/rules/coder, type: Report, pointer: true}}
          - {column: attempt_usage.tokens, go_type: {import: github.com/heddle-run/heddle/internal/rules/usage, type: Tokens, slice: true}}
          - {column: attempt_usage.kind, go_type: github.com/heddle-run/heddle/internal/rules/attempt.Kind}
