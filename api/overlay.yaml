overlay: 1.0.0
info: {title: Go types for the server, version: "1"}
# A document that the rules read and Postgres stores has one Go type, which the
# handlers pass through. Tests check every reply against openapi.yaml.
actions:
  - target: $.components.schemas.Duration
    update: {x-go-type: duration.Duration, x-go-type-import: {path: github.com/heddle-run/heddle/internal/support/duration}}
  - target: $.components.schemas.Obstacle
    update: {x-go-type: problem.Obstacle, x-go-type-import: {path: github.com/heddle-run/heddle/internal/support/problem}}
  - target: $.components.schemas.Settings
    update: {x-go-type: dispatch.Settings, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.Worker
    update: {x-go-type: peer.Worker, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/peer}}
  - target: $.components.schemas.Scenario
    update: {x-go-type: scenario.Scenario, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/scenario}}
  - target: $.components.schemas.Dispatch
    update: {x-go-type: dispatch.Policy, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.FollowUpLimits
    update: {x-go-type: dispatch.FollowUpLimits, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.DispatchMode
    update: {x-go-type: dispatch.Mode, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.EpicValidation
    update: {x-go-type: epic.Settings, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/epic}}
  - target: $.components.schemas.Repository
    update: {x-go-type: landing.Settings, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/landing}}
  - target: $.components.schemas.GitTask
    update: {x-go-type: landing.Instructions, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/landing}}
  - target: $.components.schemas.GitTaskResult
    update: {x-go-type: landing.Report, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/landing}}
  - target: $.components.schemas.GitRemote
    update: {x-go-type: landing.Remote, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/landing}}
  - target: $.components.schemas.GitWork
    update: {x-go-type: landing.Work, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/landing}}
  - target: $.components.schemas.GitCommit
    update: {x-go-type: landing.Commit, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/landing}}
  - target: $.components.schemas.HostStatus
    update: {x-go-type: placement.HostStatus, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/placement}}
  - target: $.components.schemas.CheckoutReport
    update: {x-go-type: peer.CheckoutReport, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/peer}}
  - target: $.components.schemas.FilesReport
    update: {x-go-type: peer.FilesReport, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/peer}}
  - target: $.components.schemas.FileSetSummary
    update: {x-go-type: files.Summary, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/files}}
  - target: $.components.schemas.InputFiles
    update: {x-go-type: peer.Input, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/peer}}
  - target: $.components.schemas.StoredFile
    update: {x-go-type: files.File, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/files}}
  - target: $.components.schemas.NewFileSet
    update: {x-go-type: files.Manifest, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/files}}
  - target: $.components.schemas.Budget
    update: {x-go-type: usage.Budget, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/usage}}
  - target: $.components.schemas.Price
    update: {x-go-type: usage.Price, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/usage}}
  - target: $.components.schemas.ReportedUsage
    update: {x-go-type: usage.Reported, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/usage}}
  - target: $.components.schemas.ModelTokens
    update: {x-go-type: usage.Tokens, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/usage}}
  - target: $.components.schemas.CoderReport
    update: {x-go-type: coder.Report, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/coder}}
  - target: $.components.schemas.Templates
    update: {x-go-type: task.Templates, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/task}}
  - target: $.components.schemas.Planning
    update: {x-go-type: dispatch.Planning, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.PlanDocument
    update: {x-go-type: task.Document, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/task}}
  - target: $.components.schemas.PlannerBrief
    update: {x-go-type: task.Planning, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/task}}
  - target: $.components.schemas.PlannedBead
    update: {x-go-type: planning.PlannedBead, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/planning}}
  - target: $.components.schemas.PlannedChange
    update: {x-go-type: planning.Change, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/planning}}
  - target: $.components.schemas.Preview
    update: {x-go-type: dispatch.Preview, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.Audit
    update: {x-go-type: audit.Report, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/audit}}
  - target: $.components.schemas.AuditFinding
    update: {x-go-type: audit.Finding, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/audit}}
  - target: $.components.schemas.AuditShape
    update: {x-go-type: audit.Shape, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/audit}}
  - target: $.components.schemas.AuditStep
    update: {x-go-type: audit.Step, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/audit}}
  - target: $.components.schemas.AuditChange
    update: {x-go-type: audit.Touched, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/audit}}
  - target: $.components.schemas.BeadNote
    update: {x-go-type: dispatch.Note, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.NewBead
    update: {x-go-type: bead.Draft, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/bead}}
  - target: $.components.schemas.Params
    update: {x-go-type: param.Values, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/param}}
  - target: $.components.schemas.Stale
    update: {x-go-type: sweep.Report, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/sweep}}
  - target: $.components.schemas.Folder
    update: {x-go-type: dispatch.Folder, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/dispatch}}
  - target: $.components.schemas.Verdict
    update: {x-go-type: epic.Verdict, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/epic}}
  - target: $.components.schemas.Round
    update: {x-go-type: epic.Round, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/epic}}
  - target: $.components.schemas.PeerState
    update: {x-go-type: peer.State, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/peer}}
  - target: $.components.schemas.Outcome
    update: {x-go-type: peer.Outcome, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/peer}}
  - target: $.components.schemas.Fault
    update: {x-go-type: peer.Fault, x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/peer}}
  - target: $.components.schemas.EventDependency
    update: {x-go-type: "*event.Dependency", x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/event}}
  - target: $.components.schemas.EventCounts
    update: {x-go-type: "*event.Counts", x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/event}}
  - target: $.components.schemas.EventItem
    update: {x-go-type: "*event.Item", x-go-type-import: {path: github.com/heddle-run/heddle/internal/rules/event}}
  - target: $.components.schemas.Role
    update: {x-go-type: auth.Role, x-go-type-import: {path: github.com/heddle-run/heddle/internal/server/auth}}
  - description: Constants of these enums live with their types.
    target: $.components.schemas['DispatchMode','PeerState','Outcome','Fault','Role'].enum
    remove: true
  - description: Entries are read one by one, so that a bad one does not spoil the rest.
    target: $.components.schemas.Report.properties.peers
    update: {x-go-type: "[]json.RawMessage"}
  - description: A worker's output is passed on as it was written.
    target: $.components.schemas['Bead','BeadResult','LastSuccess'].properties.output
    update: {x-go-type: json.RawMessage}
  - description: A spec's worker is sent as it was stored.
    target: $.components.schemas.PeerSpec.properties.worker['$ref']
    remove: true
  - target: $.components.schemas.PeerSpec.properties.worker
    update: {x-go-type: json.RawMessage}
  - description: A scenario is read from its text, so that an error can name its line.
    target: $.components.requestBodies.ScenarioBody.content['application/json']
    remove: true
  - description: A token that expires in 0s must not be taken for one that never does.
    target: $.components.schemas.NewToken.properties.expiresIn['$ref']
    remove: true
  - target: $.components.schemas.NewToken.properties.expiresIn
    update: {x-go-type: "*duration.Duration"}
  - description: 0 is a priority, so it cannot stand for none.
    target: $.components.parameters.priorityParam
    update: {x-go-type-skip-optional-pointer: false}
  - description: A bound that is zero is still a bound.
    target: $.paths['/projects/{project}/beads'].get.parameters[?(@.schema.format == 'date-time' || @.schema.format == 'int64')]
    update: {x-go-type-skip-optional-pointer: false}
  - description: Handlers return errors, which become replies in one place.
    target: $.paths.*.*.responses['400','401','403','404','409','413','503']
    remove: true
