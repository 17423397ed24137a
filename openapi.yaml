openapi: 3.0.3
info:
  title: Heddle
  version: "1"
  license: {name: Apache-2.0}
  description: |
    Heddle runs a graph of work (**beads**) on a fleet of hosts (**agents**). A **peer** is one container or
    host process that holds one slot on one agent: an attempt at a bead, or a member of a **run**.

    A list is `{"items": [...], "next": CURSOR or null}`; pass `next` as `after` for the following page.
    An error is `application/problem+json`, with a stable `code` and a `detail` that names the cause.
    A duration is a string such as `90s` or `1h30m`.

    An admin token may call every operation. `x-roles` lists who else may: `member`, `reader`, `agent`,
    `worker` (the token of a bead's peer) and `run-peer`. A body may be 1 MiB, unless `x-max-body-mib` says otherwise.
    With `x-max-at-once`, a replica answers only so many calls at a time; others wait, then get 503.
    A change is recorded under the name in the `Heddle-Actor` header (percent-encoded), else the token's name.
servers:
  - url: /api/v1
security:
  - bearer: []
tags:
  - {name: projects, description: Settings and progress of a graph of work}
  - {name: beads, description: The graph itself}
  - {name: epics, description: Validation of epics}
  - {name: agents, description: "The fleet, and the protocol that agentd speaks"}
  - {name: peers, description: Containers and host processes}
  - {name: runs, description: Scenarios that start groups of peers}
  - {name: events, description: "What changed, and who changed it"}
  - {name: tokens, description: Access}

paths:
  /overview:
    get:
      operationId: getOverview
      tags: [projects]
      summary: Every project's work by stage, what needs a person, and the last hour's throughput
      description: A token for one project sees only that project.
      x-roles: [member, reader]
      responses:
        "200": {description: The overview, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects:
    get:
      operationId: listProjects
      tags: [projects]
      summary: List projects, by name
      x-roles: [member, reader, worker]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/ProjectPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getProject
      tags: [projects]
      summary: Read a project
      description: Only an admin sees the values of workers' `env` and `files`.
      x-roles: [member, reader, worker]
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    put:
      operationId: putProject
      tags: [projects]
      summary: Create a project, or replace its settings
      description: "`{}` is a plain tracker, with nothing dispatched."
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "201": {$ref: "#/components/responses/ProjectReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: deleteProject
      tags: [projects]
      summary: Delete a project, with its beads and their history
      description: 409 `project_busy` while any of its peers holds a slot.
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/apply:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: applyPlan
      tags: [projects]
      summary: Store settings, a bd file and planned beads, all or nothing
      description: |
        Safe to repeat. A planned bead that exists takes only what changed in its entry since the last apply,
        so its status and others' edits stay. `settings` and `fresh` need an admin; with either, a missing project is created.
      x-roles: [member]
      x-max-body-mib: 256
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
      responses:
        "200": {description: What changed, content: {application/json: {schema: {$ref: "#/components/schemas/PlanResult"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/import:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: importBeads
      tags: [projects]
      summary: Take in what is newer in a bd file, all or nothing
      description: |
        A line replaces a bead only if its `updated_at` is strictly newer. It never undoes a running attempt
        or brings back a deleted bead, and it starts no validation.
      x-roles: [member]
      x-max-body-mib: 512
      x-streamed-body: true
      requestBody: {required: true, content: {application/x-ndjson: {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: What changed, content: {application/json: {schema: {$ref: "#/components/schemas/ImportResult"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/export:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: exportBeads
      tags: [projects]
      summary: The graph as a bd file, sorted by id
      description: The line of a bead that has not changed since its import comes back as it was written. Lines that are no bead come last.
      x-roles: [member, reader, worker]
      x-max-at-once: 8
      responses:
        "200": {description: One JSON object a line, content: {application/x-ndjson: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/dispatch:
    parameters: [$ref: "#/components/parameters/projectParam"]
    patch:
      operationId: updateDispatch
      tags: [projects]
      summary: Change how a project dispatches, leaving its other settings
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DispatchPatch"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/dispatch/lease:
    parameters: [$ref: "#/components/parameters/projectParam"]
    put:
      operationId: leaseDispatch
      tags: [projects]
      summary: Dispatch for a while, whatever `dispatch.enabled` says
      description: |
        This is how `heddle run` drives a project: if it is killed, the lease lapses and the project's own setting applies again.
        Repeat the call to renew. 409 `dispatch_leased` while another holder's lease has a different `only`.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DispatchLeaseRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: releaseDispatch
      tags: [projects]
      summary: End the dispatch lease
      parameters:
        - {name: stopPeers, in: query, description: Also stop the project's peers. Their beads spend no attempt., schema: {type: boolean}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/pause:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: pauseProject
      tags: [projects]
      summary: Start no more peers; those that run go on
      x-roles: [member]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/PauseRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/resume:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: resumeProject
      tags: [projects]
      summary: End a pause
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/retry:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: retryFailed
      tags: [projects]
      summary: Give every failed bead its attempts back
      description: Also ends a pause that failures caused.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadIDsReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/progress:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getProgress
      tags: [projects]
      summary: Where the work stands, at one instant
      x-roles: [member, reader, worker]
      parameters:
        - {name: only, in: query, description: Count only this bead and its descendants., schema: {type: string}}
      responses:
        "200": {description: The progress, content: {application/json: {schema: {$ref: "#/components/schemas/Progress"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/stats:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getStats
      tags: [projects]
      summary: Count beads by status, type, priority and readiness
      x-roles: [member, reader, worker]
      responses:
        "200": {description: The counts, content: {application/json: {schema: {$ref: "#/components/schemas/Stats"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/cycles:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listCycles
      tags: [projects]
      summary: Find beads that wait on each other
      description: Only an import can store such a cycle.
      x-roles: [member, reader, worker]
      responses:
        "200": {description: One cycle through each knot, content: {application/json: {schema: {$ref: "#/components/schemas/Cycles"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/memories:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listMemories
      tags: [projects]
      summary: List what `remember` stored, by key
      x-roles: [member, reader, worker]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/MemoryPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/memories/{key}:
    parameters:
      - $ref: "#/components/parameters/projectParam"
      - {name: key, in: path, required: true, schema: {type: string, maxLength: 255}}
    put:
      operationId: putMemory
      tags: [projects]
      summary: Remember something for everyone who works on the project
      x-roles: [member]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/MemoryValue"}}}}
      responses:
        "200": {description: The memory, content: {application/json: {schema: {$ref: "#/components/schemas/Memory"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/ready:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listReady
      tags: [beads]
      summary: List the beads that are ready, by priority, then newest first
      x-roles: [member, reader, worker]
      parameters:
        - {name: dispatchable, in: query, description: Keep what the dispatcher would take., schema: {type: boolean}}
        - {name: parent, in: query, description: "Keep this bead's descendants, at any depth.", schema: {type: string}}
        - $ref: "#/components/parameters/labelParam"
        - $ref: "#/components/parameters/labelAnyParam"
        - $ref: "#/components/parameters/typeParam"
        - $ref: "#/components/parameters/priorityParam"
        - $ref: "#/components/parameters/assigneeParam"
        - $ref: "#/components/parameters/unassignedParam"
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {$ref: "#/components/responses/BeadPageReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/board:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getBoard
      tags: [beads]
      summary: Count the beads at each stage, and list the first of each
      description: Done beads come newest first, and the others in the order of dispatch. Epics are left out, unless `type` asks for them.
      x-roles: [member, reader, worker]
      parameters:
        - {name: q, in: query, description: "Keep beads whose id, title, description or notes contain this, in any case.", schema: {type: string, maxLength: 1000}}
        - {name: parent, in: query, description: "Keep this bead's descendants, at any depth.", schema: {type: string}}
        - $ref: "#/components/parameters/labelParam"
        - $ref: "#/components/parameters/typeParam"
        - $ref: "#/components/parameters/priorityParam"
        - $ref: "#/components/parameters/assigneeParam"
        - {name: limit, in: query, description: The most beads listed at each stage; 100 if left out., schema: {type: integer, minimum: 1, maximum: 1000}}
      responses:
        "200": {description: The board, content: {application/json: {schema: {$ref: "#/components/schemas/Board"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/graph:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getGraph
      tags: [beads]
      summary: Read part of the graph, with the edges inside it
      description: With neither `family` nor `around`, it is the project's first beads by id.
      x-roles: [member, reader, worker]
      parameters:
        - {name: family, in: query, description: "This bead, its descendants, and the beads that any of them waits for or holds up.", schema: {type: string}}
        - {name: around, in: query, description: "This bead, every bead that shares an edge with it, and from those on along edges that wait.", schema: {type: string}}
        - {name: depth, in: query, description: How many edges away from `around` to go; 2 if left out., schema: {type: integer, minimum: 1, maximum: 10}}
        - {name: limit, in: query, description: "The most beads, the nearest first; 100 if left out.", schema: {type: integer, minimum: 1, maximum: 1000}}
      responses:
        "200": {description: The part, content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/claim:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: claimNext
      tags: [beads]
      summary: Claim the first ready, unassigned bead
      x-roles: [member]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ClaimNextRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "204": {description: Nothing is ready}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listBeads
      tags: [beads]
      summary: List and search beads
      description: Deleted beads are listed only for `status=tombstone`.
      x-roles: [member, reader, worker]
      parameters:
        - {name: status, in: query, description: Keep beads with any of these statuses., schema: {type: array, items: {type: string}}}
        - {name: live, in: query, description: Leave out closed and pinned beads., schema: {type: boolean}}
        - {name: blocked, in: query, description: Keep beads that other beads block., schema: {type: boolean}}
        - {name: failed, in: query, description: Keep beads whose attempts are spent., schema: {type: boolean}}
        - {name: parent, in: query, description: Keep this bead's direct children., schema: {type: string}}
        - {name: dependsOn, in: query, description: Keep beads with an edge of any type to this one., schema: {type: string}}
        - {name: dependencyOf, in: query, description: Keep beads that this one has an edge to., schema: {type: string}}
        - {name: partialId, in: query, description: Keep beads whose id contains this., schema: {type: string}}
        - {name: q, in: query, description: "Keep beads whose id, title, description or notes contain this, in any case.", schema: {type: string, maxLength: 1000}}
        - {name: order, in: query, description: "By id (the default), or as ready beads are listed.", schema: {type: string, enum: [id, priority]}}
        - $ref: "#/components/parameters/labelParam"
        - $ref: "#/components/parameters/labelAnyParam"
        - $ref: "#/components/parameters/typeParam"
        - $ref: "#/components/parameters/priorityParam"
        - $ref: "#/components/parameters/assigneeParam"
        - $ref: "#/components/parameters/unassignedParam"
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {$ref: "#/components/responses/BeadPageReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: createBead
      tags: [beads]
      summary: Create a bead, with its edges or not at all
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewBead"}}}}
      responses:
        "201": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: getBead
      tags: [beads]
      summary: Read a bead
      x-roles: [member, reader, worker]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    patch:
      operationId: updateBead
      tags: [beads]
      summary: Change the given fields, and no others
      description: Moving a running bead out of `in_progress`, or deferring it, stops its peer, unless that peer asks.
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/BeadPatch"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: deleteBead
      tags: [beads]
      summary: Delete a bead, leaving a tombstone so that no file brings it back
      description: 409 `has_dependents` while live beads wait on it or are its children. Those that waited become ready, but are not dispatched until their edge is removed.
      x-roles: [member]
      parameters:
        - {name: force, in: query, description: Delete it despite dependents., schema: {type: boolean}}
        - {name: reason, in: query, schema: {type: string}}
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/dependencies/{other}:
    parameters:
      - $ref: "#/components/parameters/projectParam"
      - $ref: "#/components/parameters/beadParam"
      - {name: other, in: path, required: true, description: "The bead waited on, or the parent.", schema: {type: string}}
    put:
      operationId: putDependency
      tags: [beads]
      summary: Add an edge, or change its type
      description: 409 `cycle`, with the path, if it could never be satisfied.
      x-roles: [member, worker]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/DependencyRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: deleteDependency
      tags: [beads]
      summary: Remove an edge
      x-roles: [member, worker]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/claim:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: claimBead
      tags: [beads]
      summary: Claim a bead, or renew your claim's lease
      description: 409 `claimed` names the holder, and `blocked` the blocker. A worker's claim of its own bead succeeds and changes nothing.
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ClaimRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/close:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: closeBead
      tags: [beads]
      summary: Close a bead, releasing its dependents
      description: 409 `blocked`, or `open_children` for an epic. A worker's close of its own bead only records the reason; the bead closes when the worker exits 0.
      x-roles: [member, worker]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CloseRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/reopen:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: reopenBead
      tags: [beads]
      summary: Set a bead back to open, unassigned and with all its attempts
      x-roles: [member]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/retry:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: retryBead
      tags: [beads]
      summary: Give a failed bead its attempts back, or skip its wait for the next one
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/cancel:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: cancelBead
      tags: [beads]
      summary: Stop a bead's peer, and leave the bead `blocked` until it is retried
      x-roles: [member]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/why:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: explainBead
      tags: [beads]
      summary: Every reason that a bead is not starting
      x-roles: [member, reader, worker]
      responses:
        "200": {description: Empty exactly when it could start now, content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/comments:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: listComments
      tags: [beads]
      summary: List a bead's comments, oldest first
      x-roles: [member, reader, worker]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/CommentPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: addComment
      tags: [beads]
      summary: Comment on a bead
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewComment"}}}}
      responses:
        "201": {description: The comment, content: {application/json: {schema: {$ref: "#/components/schemas/Comment"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/verdict:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: postVerdict
      tags: [epics]
      summary: Decide whether an epic met its goals
      description: 409 `no_verdict_awaited` unless the epic awaits one.
      x-roles: [member]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
      responses:
        "200": {$ref: "#/components/responses/EpicReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/epics:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listEpics
      tags: [epics]
      summary: List epics with their progress, rounds and verdicts, by id
      x-roles: [member, reader, worker]
      parameters:
        - {name: live, in: query, description: Leave out closed epics., schema: {type: boolean}}
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/EpicPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/epics/{id}:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: getEpic
      tags: [epics]
      summary: Read an epic's progress, rounds and verdicts
      x-roles: [member, reader, worker]
      responses:
        "200": {$ref: "#/components/responses/EpicReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/epics/{id}/validate:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: validateEpic
      tags: [epics]
      summary: Start another round on an epic that is parked, degraded or was imported complete
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/EpicReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/backfill:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: backfillEpics
      tags: [epics]
      summary: Validate the open epics whose children were all closed already
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadIDsReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents:
    get:
      operationId: listAgents
      tags: [agents]
      summary: List agents, by id
      x-roles: [member, reader]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/AgentPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/register:
    post:
      operationId: registerAgent
      tags: [agents]
      summary: Announce an agentd process
      description: |
        The current instance again changes nothing. 409 `agent_online` while another instance is online,
        `replaced` for an instance that was replaced, and `other_host` for another `hostId` while slots are held.
      x-roles: [agent]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Registration"}}}}
      responses:
        "200": {description: Registered, content: {application/json: {schema: {$ref: "#/components/schemas/Welcome"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}:
    parameters: [$ref: "#/components/parameters/agentParam"]
    get:
      operationId: getAgent
      tags: [agents]
      summary: Read an agent
      x-roles: [member, reader]
      responses:
        "200": {$ref: "#/components/responses/AgentReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: forgetAgent
      tags: [agents]
      summary: Forget a host that is gone for good
      description: Its peers count as lost and its slots are freed. 409 `agent_online` while it still reports.
      responses:
        "204": {description: Forgotten}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/sync:
    parameters: [$ref: "#/components/parameters/agentParam"]
    post:
      operationId: syncAgent
      tags: [agents]
      summary: Report what changed, and receive the whole assignment
      description: |
        409 `replaced` for another instance, or `stale_seq` for a report that is not newer; nothing changes then, liveness included.
        404 for an agent that was forgotten, which may register again.
        With `waitMs`, the reply is held until there is news: a peer still `reserved`, a peer to stop that is not yet `stopping`,
        or a capacity revision other than the one reported. A report that lists peers is answered at once.
      x-roles: [agent]
      x-max-body-mib: 16
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
      responses:
        "200": {description: The assignment, content: {application/json: {schema: {$ref: "#/components/schemas/Assignment"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/capacity:
    parameters: [$ref: "#/components/parameters/agentParam"]
    put:
      operationId: setAgentCapacity
      tags: [agents]
      summary: Override an agent's capacity, or go back to its default
      description: A reduction limits placement at once and stops no peer. An increase counts once the agent acknowledges it.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CapacityRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/AgentReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/enabled:
    parameters: [$ref: "#/components/parameters/agentParam"]
    put:
      operationId: setAgentEnabled
      tags: [agents]
      summary: Allow or forbid new peers on an agent
      description: Enabling an agent also ends a drain.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/EnabledRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/AgentReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/drain:
    parameters: [$ref: "#/components/parameters/agentParam"]
    post:
      operationId: drainAgent
      tags: [agents]
      summary: Disable an agent, and stop the peers that are still there at a deadline
      description: Their beads run elsewhere, and spend no attempt.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/DrainRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/AgentReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers:
    get:
      operationId: listPeers
      tags: [peers]
      summary: List peers, oldest first, removed ones too
      description: A token for one project or run sees only that one's peers.
      x-roles: [member, reader, worker, run-peer]
      parameters:
        - {name: agent, in: query, schema: {type: string}}
        - {name: run, in: query, schema: {type: string}}
        - {name: group, in: query, description: A group of the run., schema: {type: string}}
        - {name: project, in: query, schema: {type: string}}
        - {name: bead, in: query, schema: {type: string}}
        - {name: holding, in: query, description: Keep peers that hold a slot., schema: {type: boolean}}
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/PeerPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers/{peer}:
    parameters: [$ref: "#/components/parameters/peerParam"]
    get:
      operationId: getPeer
      tags: [peers]
      summary: Read a peer
      x-roles: [member, reader, worker, run-peer]
      responses:
        "200": {$ref: "#/components/responses/PeerReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: stopPeer
      tags: [peers]
      summary: Ask for a peer to be stopped and removed
      description: The slot is not free until the agent confirms. A bead's peer spends no attempt, and the bead runs again.
      responses:
        "202": {$ref: "#/components/responses/PeerReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers/{peer}/logs:
    parameters: [$ref: "#/components/parameters/peerParam"]
    get:
      operationId: getPeerLogs
      tags: [peers]
      summary: The last mebibyte of a peer's output, as it printed it
      x-roles: [member, reader, worker, run-peer]
      parameters:
        - {name: follow, in: query, description: Keep streaming until the peer has ended., schema: {type: boolean}}
        - {name: tail, in: query, description: Start this many lines from the end., schema: {type: integer, minimum: 1}}
      responses:
        "200": {description: Standard output and error together, content: {text/plain: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /bead-file:
    get:
      operationId: getBeadFile
      tags: [peers]
      summary: What goes into the calling worker's HEDDLE_BEAD_FILE
      description: agentd fetches it with the peer's own token, just before creating the peer. 409 `not_a_worker` for any other token.
      x-roles: [worker]
      responses:
        "200": {description: The file, content: {application/json: {schema: {$ref: "#/components/schemas/BeadFile"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs:
    get:
      operationId: listRuns
      tags: [runs]
      summary: List runs, newest first
      x-roles: [member, reader]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: startRun
      tags: [runs]
      summary: Start a scenario
      description: An invalid scenario is refused with its line and cause.
      x-streamed-body: true
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {$ref: "#/components/requestBodies/ScenarioBody"}
      responses:
        "202": {$ref: "#/components/responses/RunReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/validate:
    post:
      operationId: validateScenario
      tags: [runs]
      summary: Check a scenario without starting it
      x-roles: [member, reader]
      x-streamed-body: true
      requestBody: {$ref: "#/components/requestBodies/ScenarioBody"}
      responses:
        "200": {description: It is valid, content: {application/json: {schema: {$ref: "#/components/schemas/ScenarioSummary"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}:
    parameters: [$ref: "#/components/parameters/runParam"]
    get:
      operationId: getRun
      tags: [runs]
      summary: Read a run
      x-roles: [member, reader, run-peer]
      responses:
        "200": {$ref: "#/components/responses/RunReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}/stop:
    parameters: [$ref: "#/components/parameters/runParam"]
    post:
      operationId: stopRun
      tags: [runs]
      summary: Stop a run and remove its peers
      description: It is `canceled` only when all its peers are removed. A finished run keeps its state, and the peers that it left running are removed.
      responses:
        "202": {$ref: "#/components/responses/RunReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /events:
    get:
      operationId: listEvents
      tags: [events]
      summary: Page through events, or stream them
      description: |
        With `Accept: text/event-stream` the reply is a stream of server-sent events, each with its cursor as `id` and an Event as `data`.
        A cursor resumes without gaps on any replica. A token for one project sees only that project's events.
        409 `cursor_pruned` if events after the cursor have outlived their retention.
      x-roles: [member, reader, worker]
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - {name: bead, in: query, description: Needs `project`., schema: {type: string}}
        - {name: after, in: query, description: "A cursor, or `now` to skip the past.", schema: {type: string}}
        - {name: Last-Event-ID, in: header, description: Takes the place of `after` when a stream resumes., schema: {type: string}}
        - $ref: "#/components/parameters/limitParam"
      responses:
        "200":
          description: A page, or the stream
          content:
            application/json: {schema: {$ref: "#/components/schemas/EventPage"}}
            text/event-stream: {schema: {type: string}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /tokens:
    get:
      operationId: listTokens
      tags: [tokens]
      summary: List tokens, without their secrets
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/TokenPage"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: createToken
      tags: [tokens]
      summary: Create a token
      description: Only its hash is stored, so this reply is the one place that shows the secret.
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
      responses:
        "201": {description: The token, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /tokens/{token}:
    parameters:
      - {name: token, in: path, required: true, description: "The token's id, not its secret.", schema: {type: string}}
    delete:
      operationId: revokeToken
      tags: [tokens]
      summary: Revoke a token, on every replica within two seconds
      responses:
        "204": {description: Revoked}
        default: {$ref: "#/components/responses/ProblemReply"}

  /sign-in-links:
    post:
      operationId: createSignInLink
      tags: [tokens]
      summary: Make a link that signs a browser in to the dashboard, as the calling token
      description: It works once, on any replica, for an hour. Its `code` is a bearer token that may call only `createSession`.
      x-roles: [member, reader]
      responses:
        "201": {description: The link, content: {application/json: {schema: {$ref: "#/components/schemas/SignInLink"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /sessions:
    post:
      operationId: createSession
      tags: [tokens]
      summary: Exchange a token, or a sign-in link's code, for a session
      description: |
        A session's secret is a bearer token that stands for the one that made it, so the dashboard's cookie need not hold that.
        It ends after seven days, or with its token. It cannot make another session or a link.
      x-roles: [member, reader, sign-in-link]
      responses:
        "201": {description: The session, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}

  /session:
    get:
      operationId: getCaller
      tags: [tokens]
      summary: Say whom the calling token or session stands for
      x-roles: [member, reader]
      responses:
        "200": {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: endSession
      tags: [tokens]
      summary: End the calling session, on every replica within two seconds
      description: 409 `not_a_session` for a token.
      x-roles: [member, reader]
      responses:
        "204": {description: Ended}
        default: {$ref: "#/components/responses/ProblemReply"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}

  parameters:
    projectParam: {name: project, in: path, required: true, description: The project's name., schema: {type: string}}
    beadParam: {name: id, in: path, required: true, description: The bead's whole id., schema: {type: string}}
    agentParam: {name: agent, in: path, required: true, description: The agent's id., schema: {type: string}}
    peerParam: {name: peer, in: path, required: true, description: The peer's id., schema: {type: string}}
    runParam: {name: run, in: path, required: true, description: The run's id., schema: {type: string}}
    limitParam: {name: limit, in: query, description: The most items on a page; 100 if left out., schema: {type: integer, minimum: 1, maximum: 1000}}
    afterParam: {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
    labelParam: {name: label, in: query, description: Keep beads with all of these labels., schema: {type: array, items: {type: string}}}
    labelAnyParam: {name: labelAny, in: query, description: Keep beads with any of these labels., schema: {type: array, items: {type: string}}}
    typeParam: {name: type, in: query, description: Keep beads of this type., schema: {type: string}}
    priorityParam: {name: priority, in: query, description: Keep beads of this priority., schema: {type: integer, minimum: 0, maximum: 4}}
    assigneeParam: {name: assignee, in: query, description: Keep beads with this assignee., schema: {type: string}}
    unassignedParam: {name: unassigned, in: query, description: Keep beads with no assignee., schema: {type: boolean}}
    idempotencyKeyParam:
      name: Idempotency-Key
      in: header
      description: For a day, the same request with the same key gets the first reply and does nothing more. Another request with that key gets 409 `idempotency_key_reused`.
      schema: {type: string, minLength: 1, maxLength: 255}

  requestBodies:
    ScenarioBody:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/Scenario"}}
        application/yaml: {schema: {$ref: "#/components/schemas/Scenario"}}

  responses:
    ProblemReply: {description: "400 invalid, 401, 403, 404, 409 conflict, 413 too large, or 503 with `Retry-After`", content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    ProjectReply: {description: The project, content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
    BeadReply: {description: The bead, content: {application/json: {schema: {$ref: "#/components/schemas/Bead"}}}}
    BeadPageReply: {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/BeadPage"}}}}
    BeadIDsReply: {description: The beads affected, content: {application/json: {schema: {$ref: "#/components/schemas/BeadIDs"}}}}
    EpicReply: {description: The epic, content: {application/json: {schema: {$ref: "#/components/schemas/Epic"}}}}
    AgentReply: {description: The agent, content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}}
    PeerReply: {description: The peer, content: {application/json: {schema: {$ref: "#/components/schemas/Peer"}}}}
    RunReply: {description: The run, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}

  schemas:
    Problem:
      type: object
      description: An error, after RFC 9457.
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable; for programs.}
        detail: {type: string, description: Names the cause; for people.}
        field: {type: array, items: {type: string}, description: The keys and indexes that lead to the part of the body at fault. `detail` then starts with them.}

    Duration:
      type: string
      format: go-duration
      description: A length of time, such as `500ms`, `90s` or `1h30m`.
      example: 30s

    Cursor:
      type: string
      nullable: true
      description: Pass it as `after` for the next page; null on the last.

    Obstacle:
      type: object
      required: [code, detail]
      properties:
        code: {type: string, example: blocked}
        detail: {type: string}

    # Projects

    Settings:
      type: object
      additionalProperties: false
      properties:
        prefix: {type: string, description: "Starts the ids of new beads. Left out, it is the prefix of the first file imported, else the project's name."}
        workers:
          type: object
          description: What runs a bead. The label `worker:NAME` picks one; without it, `default` does.
          additionalProperties: {$ref: "#/components/schemas/Worker"}
        dispatch: {$ref: "#/components/schemas/Dispatch"}
        epicValidation: {$ref: "#/components/schemas/EpicValidation"}

    Worker:
      type: object
      additionalProperties: false
      description: What a peer runs, and where it may. With no `image` it is a host process.
      properties:
        image: {type: string}
        command: {type: array, items: {type: string}, description: "The program and its arguments; no shell reads them. In a container it follows the image's entrypoint, as with `docker run`."}
        entrypoint: {type: array, items: {type: string}, description: Containers only. Replaces the image's.}
        env: {type: object, additionalProperties: {type: string}}
        secrets: {type: array, items: {type: string}, description: Names of variables that the agent takes from its own environment.}
        workdir: {type: string}
        timeout: {$ref: "#/components/schemas/Duration"}
        startTimeout: {$ref: "#/components/schemas/Duration"}
        stopGrace: {$ref: "#/components/schemas/Duration"}
        user: {type: string, description: Containers only.}
        network: {type: string, description: Containers only. A Docker network to join.}
        cpus: {type: number, format: double, minimum: 0, description: Containers only.}
        memory: {type: string, example: 512m, description: Containers only.}
        mounts: {type: array, items: {$ref: "#/components/schemas/Mount"}, description: Containers only. Needs an agent that allows bind mounts.}
        files: {type: object, additionalProperties: {type: string}, description: "Containers only. Text copied in before the start, by absolute path."}
        healthCheck: {$ref: "#/components/schemas/HealthCheck"}
        placement: {$ref: "#/components/schemas/Placement"}
        agentId: {type: string, description: Run on this agent only.}
        agentLabels: {type: array, items: {type: string}, description: Run only on agents with all of these labels.}

    Mount:
      type: object
      additionalProperties: false
      required: [source, target]
      properties:
        source: {type: string, description: An absolute path on the host.}
        target: {type: string, description: An absolute path in the container.}
        readOnly: {type: boolean}

    HealthCheck:
      type: object
      additionalProperties: false
      description: Containers only. Replaces the image's.
      required: [command]
      properties:
        command: {type: array, items: {type: string}}
        interval: {$ref: "#/components/schemas/Duration"}

    Placement:
      type: string
      description: How an agent is chosen; `balanced` if left out. `single-agent` is for joins only.
      enum: [balanced, random, single-agent]

    DispatchMode:
      type: string
      description: "`rolling` (the default) refills a slot as soon as it frees; `wave` starts a batch and waits for all of it."
      enum: [rolling, wave]

    Dispatch:
      type: object
      additionalProperties: false
      properties:
        enabled: {type: boolean}
        mode: {$ref: "#/components/schemas/DispatchMode"}
        width: {type: integer, minimum: 1, description: "The most beads at once. Left out, the fleet is the bound."}
        maxAttempts: {type: integer, minimum: 1, description: 3 if left out.}
        retryDelay: {$ref: "#/components/schemas/Duration"}
        onLost: {type: string, enum: [retry, wait], description: "What becomes of an attempt on an agent that stays silent: retry it elsewhere (the default), or wait for the agent."}
        pauseAfterFailures: {type: integer, minimum: 0, description: "Pause once attempts at this many different beads have failed in a row: 5 if left out, 0 for never.", x-go-type-skip-optional-pointer: false}
        serialWithoutFootprint: {type: boolean, description: Run beads that have no footprint one at a time.}
        areas: {type: object, additionalProperties: {type: array, items: {type: string}}, description: "The tokens that each `area:NAME` label writes."}
        resources: {type: object, additionalProperties: {type: integer, minimum: 1}, description: "The units of each `res:KIND`; 1 if not listed."}

    DispatchPatch:
      type: object
      additionalProperties: false
      properties:
        enabled: {type: boolean, x-go-type-skip-optional-pointer: false}
        mode: {$ref: "#/components/schemas/DispatchMode"}
        width: {type: integer, minimum: 1, nullable: true, description: Null removes the bound.}

    EpicValidation:
      type: object
      additionalProperties: false
      properties:
        worker: {type: string, description: "The validator. Left out, a complete epic waits for a verdict to be posted."}
        maxRounds: {type: integer, minimum: 1, description: 2 if left out.}
        docsUpdate: {type: boolean, description: Whether a passed epic gets a docs bead before it closes; true if left out., x-go-type-skip-optional-pointer: false}

    Project:
      type: object
      required: [name, prefix, workers, dispatch, epicValidation, createdAt]
      properties:
        name: {type: string}
        prefix: {type: string}
        workers: {type: object, additionalProperties: {$ref: "#/components/schemas/Worker"}}
        dispatch: {$ref: "#/components/schemas/Dispatch"}
        epicValidation: {$ref: "#/components/schemas/EpicValidation"}
        pause: {$ref: "#/components/schemas/Pause"}
        lease: {$ref: "#/components/schemas/DispatchLease"}
        createdAt: {type: string, format: date-time}

    ProjectPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Project"}}
        next: {$ref: "#/components/schemas/Cursor"}

    Pause:
      type: object
      x-go-type-skip-optional-pointer: false
      required: [reason]
      properties:
        reason: {type: string}
        until: {type: string, format: date-time}
        fault: {type: boolean, description: "Failures in a row caused it, not a person. Retrying all failed beads ends it."}

    PauseRequest:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string}
        until: {type: string, format: date-time}

    DispatchLease:
      type: object
      x-go-type-skip-optional-pointer: false
      required: [until]
      properties:
        until: {type: string, format: date-time}
        only: {type: string}

    DispatchLeaseRequest:
      type: object
      additionalProperties: false
      required: [ttl]
      properties:
        ttl: {$ref: "#/components/schemas/Duration"}
        only: {type: string, description: Dispatch only this bead and its descendants.}

    Plan:
      type: object
      additionalProperties: false
      properties:
        settings: {allOf: [$ref: "#/components/schemas/Settings"], x-go-type-skip-optional-pointer: false}
        issues: {type: string, description: "The text of a bd file, imported before `beads` are applied."}
        beads: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/NewBead"}, description: They may name each other in any order. One with no id is known by its title.}
        fresh: {type: boolean, description: Delete the project first.}
        dryRun: {type: boolean, description: "Store nothing, and add a preview to the result."}
        only: {type: string, description: Narrow the preview to this bead and its descendants.}

    PlanResult:
      type: object
      required: [created, updated, unchanged, warnings]
      properties:
        created: {type: array, items: {type: string}}
        updated: {type: array, items: {type: string}}
        unchanged: {type: integer}
        warnings: {type: array, items: {type: string}}
        import: {$ref: "#/components/schemas/ImportResult"}
        preview: {$ref: "#/components/schemas/Preview"}

    Preview:
      type: object
      x-go-type-skip-optional-pointer: false
      description: What dispatch would do if every attempt succeeded and the fleet had room.
      required: [waves, left]
      properties:
        waves: {type: array, items: {type: array, items: {$ref: "#/components/schemas/BeadNote"}}}
        left: {type: array, items: {$ref: "#/components/schemas/BeadNote"}}

    BeadNote:
      type: object
      required: [id, title]
      properties:
        id: {type: string}
        title: {type: string}
        reason: {type: string}

    ImportResult:
      type: object
      x-go-type-skip-optional-pointer: false
      required: [created, updated, unchanged, skipped, skippedBeads, warnings]
      properties:
        created: {type: integer}
        updated: {type: integer}
        unchanged: {type: integer}
        skipped: {type: integer}
        skippedBeads: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: "The first 1,000 lines that differ from what is stored and were not taken, with the reason."}
        warnings: {type: array, items: {type: string}, description: "The first 1,000."}

    Progress:
      type: object
      required: [total, done, running, dispatchable, retrying, failed, waiting, settled, attempts, obstacles]
      properties:
        total: {type: integer, description: The sum of the six counts that follow.}
        done: {type: integer}
        running: {type: integer}
        dispatchable: {type: integer}
        retrying: {type: integer}
        failed: {type: integer}
        waiting: {type: integer, description: "Every other live bead: blocked, deferred, claimed by someone, or of a type that is not dispatched."}
        settled: {type: boolean, description: "No bead or validator is running, dispatchable or awaiting a retry, and every peer is gone or lost."}
        attempts: {type: array, items: {$ref: "#/components/schemas/RunningAttempt"}, description: The first 100 peers at work.}
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}, description: "What holds up work that could otherwise start, or that has been placed."}

    RunningAttempt:
      type: object
      required: [beadId, title, peerId, agentId, attempt, state, since]
      properties:
        beadId: {type: string}
        title: {type: string}
        peerId: {type: string}
        agentId: {type: string}
        attempt: {type: integer}
        validator: {type: boolean}
        state: {$ref: "#/components/schemas/PeerState"}
        since: {type: string, format: date-time}

    Stats:
      type: object
      required: [total, ready, blocked, byStatus, byType, byPriority]
      properties:
        total: {type: integer, description: Without deleted beads.}
        ready: {type: integer}
        blocked: {type: integer}
        byStatus: {type: object, additionalProperties: {type: integer}}
        byType: {type: object, additionalProperties: {type: integer}}
        byPriority: {type: object, additionalProperties: {type: integer}}

    Cycles:
      type: object
      required: [cycles]
      properties:
        cycles: {type: array, items: {type: array, items: {type: string}}, description: "In each, every bead waits on the next, and the last on the first."}

    Memory:
      type: object
      required: [key, value]
      properties:
        key: {type: string}
        value: {type: string}

    MemoryValue:
      type: object
      additionalProperties: false
      required: [value]
      properties:
        value: {type: string, minLength: 1}

    MemoryPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Memory"}}
        next: {$ref: "#/components/schemas/Cursor"}

    # Beads

    Bead:
      type: object
      required: [id, title, type, status, priority, labels, assignee, dependencies, dependentCount, commentCount, ready, blockedBy, attempts, version]
      properties:
        id: {type: string}
        title: {type: string}
        type: {type: string, description: "`task`, `bug` and `chore` are dispatched. The set is open."}
        status: {type: string, description: "`open`, `in_progress`, `blocked`, `deferred`, `closed`, `pinned` or `tombstone`; an import may bring others."}
        priority: {type: integer, description: 0 is the most urgent and 4 the least.}
        labels: {type: array, items: {type: string}}
        assignee: {type: string, description: Empty if there is none.}
        parent: {type: string, description: The target of its first `parent-child` edge.}
        description: {type: string}
        design: {type: string}
        acceptanceCriteria: {type: string}
        notes: {type: string}
        closeReason: {type: string}
        externalRef: {type: string}
        owner: {type: string}
        createdBy: {type: string}
        estimatedMinutes: {type: integer, x-go-type-skip-optional-pointer: false}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
        startedAt: {type: string, format: date-time}
        closedAt: {type: string, format: date-time}
        deferUntil: {type: string, format: date-time}
        dueAt: {type: string, format: date-time}
        leaseUntil: {type: string, format: date-time, description: When the claim lapses.}
        dependencies: {type: array, items: {$ref: "#/components/schemas/Dependency"}}
        dependentCount: {type: integer, description: Beads with a `blocks` edge to this one.}
        commentCount: {type: integer}
        ready: {type: boolean}
        blockedBy: {type: array, items: {type: string}, description: The targets of the edges that block it now.}
        attempts: {type: integer, description: Attempts spent.}
        peerId: {type: string, description: The current attempt.}
        retryAt: {type: string, format: date-time}
        failure: {type: string, description: "Why the last attempt failed, or that it was canceled."}
        output: {description: What its worker passed to its dependents.}
        version: {type: integer, format: int64, description: Rises with every change.}

    BeadPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Bead"}}
        next: {$ref: "#/components/schemas/Cursor"}

    BeadIDs:
      type: object
      required: [ids]
      properties:
        ids: {type: array, items: {type: string}}

    Dependency:
      type: object
      required: [id, type]
      properties:
        id: {type: string}
        type: {type: string}
        metadata: {type: string}
        createdAt: {type: string, format: date-time}
        createdBy: {type: string}

    NewDependency:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {type: string, description: "A bead, or `external:…`."}
        type: {type: string, description: "`blocks` if left out. `blocks`, `conditional-blocks`, `waits-for` and `parent-child` affect readiness; no other type does."}
        metadata: {type: string, description: 'JSON text. `{"gate":"any-children"}` lets one closed child release a `waits-for` edge.'}

    DependencyRequest:
      type: object
      additionalProperties: false
      properties:
        type: {type: string, description: "`blocks` if left out."}
        metadata: {type: string}

    NewBead:
      type: object
      additionalProperties: false
      required: [title]
      properties:
        id: {type: string, description: "Left out: `PARENT.n` under a parent, else the project's prefix and a few random characters."}
        title: {type: string}
        type: {type: string, description: "`task` if left out."}
        priority: {type: integer, minimum: 0, maximum: 4, description: 2 if left out., x-go-type-skip-optional-pointer: false}
        labels: {type: array, items: {type: string}}
        parent: {type: string}
        inheritLabels: {type: boolean, description: Whether it takes its parent's labels. True if left out; a plan's beads never do., x-go-type-skip-optional-pointer: false}
        dependencies: {type: array, items: {$ref: "#/components/schemas/NewDependency"}}
        dependsOn: {type: array, items: {type: string}, description: Short for dependencies of type `blocks`.}
        blocks: {type: array, items: {type: string}, description: Beads that get a `blocks` edge to this one. Not in a plan.}
        description: {type: string}
        design: {type: string}
        acceptanceCriteria: {type: string}
        notes: {type: string}
        externalRef: {type: string}
        assignee: {type: string}
        owner: {type: string}
        estimatedMinutes: {type: integer, minimum: 0, x-go-type-skip-optional-pointer: false}
        deferUntil: {type: string, format: date-time}
        dueAt: {type: string, format: date-time}

    BeadPatch:
      type: object
      additionalProperties: false
      properties:
        ifVersion: {type: integer, format: int64, minimum: 1, description: 409 `version_conflict` unless the bead still has this version.}
        claim: {allOf: [$ref: "#/components/schemas/ClaimRequest"], description: Claim it first; the other fields change only if that succeeds., x-go-type-skip-optional-pointer: false}
        title: {type: string, x-go-type-skip-optional-pointer: false}
        type: {type: string, x-go-type-skip-optional-pointer: false}
        status: {type: string, description: "`open` also clears the assignee, unless one is given. `closed` follows the rules of close.", x-go-type-skip-optional-pointer: false}
        priority: {type: integer, minimum: 0, maximum: 4, x-go-type-skip-optional-pointer: false}
        assignee: {type: string, nullable: true}
        parent: {type: string, nullable: true, description: Replaces all its parents; null or empty leaves none.}
        description: {type: string, x-go-type-skip-optional-pointer: false}
        design: {type: string, x-go-type-skip-optional-pointer: false}
        acceptanceCriteria: {type: string, x-go-type-skip-optional-pointer: false}
        notes: {type: string, x-go-type-skip-optional-pointer: false}
        appendNotes: {type: string}
        externalRef: {type: string, x-go-type-skip-optional-pointer: false}
        estimatedMinutes: {type: integer, minimum: 0, nullable: true}
        deferUntil: {type: string, format: date-time, nullable: true}
        dueAt: {type: string, format: date-time, nullable: true}
        labels: {type: array, items: {type: string}, description: Replaces them all., x-go-type-skip-optional-pointer: false}
        addLabels: {type: array, items: {type: string}}
        removeLabels: {type: array, items: {type: string}}

    ClaimRequest:
      type: object
      additionalProperties: false
      properties:
        assignee: {type: string, description: The actor if left out.}
        lease: {$ref: "#/components/schemas/Duration"}
        force: {type: boolean, description: Claim it although it is blocked or deferred. Another's claim is never taken.}

    ClaimNextRequest:
      type: object
      additionalProperties: false
      properties:
        assignee: {type: string, description: The actor if left out.}
        lease: {$ref: "#/components/schemas/Duration"}
        parent: {type: string}
        labels: {type: array, items: {type: string}}
        labelsAny: {type: array, items: {type: string}}
        type: {type: string}
        priority: {type: integer, minimum: 0, maximum: 4, x-go-type-skip-optional-pointer: false}

    CloseRequest:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string}
        force: {type: boolean, description: "Close it although it is blocked, or an epic with open children."}

    Reason:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string}

    Why:
      type: object
      required: [obstacles]
      properties:
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}}

    Comment:
      type: object
      required: [id, author, text]
      properties:
        id: {type: string}
        author: {type: string}
        text: {type: string}
        createdAt: {type: string, format: date-time}

    NewComment:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string, minLength: 1}

    CommentPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Comment"}}
        next: {$ref: "#/components/schemas/Cursor"}

    BeadFile:
      description: The bead, with what its worker needs to know.
      allOf:
        - $ref: "#/components/schemas/Bead"
        - type: object
          required: [attempt, results, comments]
          properties:
            attempt: {type: integer, description: From 1.}
            results: {type: array, items: {$ref: "#/components/schemas/BeadResult"}, description: Of the closed beads that it has an edge to.}
            comments: {type: array, items: {$ref: "#/components/schemas/Comment"}}
            lastFailure: {$ref: "#/components/schemas/LastFailure"}
            children: {type: array, items: {$ref: "#/components/schemas/BeadResult"}, description: For a validator. The epic's descendants.}
            round: {type: integer, description: For a validator. From 1.}
            rounds: {type: array, items: {$ref: "#/components/schemas/Round"}, description: For a validator. The verdicts so far.}

    BeadResult:
      type: object
      required: [id, title, status]
      properties:
        id: {type: string}
        title: {type: string}
        status: {type: string}
        description: {type: string}
        reason: {type: string}
        output: {description: Any JSON.}

    LastFailure:
      type: object
      x-go-type-skip-optional-pointer: false
      required: [cause, logTail]
      properties:
        cause: {type: string}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
        logTail: {type: string}

    # Work at a glance

    Stage:
      type: string
      description: |
        `failed`: its attempts are spent, it was canceled, or it is a parked or degraded epic. `running`: a peer or a claim holds it.
        `ready`: as `listReady` has it, but for an epic with open children. `done`: closed. `blocked`: every other live bead.
      enum: [failed, blocked, ready, running, done]

    StageCounts:
      type: object
      required: [failed, blocked, ready, running, done]
      properties:
        failed: {type: integer}
        blocked: {type: integer}
        ready: {type: integer}
        running: {type: integer}
        done: {type: integer}

    Card:
      type: object
      description: A bead in brief.
      required: [id, title, type, status, priority, labels, stage]
      properties:
        id: {type: string}
        title: {type: string}
        type: {type: string}
        status: {type: string}
        priority: {type: integer}
        labels: {type: array, items: {type: string}}
        stage: {$ref: "#/components/schemas/Stage"}
        phase: {type: string, description: "Of an epic's validation: `awaiting`, `passed`, `parked` or `degraded`."}
        assignee: {type: string}
        agentId: {type: string, description: Where its current attempt runs.}
        failure: {type: string}
        blockedBy: {type: array, items: {type: string}, description: On a board only.}
        startedAt: {type: string, format: date-time}
        closedAt: {type: string, format: date-time}
        retryAt: {type: string, format: date-time}
        heldUntil: {type: string, format: date-time, description: "The end of its own deferral, or its parent's."}

    Board:
      type: object
      required: [counts, cards]
      properties:
        counts: {$ref: "#/components/schemas/StageCounts"}
        cards: {type: array, items: {$ref: "#/components/schemas/Card"}, description: Stage by stage.}

    Graph:
      type: object
      required: [cards, edges, beyond, truncated]
      properties:
        cards: {type: array, items: {$ref: "#/components/schemas/Card"}, description: By id.}
        edges: {type: array, items: {$ref: "#/components/schemas/GraphEdge"}}
        beyond: {type: object, additionalProperties: {type: integer}, description: "For each bead with edges to beads that are left out: how many, counted up to 1,000."}
        truncated: {type: boolean, description: "`limit` left out beads that belong."}

    GraphEdge:
      type: object
      required: [id, target, type]
      properties:
        id: {type: string, description: "The bead that waits, or the child."}
        target: {type: string}
        type: {type: string}

    Overview:
      type: object
      required: [projects, throughput]
      properties:
        projects: {type: array, items: {$ref: "#/components/schemas/ProjectOverview"}, description: By name.}
        throughput: {type: array, items: {type: integer}, description: "Beads closed in each of the last 60 minutes by the clock, oldest first. The last minute is not over."}

    ProjectOverview:
      type: object
      required: [name, counts, attention]
      properties:
        name: {type: string}
        counts: {$ref: "#/components/schemas/StageCounts"}
        attention:
          type: array
          description: Up to five epics that are parked, degraded or wait for a verdict that no validator will give; then up to five failed beads. `counts` leaves epics out.
          items: {$ref: "#/components/schemas/Card"}

    # Epics

    Verdict:
      type: object
      required: [met]
      properties:
        met: {type: boolean, description: "Did all that shipped meet the epic's goals, in letter and spirit?"}
        summary: {type: string}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        structural: {type: array, items: {$ref: "#/components/schemas/Finding"}}

    Gap:
      type: object
      required: [title]
      properties:
        title: {type: string}
        why: {type: string}
        acceptance: {type: string}
        type: {type: string, description: "`task`, `bug` or `chore`; anything else becomes `task`."}
        labels: {type: array, items: {type: string}}
        dependsOn: {type: array, items: {type: string}, description: "Titles of other gaps in this verdict, or ids of beads."}

    Finding:
      type: object
      required: [title]
      properties:
        title: {type: string}
        why: {type: string}
        category: {type: string}
        labels: {type: array, items: {type: string}}

    Round:
      type: object
      required: [round, verdict, by, at]
      properties:
        round: {type: integer}
        verdict: {$ref: "#/components/schemas/Verdict"}
        by: {type: string}
        at: {type: string, format: date-time}

    EpicState:
      type: string
      description: |
        `working`: it has open children, or none. `complete`: its children were closed by an import, so no validation has started.
        `awaiting-verdict`: a validator will run, or a verdict must be posted. `validating`: its validator runs.
        `passed`: only its docs bead is left. `parked` and `degraded` need an operator.
      enum: [working, complete, awaiting-verdict, validating, passed, parked, degraded, closed]

    Epic:
      type: object
      required: [id, title, state, children, closedChildren, rounds]
      properties:
        id: {type: string}
        title: {type: string}
        state: {$ref: "#/components/schemas/EpicState"}
        reason: {type: string, description: Why it is parked or degraded.}
        children: {type: integer}
        closedChildren: {type: integer}
        rounds: {type: array, items: {$ref: "#/components/schemas/Round"}}

    EpicPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Epic"}}
        next: {$ref: "#/components/schemas/Cursor"}

    # Agents

    Agent:
      type: object
      required: [id, state, enabled, capacity, defaultCapacity, capacityOverride, capacityPending, occupied, runtimes, labels, secrets, lastSeen]
      properties:
        id: {type: string}
        state: {type: string, enum: [online, offline]}
        enabled: {type: boolean}
        capacity: {type: integer, description: The limit now.}
        defaultCapacity: {type: integer}
        capacityOverride: {type: integer, nullable: true}
        capacityPending: {type: boolean, description: The agent has not yet acknowledged the last change.}
        occupied: {type: integer, description: "Slots held, by every project and run."}
        runtimes: {type: array, items: {type: string}}
        labels: {type: array, items: {type: string}}
        secrets: {type: array, items: {type: string}, description: Names only.}
        bindMounts: {type: boolean}
        version: {type: string}
        lastSeen: {type: string, format: date-time}
        drainAt: {type: string, format: date-time, description: When its remaining peers are stopped.}
        trouble: {type: string, description: Why it is unfit or backed off.}

    AgentPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Agent"}}
        next: {$ref: "#/components/schemas/Cursor"}

    CapacityRequest:
      type: object
      additionalProperties: false
      required: [capacity]
      properties:
        capacity: {type: integer, minimum: 1, maximum: 1000000, nullable: true, description: Null removes the override.}

    EnabledRequest:
      type: object
      additionalProperties: false
      required: [enabled]
      properties:
        enabled: {type: boolean}

    DrainRequest:
      type: object
      additionalProperties: false
      properties:
        deadline: {$ref: "#/components/schemas/Duration"}

    Registration:
      type: object
      description: Unknown fields are ignored, so that versions can mix.
      required: [id, instance, defaultCapacity, runtimes]
      properties:
        id: {type: string}
        instance: {type: string, minLength: 1, maxLength: 255, description: Random for each process.}
        defaultCapacity: {type: integer, minimum: 1, maximum: 1000000}
        runtimes: {type: array, maxItems: 16, items: {type: string, maxLength: 255}, description: "`docker`, `process` or both."}
        hostId: {type: string, maxLength: 255, description: Random for each state folder.}
        labels: {type: array, maxItems: 256, items: {type: string, maxLength: 255}}
        secrets: {type: array, maxItems: 256, items: {type: string, maxLength: 255}}
        bindMounts: {type: boolean}
        version: {type: string, maxLength: 255}

    Welcome:
      type: object
      required: [capacity, capacityRevision, installation]
      properties:
        capacity: {type: integer, description: The wanted capacity.}
        capacityRevision: {type: integer, format: int64}
        installation: {type: string, description: Random for each database.}

    Report:
      type: object
      description: Unknown fields are ignored, so that versions can mix.
      required: [instance, seq]
      properties:
        instance: {type: string}
        seq: {type: integer, format: int64, minimum: 1, description: Rises with every try.}
        capacityRevision: {type: integer, format: int64, description: The last one applied.}
        peers: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/PeerReport"}, description: The peers that changed. An entry that makes no sense is skipped.}
        unfit: {type: object, additionalProperties: {type: string}, description: "The runtimes that cannot be used now, each with the reason."}
        waitMs: {type: integer, minimum: 0}
        leaving: {type: boolean, description: "A clean shutdown: the agent is offline at once, and another process may take its id."}

    PeerReport:
      type: object
      description: |
        It may skip states. The first entry that is `removed`, or `exited` with an `exitCode` or `error`, decides the outcome,
        so it must carry the result too.
      required: [id, state]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/PeerState"}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
        error: {type: string, description: "What went wrong, in words."}
        fault: {$ref: "#/components/schemas/Fault"}
        result: {type: string, format: byte, description: "The worker's result file, up to 1 MiB."}
        resultError: {type: string, description: Why a result file that exists could not be read.}
        log: {type: string, format: byte, description: Output that may not have been sent yet. Overlaps are dropped.}
        logOffset: {type: integer, format: int64, description: The position of `log` in all that the peer printed.}
        address: {type: string, description: Its IP address on the network that its worker names.}
        health: {type: string, description: "For a running peer with a health check: `starting`, `healthy` or `unhealthy`."}

    Fault:
      type: string
      description: |
        Why a peer ended other than by its own exit. `host`: the agent could start nothing, so it is backed off.
        `start`: this worker could not start here (no such image, command or network), so only it is backed off here.
        `timeout`: it outran its time-out. `lost`: it was started and cannot be found, or its exit cannot be trusted.
      enum: [host, start, timeout, lost]

    Assignment:
      type: object
      required: [capacity, capacityRevision, peers]
      properties:
        capacity: {type: integer, description: The wanted capacity.}
        capacityRevision: {type: integer, format: int64}
        peers: {type: array, items: {$ref: "#/components/schemas/AssignedPeer"}, description: Every peer that holds a slot here.}
        heartbeatMs: {type: integer, description: "The longest that a reply is held, and that an agent should let pass between syncs."}

    AssignedPeer:
      type: object
      required: [id, state, desired]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/PeerState"}
        desired: {$ref: "#/components/schemas/Desired"}
        spec: {$ref: "#/components/schemas/PeerSpec"}

    PeerSpec:
      type: object
      x-go-type-skip-optional-pointer: false
      description: Sent while the peer is wanted and is `reserved` or `starting`.
      required: [worker, token, env]
      properties:
        worker: {$ref: "#/components/schemas/Worker"}
        token: {type: string, description: The peer's own.}
        env: {type: object, additionalProperties: {type: string}, description: "The HEDDLE_ variables that say who it is. The agent adds the URL, the token and the files."}
        beadFile: {type: boolean, description: It gets a bead file and may write a result file.}

    # Peers

    PeerState:
      type: string
      description: It only moves forward. Every state but `removed` holds a slot.
      enum: [reserved, starting, running, stopping, exited, removed]

    Desired:
      type: string
      enum: [run, stop]

    Outcome:
      type: string
      description: |
        `succeeded`: exit 0. `postponed`: exit 75. `failed`: any other exit. `stopped`: it ended after being asked to.
        `start-failed`: the worker could not start on that agent. `host-fault`: the agent could start nothing.
      enum: [succeeded, failed, postponed, timed-out, stopped, lost, start-failed, host-fault]

    Peer:
      type: object
      required: [id, agentId, state, desired, ready, reservedAt]
      properties:
        id: {type: string}
        agentId: {type: string}
        state: {$ref: "#/components/schemas/PeerState"}
        desired: {$ref: "#/components/schemas/Desired"}
        stopReason: {type: string}
        ready: {type: boolean, description: "It is running, and healthy if it has a health check."}
        outcome: {$ref: "#/components/schemas/Outcome"}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
        error: {type: string}
        project: {type: string}
        beadId: {type: string}
        attempt: {type: integer, description: From 1. A peer that spends no attempt shares its number with the next.}
        validator: {type: boolean}
        result: {type: string, description: The text of its result file. Not in lists.}
        runId: {type: string}
        group: {type: string}
        index: {type: integer, description: "Within its group, from 0.", x-go-type-skip-optional-pointer: false}
        lifetimeMs: {type: integer, format: int64, description: As drawn; counted from `runningAt`.}
        address: {type: string}
        reservedAt: {type: string, format: date-time}
        startingAt: {type: string, format: date-time}
        runningAt: {type: string, format: date-time}
        stoppingAt: {type: string, format: date-time}
        exitedAt: {type: string, format: date-time}
        removedAt: {type: string, format: date-time}

    PeerPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Peer"}}
        next: {$ref: "#/components/schemas/Cursor"}

    # Runs

    Scenario:
      type: object
      additionalProperties: false
      required: [phases]
      properties:
        name: {type: string}
        seed: {type: integer, format: int64, description: "Fixes every draw and random placement. Left out, one is chosen and shown on the run.", x-go-type-skip-optional-pointer: false}
        phases: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Phase"}}

    Phase:
      type: object
      additionalProperties: false
      description: Each action takes only the fields that name it.
      required: [action]
      properties:
        action: {type: string, enum: [join, wait-ready, leave, wait, wait-jobs, stop-all]}
        group: {type: string, description: "join, wait-ready, leave. `default` if left out."}
        count: {type: integer, minimum: 1, description: "join: peers in each execution, 1 if left out. leave: how many, drawn by the seed; all if left out."}
        repeat: {type: integer, minimum: 1, description: "join: executions, one after another; 1 if left out."}
        parallel: {type: boolean, description: "join. If false, the next peer is reserved once the last one runs, ends or is lost."}
        parallelism: {type: integer, minimum: 1, description: "join: the most peers reserved or starting at once."}
        interval: {$ref: "#/components/schemas/Span"}
        lifetime: {$ref: "#/components/schemas/Span"}
        await: {type: boolean, description: "join. If false, it goes on in the background under the name in `job`.", x-go-type-skip-optional-pointer: false}
        job: {type: string, description: "join: its name in the background."}
        onError: {type: string, enum: [fail, continue], description: "join: whether a peer that cannot start fails the run."}
        placement: {$ref: "#/components/schemas/Placement"}
        agentId: {type: string, description: join.}
        agentLabels: {type: array, items: {type: string}, description: join.}
        peer: {$ref: "#/components/schemas/Worker"}
        ratio: {type: number, format: double, description: "wait-ready: the share of the group that must be ready; 1 if left out."}
        timeout: {$ref: "#/components/schemas/Duration"}
        duration: {$ref: "#/components/schemas/Span"}
        jobs: {type: array, items: {type: string}, description: "wait-jobs: which; all if left out."}

    Span:
      description: A fixed duration, or a distribution to draw one from.
      x-go-type-skip-optional-pointer: false
      oneOf:
        - $ref: "#/components/schemas/Duration"
        - $ref: "#/components/schemas/Distribution"

    Distribution:
      type: object
      additionalProperties: false
      description: |
        exponential takes `mean`; normal and log-normal, `mean` and `stddev`; pareto and gamma, `shape` and `scale`;
        poisson, `mean` and the `unit` that it counts (1s if left out). A draw is held between `min` and `max`.
      required: [distribution]
      properties:
        distribution: {type: string, enum: [exponential, normal, log-normal, pareto, gamma, poisson]}
        mean: {$ref: "#/components/schemas/Duration"}
        stddev: {$ref: "#/components/schemas/Duration"}
        shape: {type: number, format: double}
        scale: {$ref: "#/components/schemas/Duration"}
        unit: {$ref: "#/components/schemas/Duration"}
        min: {$ref: "#/components/schemas/Duration"}
        max: {$ref: "#/components/schemas/Duration"}

    ScenarioSummary:
      type: object
      required: [name, phases, peers]
      properties:
        name: {type: string}
        phases: {type: integer}
        peers: {type: integer, description: How many its joins start in all.}

    RunState:
      type: string
      description: A run that is stopped or fails is `stopping` until all its peers are removed.
      enum: [running, stopping, completed, failed, canceled]

    Run:
      type: object
      required: [id, name, state, seed, generation, phases, groups, createdAt]
      properties:
        id: {type: string}
        name: {type: string}
        state: {$ref: "#/components/schemas/RunState"}
        error: {type: string, description: Why it failed.}
        seed: {type: integer, format: int64}
        generation: {type: integer, description: "Rises with each stop, failure and stop-all."}
        phases: {type: array, items: {$ref: "#/components/schemas/PhaseProgress"}}
        groups: {type: array, items: {$ref: "#/components/schemas/GroupProgress"}}
        createdAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}

    PhaseProgress:
      type: object
      required: [action, summary, state]
      properties:
        action: {type: string}
        summary: {type: string, example: join 75 to workers}
        state: {type: string, enum: [pending, active, done, aborted]}
        waitingFor: {type: string, description: What an active phase waits for.}
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}, description: Why no agent can take the peer that a join has due.}

    GroupProgress:
      type: object
      required: [name, planned, reserved, holding, ready, outcomes]
      properties:
        name: {type: string}
        planned: {type: integer}
        reserved: {type: integer, description: "So far, whatever became of them."}
        holding: {type: integer, description: Those that hold a slot now.}
        ready: {type: integer}
        outcomes: {type: object, additionalProperties: {type: integer}}

    RunPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next: {$ref: "#/components/schemas/Cursor"}

    # Events and tokens

    Event:
      type: object
      required: [cursor, at, kind, actor, detail]
      properties:
        cursor: {type: string}
        at: {type: string, format: date-time}
        kind:
          type: string
          description: |
            `bead.created`, `.imported`, `.updated`, `.claimed`, `.released`, `.closed`, `.reopened`, `.failed`, `.canceled`, `.deleted`, `.commented`;
            `dependency.added`, `.removed`; `attempt.started`, `.ended` (the bead did not close or fail for good);
            `epic.awaiting`, `.verdict`, `.parked`, `.degraded`, `.stale`; `project.updated`, `.paused`, `.resumed`, `.deleted`;
            `agent.registered`, `.updated`, `.forgotten`; `peer.stopped`; `run.started`, `.stopped`, `.ended`. More may come.
        actor: {type: string}
        detail: {type: string, description: "What happened, in words."}
        project: {type: string}
        beadId: {type: string}
        peerId: {type: string}
        agentId: {type: string}
        runId: {type: string}

    EventPage:
      type: object
      required: [items, next, cursor]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {$ref: "#/components/schemas/Cursor"}
        cursor: {type: string, description: "Where to go on from later, even when `next` is null."}

    Role:
      type: string
      enum: [admin, member, reader, agent]

    NewToken:
      type: object
      additionalProperties: false
      required: [role]
      properties:
        role: {$ref: "#/components/schemas/Role"}
        name: {type: string, maxLength: 255}
        project: {type: string, description: "For a member or reader: the one project that it may see."}
        agentId: {type: string, maxLength: 255, description: "For an agent: the one id that it may use."}
        expiresIn: {$ref: "#/components/schemas/Duration"}

    Token:
      type: object
      required: [id, name, role, createdAt]
      properties:
        id: {type: string}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        project: {type: string}
        agentId: {type: string}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
        secret: {type: string, description: Only in the reply that creates it.}

    TokenPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {$ref: "#/components/schemas/Cursor"}

    SignInLink:
      type: object
      required: [path, code, expiresAt]
      properties:
        path: {type: string, example: "/login?code=CODE", description: To follow the controller's address.}
        code: {type: string}
        expiresAt: {type: string, format: date-time}

    Session:
      type: object
      required: [secret, expiresAt]
      properties:
        secret: {type: string}
        expiresAt: {type: string, format: date-time}

    Caller:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        project: {type: string, description: The one project that it may see.}
