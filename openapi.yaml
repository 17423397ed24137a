openapi: 3.0.3
info:
  title: Heddle
  version: "1"
  license: {name: Apache-2.0, url: "https://www.apache.org/licenses/LICENSE-2.0"}
  description: |
    Heddle runs a graph of work (**beads**) on a fleet of hosts (**agents**). A **peer** is one container or
    host process that holds one slot on one agent: an attempt at a bead, or a member of a **run**.

    A list is `{"items": [...], "next": CURSOR or null}`; pass `next` as `after` for the following page.
    An error is `application/problem+json`, with a stable `code` and a `detail` that names the cause.
    Each operation lists the codes that it may give, as the examples of each status.
    A duration is a string such as `90s` or `1h30m`.

    An admin token may call every operation. `x-roles` lists who else may: `member`, `reader`, `agent`,
    `worker` (the token of a bead's peer), `run-peer` and `sign-in-link` (a link's code). A body may be 1 MiB, unless `x-max-body-mib` says otherwise.
    With `x-max-at-once`, a replica answers only so many calls at a time; others wait, then get 503. Calls with `x-transfer` share such a limit.
    A change is recorded under the name in the `Heddle-Actor` header (percent-encoded), else the token's name.
servers:
  - url: /api/v1
security:
  - bearer: []
tags:
  - {name: projects, description: Settings and progress of a graph of work}
  - {name: beads, description: The graph itself}
  - {name: epics, description: Validation of epics}
  - {name: plans, description: "Beads from a design, and reshaping open beads, by a planner"}
  - {name: landing, description: "Changes, and the branch that they land on"}
  - {name: agents, description: "The fleet, and the protocol that agentd speaks"}
  - {name: peers, description: Containers and host processes}
  - {name: storage, description: "The content of files, which agents and the CLI send and fetch"}
  - {name: runs, description: Scenarios that start groups of peers}
  - {name: events, description: "What changed, and who changed it"}
  - {name: webhooks, description: URLs that events are posted to}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /inbox:
    get:
      operationId: listInbox
      tags: [projects]
      summary: List all that needs a person, oldest first
      description: |
        One cause is one item, which leaves when the cause does. What a person set aside is not listed.
        A token for one project sees only that project's items and, with `withAgents`, those about agents.
      x-roles: [member, reader]
      parameters:
        - {name: project, in: query, description: Keep this project's items., schema: {type: string}}
        - {name: only, in: query, description: "With `project`: an item has `holdsWork` only if the work of this bead or its descendants waits on it.", schema: {type: string}}
        - {name: withAgents, in: query, description: "With `project`: also keep the items about agents, which belong to no project.", schema: {type: boolean}}
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/InboxPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /inbox/dismiss:
    post:
      operationId: dismissInbox
      tags: [projects]
      summary: Clear the inbox of items about things that have ended
      description: Those are the items that are `dismissible`. With no `ids`, all that the caller sees are cleared. An id that is not in the inbox is ignored.
      x-roles: [member]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/DismissRequest"}}}}
      responses:
        "200": {description: The items that were cleared, content: {application/json: {schema: {$ref: "#/components/schemas/Dismissed"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_ended: {$ref: "#/components/examples/not_ended"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects:
    get:
      operationId: listProjects
      tags: [projects]
      summary: List projects, by name
      description: A token for one project, or a worker's, sees only that project. Only an admin sees the values of workers' `env` and `files`.
      x-roles: [member, reader, worker]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/ProjectPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    put:
      operationId: putProject
      tags: [projects]
      summary: Create a project, or replace its settings
      description: |
        `{}` is a plain tracker, with nothing dispatched. What is left out goes back to its default.
        Beads stay, and so do running peers: a changed worker reaches those reserved afterwards.
        The body may be what `getProject` gave an admin: the fields of that which are no settings are ignored.
      x-ignored-fields: [name, createdAt, pause, lease, folder]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "201": {$ref: "#/components/responses/ProjectReply"}
        "400":
          description: The request is invalid
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                invalid: {$ref: "#/components/examples/invalid"}
                unknown_worker: {$ref: "#/components/examples/unknown_worker"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: deleteProject
      tags: [projects]
      summary: Delete a project, with its beads and their history
      description: Its peers, logs and events go too. Tokens for its name stay, and open a later project of that name.
      responses:
        "204": {description: Deleted}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_busy: {$ref: "#/components/examples/project_busy"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/folder:
    parameters: [$ref: "#/components/parameters/projectParam"]
    put:
      operationId: bindFolder
      tags: [projects]
      summary: Record which folder a project belongs to
      description: |
        The folder is stored if the project has none, or with `replace`. The reply has the one that is then stored.
        The controller only keeps it: a client compares it with its own folder, so that unrelated ones share no project.
      x-roles: [member]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/FolderBinding"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        Without `source`, `settings` replace all the project's, and no bead is withdrawn.
      x-roles: [member]
      x-max-body-mib: 256
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
      responses:
        "200": {description: What changed, content: {application/json: {schema: {$ref: "#/components/schemas/PlanResult"}}}}
        "400":
          description: The request is invalid
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                invalid: {$ref: "#/components/examples/invalid"}
                unknown_worker: {$ref: "#/components/examples/unknown_worker"}
                too_deep: {$ref: "#/components/examples/too_deep"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                cycle: {$ref: "#/components/examples/cycle"}
                project_busy: {$ref: "#/components/examples/project_busy"}
                other_folder: {$ref: "#/components/examples/other_folder"}
                dispatch_leased: {$ref: "#/components/examples/dispatch_leased"}
                namesake_running: {$ref: "#/components/examples/namesake_running"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/import:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: importBeads
      tags: [projects]
      summary: Merge a bd file into the graph, all or nothing
      description: |
        Each line is merged with its bead field by field, and a bead may have several lines. An import never undoes
        a running attempt or brings back a deleted bead, and it starts no validation.
      x-roles: [member]
      x-max-body-mib: 512
      x-streamed-body: true
      requestBody:
        required: true
        content:
          application/x-ndjson:
            schema: {type: string, format: binary}
            example: '{"id":"shop-1","title":"Design the API","status":"open","priority":2,"issue_type":"task","updated_at":"2030-01-31T09:00:00Z"}'
      responses:
        "200": {description: What changed, content: {application/json: {schema: {$ref: "#/components/schemas/ImportResult"}}}}
        "400": {$ref: "#/components/responses/InvalidEdgeReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                namesake_running: {$ref: "#/components/examples/namesake_running"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "200":
          description: One JSON object a line
          content:
            application/x-ndjson:
              schema: {type: string, format: binary}
              example: '{"id":"shop-1","title":"Design the API","status":"open","priority":2,"issue_type":"task","updated_at":"2030-01-31T09:00:00Z"}'
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/dispatch:
    parameters: [$ref: "#/components/parameters/projectParam"]
    patch:
      operationId: updateDispatch
      tags: [projects]
      summary: Change how a project dispatches, leaving its other settings
      description: A field that is left out keeps its value. Disabling dispatch, or narrowing it, stops no peer.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DispatchPatch"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/dispatch/lease:
    parameters: [$ref: "#/components/parameters/projectParam"]
    put:
      operationId: leaseDispatch
      tags: [projects]
      summary: Dispatch for a while, whatever `dispatch.enabled` says
      description: |
        This is how `heddle run` drives a project: if it is killed, the lease lapses and the project's own setting applies again.
        Repeat the call to renew.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DispatchLeaseRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                dispatch_leased: {$ref: "#/components/examples/dispatch_leased"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: releaseDispatch
      tags: [projects]
      summary: End the dispatch lease
      description: The project's own `dispatch.enabled` applies again. It succeeds if there is no lease.
      parameters:
        - {name: stopPeers, in: query, description: Also stop the project's peers. Their beads spend no attempt., schema: {type: boolean}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/pause:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: pauseProject
      tags: [projects]
      summary: Start no more peers; those that run go on
      description: It lasts until `until`, or else until it is resumed. Beads can still be claimed and closed.
      x-roles: [member]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/PauseRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/resume:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: resumeProject
      tags: [projects]
      summary: End a pause
      description: It also starts the count towards `pauseAfterFailures` again. It succeeds if there is no pause.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/ProjectReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/progress:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getProgress
      tags: [projects]
      summary: Where the work stands, at one instant
      description: Poll it until `settled` to wait for a project's work to end.
      x-roles: [member, reader, worker]
      parameters:
        - {name: only, in: query, description: Count only this bead and its descendants., schema: {type: string}}
      responses:
        "200": {description: The progress, content: {application/json: {schema: {$ref: "#/components/schemas/Progress"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/usage:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getUsage
      tags: [projects]
      summary: What a project's attempts have cost
      description: It counts every attempt that ran, of every kind and however it ended. Retention deletes none of it.
      x-roles: [member, reader, worker]
      parameters:
        - {name: bead, in: query, description: "Count only this bead's attempts. An epic's include its descendants'.", schema: {type: string}}
        - {name: since, in: query, description: Count only attempts that ended at this time or later., schema: {type: string, format: date-time}}
        - {name: by, in: query, description: Also give the sums for each of these., schema: {type: string, enum: [bead, epic, worker, day]}}
      responses:
        "200": {description: The sums, content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/results:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listResults
      tags: [beads]
      summary: List beads' parameters beside their outputs, oldest first
      description: A page ends early once it holds 8 MiB of outputs and parameters.
      x-roles: [member, reader, worker]
      parameters:
        - {name: bead, in: query, description: "List this bead and its descendants, without the epics and matrices among them. Left out: every bead that has parameters or an output.", schema: {type: string}}
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/ResultPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/stale:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getStale
      tags: [beads]
      summary: The closed beads whose worker, parameters, uploads or inputs have changed since they ran
      description: A bead is never listed if it was closed by hand or in another clone, landed a change, or has left its plan.
      x-roles: [member, reader, worker]
      parameters:
        - {name: bead, in: query, description: Look only at this bead and its descendants., schema: {type: string}}
      responses:
        "200": {description: The stale beads, content: {application/json: {schema: {$ref: "#/components/schemas/Stale"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/rerun:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: rerunBeads
      tags: [beads]
      summary: Reopen beads and all that depends on them, all or none
      description: |
        A matrix or an epic stands for its descendants. Closed ancestors are reopened too, failed beads get their attempts back, and running ones
        start again. Earlier attempts and their files stay. The reply lists the beads that changed.
      x-roles: [member]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RerunRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadIDsReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409": {$ref: "#/components/responses/KeyReusedReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/audit:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getAudit
      tags: [projects]
      summary: Find what would keep the open beads from running well
      description: The beads that no worker will get, what the others lack, how wide they can run, and the files that landed changes touched.
      x-roles: [member, reader, worker]
      x-max-at-once: 1
      parameters:
        - {name: epic, in: query, description: Report only on this bead and its descendants., schema: {type: string}}
      responses:
        "200": {description: The audit, content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/digest:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getDigest
      tags: [projects]
      summary: What happened in a project lately, and what waits for a person
      description: What landed or closed, what failed and why, and what it cost.
      x-roles: [member, reader]
      parameters:
        - {name: since, in: query, description: 24 hours ago if left out., schema: {type: string, format: date-time}}
      responses:
        "200": {description: The digest, content: {application/json: {schema: {$ref: "#/components/schemas/Digest"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/stats:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getStats
      tags: [projects]
      summary: Count beads by status, type, priority and readiness
      description: Unlike `getProgress`, it counts beads as a tracker does, whether or not they are dispatched.
      x-roles: [member, reader, worker]
      responses:
        "200": {description: The counts, content: {application/json: {schema: {$ref: "#/components/schemas/Stats"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/memories:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listMemories
      tags: [projects]
      summary: List what `remember` stored, by key
      description: Memories are notes for everyone who works on the project. `heddle prime` prints them, and a bd file carries them.
      x-roles: [member, reader, worker]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/MemoryPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/memories/{key}:
    parameters:
      - $ref: "#/components/parameters/projectParam"
      - {name: key, in: path, required: true, description: The memory's name., schema: {type: string, maxLength: 255}}
    put:
      operationId: putMemory
      tags: [projects]
      summary: Remember something for everyone who works on the project
      description: It replaces the memory that has the same key.
      x-roles: [member]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/MemoryValue"}}}}
      responses:
        "200": {description: The memory, content: {application/json: {schema: {$ref: "#/components/schemas/Memory"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/ready:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listReady
      tags: [beads]
      summary: List the beads that are ready, by priority, then newest first
      description: |
        A bead is ready when it is `open`, not deferred, and blocked by no edge. It may have an assignee.
        This is the list that `bd ready` gives.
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
        - $ref: "#/components/parameters/excludeLabelParam"
        - $ref: "#/components/parameters/excludeTypeParam"
        - {name: order, in: query, description: "By `priority` (the default); `oldest` first; or `hybrid`, which takes the last two days' beads by priority and then the rest, each oldest first.", schema: {type: string, enum: [priority, oldest, hybrid]}}
      responses:
        "200": {$ref: "#/components/responses/BeadPageReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/claim:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: claimNext
      tags: [beads]
      summary: Claim the first ready, unassigned bead
      description: The order is that of `listReady`, narrowed by the body's filters. Callers at the same time each get a different bead.
      x-roles: [member]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ClaimNextRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "204": {description: Nothing is ready}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409": {$ref: "#/components/responses/KeyReusedReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listBeads
      tags: [beads]
      summary: List and search beads
      description: Filters narrow each other. Deleted beads are listed only for `status=tombstone`.
      x-roles: [member, reader, worker]
      parameters:
        - {name: status, in: query, description: "Keep beads with any of these statuses, which commas may also separate. One that is not known, and that no bead has, is refused.", schema: {type: array, items: {type: string}}}
        - {name: live, in: query, description: Leave out closed and pinned beads., schema: {type: boolean}}
        - {name: blocked, in: query, description: Keep beads that other beads block., schema: {type: boolean}}
        - {name: failed, in: query, description: Keep beads whose attempts are spent., schema: {type: boolean}}
        - {name: parent, in: query, description: Keep this bead's direct children., schema: {type: string}}
        - {name: dependsOn, in: query, description: Keep beads with an edge of any type to this one., schema: {type: string}}
        - {name: dependencyOf, in: query, description: Keep beads that this one has an edge to., schema: {type: string}}
        - {name: externalRef, in: query, description: Keep beads with exactly this external reference., schema: {type: string}}
        - {name: partialId, in: query, description: Keep beads whose id contains this., schema: {type: string}}
        - {name: q, in: query, description: "Keep beads whose id, title, description or notes contain this, in any case.", schema: {type: string, maxLength: 1000}}
        - {name: order, in: query, description: "The field to sort by; `id` if left out. Times come newest first, and other texts than the id are compared in lower case. Ties go by priority, then newest first.", schema: {type: string, enum: [id, priority, title, status, type, assignee, created, updated, closed]}}
        - $ref: "#/components/parameters/labelParam"
        - $ref: "#/components/parameters/labelAnyParam"
        - $ref: "#/components/parameters/typeParam"
        - $ref: "#/components/parameters/priorityParam"
        - $ref: "#/components/parameters/assigneeParam"
        - $ref: "#/components/parameters/unassignedParam"
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
        - $ref: "#/components/parameters/excludeLabelParam"
        - $ref: "#/components/parameters/excludeTypeParam"
        - {name: id, in: query, description: "Keep the beads with these whole ids. One that no bead has is ignored.", schema: {type: array, items: {type: string}}}
        - {name: ready, in: query, description: "Keep the beads that `listReady` lists.", schema: {type: boolean}}
        - {name: noParent, in: query, description: "Keep beads that have no parent.", schema: {type: boolean}}
        - {name: ancestor, in: query, description: "Keep this bead's descendants, at any depth.", schema: {type: string}}
        - {name: neededBy, in: query, description: "Keep this bead and what it needs: its children and prerequisites, theirs, and so on.", schema: {type: string}}
        - {name: depth, in: query, description: "How many edges `dependsOn` and `dependencyOf` follow; 1 if left out. No path goes through a deleted bead.", schema: {type: integer, minimum: 1}}
        - {name: titleContains, in: query, description: "Keep beads whose title contains all of these, in any case.", schema: {type: array, maxItems: 100, items: {type: string, maxLength: 1000}}}
        - {name: priorityMin, in: query, description: "Keep beads whose priority is this number or higher.", schema: {type: integer, format: int64, minimum: 0, maximum: 4}}
        - {name: priorityMax, in: query, description: "Keep beads whose priority is this number or lower.", schema: {type: integer, format: int64, minimum: 0, maximum: 4}}
        - {name: createdAfter, in: query, description: "Keep beads that were created after this time.", schema: {type: string, format: date-time}}
        - {name: createdBefore, in: query, description: "Keep beads that were created before this time.", schema: {type: string, format: date-time}}
        - {name: updatedAfter, in: query, description: "Keep beads that were updated after this time.", schema: {type: string, format: date-time}}
        - {name: updatedBefore, in: query, description: "Keep beads that were updated before this time.", schema: {type: string, format: date-time}}
        - {name: closedAfter, in: query, description: "Keep beads that were closed after this time.", schema: {type: string, format: date-time}}
        - {name: closedBefore, in: query, description: "Keep beads that were closed before this time.", schema: {type: string, format: date-time}}
        - {name: reverse, in: query, description: "Reverse the order.", schema: {type: boolean}}
        - {name: count, in: query, description: "Also count the whole list, as `counts`: only its `total`, or by this field too.", schema: {type: string, enum: [total, status, type, priority, assignee, label]}}
      responses:
        "200": {$ref: "#/components/responses/BeadPageReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: createBead
      tags: [beads]
      summary: Create a bead, with its edges or not at all
      description: "A worker's bead is a follow-up: it is linked `discovered-from` to the worker's own, unless it has another edge to that."
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewBead"}}}}
      responses:
        "201": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidEdgeReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                bead_exists: {$ref: "#/components/examples/bead_exists"}
                cycle: {$ref: "#/components/examples/cycle"}
                superseded: {$ref: "#/components/examples/superseded"}
                idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/resolve:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: resolveBead
      tags: [beads]
      summary: Find the bead that a typed id means
      description: |
        It is the bead with that id, or else with that id after the project's prefix. The id of a deleted bead stands for no other.
        An error lists, as `candidates`, the beads that may have been meant. Every other operation takes only a whole id.
      x-roles: [member, reader, worker]
      parameters:
        - {name: id, in: query, required: true, description: The id as it was typed., schema: {type: string}}
        - {name: partial, in: query, description: "Also take a part that only one id has. Leave it out before a change, or a typo could change another bead.", schema: {type: boolean}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: Several ids have that part
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                ambiguous_id: {$ref: "#/components/examples/ambiguous_id"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/batch:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: createBeads
      tags: [beads]
      summary: Create several beads, all or none
      description: Each is created as by `createBead`. Wherever one names an id, it may name another of the batch by its `key`, in any order.
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewBeads"}}}}
      responses:
        "200": {description: "The beads, in the order of the request", content: {application/json: {schema: {$ref: "#/components/schemas/CreatedBeads"}}}}
        "400": {$ref: "#/components/responses/InvalidEdgeReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                bead_exists: {$ref: "#/components/examples/bead_exists"}
                cycle: {$ref: "#/components/examples/cycle"}
                superseded: {$ref: "#/components/examples/superseded"}
                idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: getBead
      tags: [beads]
      summary: Read a bead
      description: It comes with its edges, and with its readiness at this instant.
      x-roles: [member, reader, worker]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidEdgeReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                version_conflict: {$ref: "#/components/examples/version_conflict"}
                claimed: {$ref: "#/components/examples/claimed"}
                not_open: {$ref: "#/components/examples/not_open"}
                blocked: {$ref: "#/components/examples/blocked"}
                deferred: {$ref: "#/components/examples/deferred"}
                open_children: {$ref: "#/components/examples/open_children"}
                cycle: {$ref: "#/components/examples/cycle"}
                own_attempt: {$ref: "#/components/examples/own_attempt"}
                superseded: {$ref: "#/components/examples/superseded"}
                idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: deleteBead
      tags: [beads]
      summary: Delete a bead, leaving a tombstone so that no file brings it back
      description: Beads that waited on it become ready, but are not dispatched until their edge is removed. Deleting it again changes nothing.
      x-roles: [member]
      parameters:
        - {name: force, in: query, description: Delete it despite dependents., schema: {type: boolean}}
        - {name: reason, in: query, description: Kept in the tombstone., schema: {type: string}}
      responses:
        "204": {description: Deleted}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                has_dependents: {$ref: "#/components/examples/has_dependents"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
      description: There is one edge at most from a bead to another. A new edge does not stop an attempt that is under way.
      x-roles: [member, worker]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/DependencyRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidEdgeReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                cycle: {$ref: "#/components/examples/cycle"}
                superseded: {$ref: "#/components/examples/superseded"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: deleteDependency
      tags: [beads]
      summary: Remove an edge
      description: It succeeds if there is no such edge, as long as both beads exist.
      x-roles: [member, worker]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                superseded: {$ref: "#/components/examples/superseded"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/claim:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: claimBead
      tags: [beads]
      summary: Claim a bead, or renew your claim's lease
      description: The bead becomes `in_progress`, and is not dispatched. A worker's claim of its own bead succeeds and changes nothing.
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ClaimRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                claimed: {$ref: "#/components/examples/claimed"}
                not_open: {$ref: "#/components/examples/not_open"}
                blocked: {$ref: "#/components/examples/blocked"}
                deferred: {$ref: "#/components/examples/deferred"}
                superseded: {$ref: "#/components/examples/superseded"}
                idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/close:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: closeBead
      tags: [beads]
      summary: Close a bead, releasing its dependents
      description: |
        Closing a running bead stops its peer, and closing a closed one changes nothing.
        A worker's close of its own bead only records the reason; the bead closes when the worker exits 0.
      x-roles: [member, worker]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CloseRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                blocked: {$ref: "#/components/examples/blocked"}
                open_children: {$ref: "#/components/examples/open_children"}
                superseded: {$ref: "#/components/examples/superseded"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/reopen:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: reopenBead
      tags: [beads]
      summary: Set a bead back to open, unassigned and with all its attempts
      description: Its output is dropped, its peer is stopped if it has one, and its live dependents wait for it again. An open bead is left as it is.
      x-roles: [member]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409": {$ref: "#/components/responses/KeyReusedReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/retry:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: retryBead
      tags: [beads]
      summary: Give a failed bead its attempts back, or skip its wait for the next one
      description: A `blocked` bead becomes `open`, a change that waits on a red branch is tested again, and one whose reviewer gave no answer is reviewed again. For a parked or degraded epic, use `validateEpic`.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_failed: {$ref: "#/components/examples/not_failed"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/retry-clean:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: retryBeadClean
      tags: [beads]
      summary: Retry a bead from the branch's tip, without the work that its attempts saved
      description: A change of the bead's that is on its way is withdrawn.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_failed: {$ref: "#/components/examples/not_failed"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/cancel:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: cancelBead
      tags: [beads]
      summary: Stop a bead's peer, and leave the bead `blocked` until it is retried
      description: An open bead can be canceled before it starts. An epic that awaits a verdict becomes degraded.
      x-roles: [member]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_running: {$ref: "#/components/examples/not_running"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/approve:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: approveBead
      tags: [beads]
      summary: Let a bead go that is held for approval, or its change
      description: Only an admin approves a change to a protected path. A plan's id approves the whole plan. It also lets one go whose line in a bd file could not be read whole. Approving a bead that is not held changes nothing.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_held: {$ref: "#/components/examples/not_held"}
                plan_stale: {$ref: "#/components/examples/plan_stale"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/reject:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: rejectBead
      tags: [beads]
      summary: Send a bead's change back to a worker, or close a held bead, with a reason
      description: A plan's id closes the beads that are held with it, or stops its planner. Rejecting it again with the same reason changes nothing.
      x-roles: [member]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Rejection"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_held: {$ref: "#/components/examples/not_held"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/ask:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: askQuestion
      tags: [beads]
      summary: Have the calling worker's bead wait for an answer
      description: Once the worker has exited, however it does, its work is kept and the bead is in the inbox as a `question`. No attempt is spent.
      x-roles: [worker]
      parameters:
        - $ref: "#/components/parameters/idempotencyKeyParam"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_a_worker: {$ref: "#/components/examples/not_a_worker"}
                superseded: {$ref: "#/components/examples/superseded"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/answer:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: answerQuestion
      tags: [beads]
      summary: Answer a bead's question, and have it run again
      description: The answer becomes a comment, which the next attempt finds in its bead file and its task.
      x-roles: [member]
      parameters:
        - $ref: "#/components/parameters/idempotencyKeyParam"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_held: {$ref: "#/components/examples/not_held"}
                not_failed: {$ref: "#/components/examples/not_failed"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/nudge:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: nudgeBead
      tags: [beads]
      summary: Stop a bead's attempt, and start it again with a message
      description: The peer is stopped gracefully, its work is kept, and no attempt is spent. The text becomes a comment, as an answer does.
      x-roles: [member]
      parameters:
        - $ref: "#/components/parameters/idempotencyKeyParam"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_running: {$ref: "#/components/examples/not_running"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/task:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: previewTask
      tags: [beads]
      summary: The task that a coder would be given for a bead
      description: It is that of the bead's running attempt, or else of its next one. It lacks what only a checkout can tell, such as the files in conflict.
      x-roles: [member, reader, worker]
      parameters:
        - {name: kind, in: query, description: "`work`, `review`, `validate` or `plan`. Left out, it is what the bead needs next.", schema: {type: string}}
      responses:
        "200": {description: The task, content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                bad_template: {$ref: "#/components/examples/bad_template"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/files:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: listBeadFiles
      tags: [beads]
      summary: Which peers hold a bead's files
      description: |
        A closed bead's files are those of the attempt that closed it, and an open bead's are its latest attempt's. A matrix has a folder for each child.
        An attempt that has nothing to tell of files is left out. `listPeerFiles` lists what is in a folder.
      x-roles: [member, reader, worker]
      parameters:
        - $ref: "#/components/parameters/attemptParam"
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/FileFolderPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAttemptReply"}
        "409": {$ref: "#/components/responses/FilesGoneReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/files/archive:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: getBeadArchive
      tags: [beads]
      summary: Download all of a bead's files
      description: It holds the folders that `listBeadFiles` lists.
      x-roles: [member, reader, worker]
      x-transfer: true
      parameters:
        - $ref: "#/components/parameters/attemptParam"
      responses:
        "200": {description: A tar archive, content: {application/x-tar: {schema: {type: string, format: binary}, example: "(the archive)"}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAttemptReply"}
        "409": {$ref: "#/components/responses/FilesGoneReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/why:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: explainBead
      tags: [beads]
      summary: Every reason that a bead is not starting
      description: It looks at the bead, at its blockers down to the root, at the project's settings and at the fleet.
      x-roles: [member, reader, worker]
      responses:
        "200": {description: Empty exactly when it could start now, content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/comments:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: listComments
      tags: [beads]
      summary: List a bead's comments, oldest first
      description: Those that came in a bd file are listed too.
      x-roles: [member, reader, worker]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/CommentPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: addComment
      tags: [beads]
      summary: Comment on a bead
      description: Its author is the actor. A worker may comment on its own bead and its follow-ups, and a validator on its epic.
      x-roles: [member, worker]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewComment"}}}}
      responses:
        "201": {description: The comment, content: {application/json: {schema: {$ref: "#/components/schemas/Comment"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                superseded: {$ref: "#/components/examples/superseded"}
                idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/beads/{id}/verdict:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: postVerdict
      tags: [epics]
      summary: Decide whether an epic met its goals
      description: Gaps become the epic's children, and structural findings become chores, in one transaction. A validator that is running is stopped.
      x-roles: [member]
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
      responses:
        "200": {$ref: "#/components/responses/EpicReply"}
        "400": {$ref: "#/components/responses/InvalidEdgeReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_an_epic: {$ref: "#/components/examples/not_an_epic"}
                no_verdict_awaited: {$ref: "#/components/examples/no_verdict_awaited"}
                cycle: {$ref: "#/components/examples/cycle"}
                idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/epics:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listEpics
      tags: [epics]
      summary: List epics with their progress, rounds and verdicts, by id
      description: An epic is a bead of the type `epic`.
      x-roles: [member, reader, worker]
      parameters:
        - {name: live, in: query, description: Leave out closed epics., schema: {type: boolean}}
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/EpicPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/epics/{id}:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: getEpic
      tags: [epics]
      summary: Read an epic's progress, rounds and verdicts
      description: "`getBead` has its text and its edges."
      x-roles: [member, reader, worker]
      responses:
        "200": {$ref: "#/components/responses/EpicReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_an_epic: {$ref: "#/components/examples/not_an_epic"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/epics/{id}/validate:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    post:
      operationId: validateEpic
      tags: [epics]
      summary: Start another round on an epic that is parked, degraded or was imported complete
      description: If a parked or degraded epic has open children, the round starts when they close. An epic that awaits a verdict is left as it is.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/EpicReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_an_epic: {$ref: "#/components/examples/not_an_epic"}
                not_open: {$ref: "#/components/examples/not_open"}
                open_children: {$ref: "#/components/examples/open_children"}
                no_children: {$ref: "#/components/examples/no_children"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/backfill:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: backfillEpics
      tags: [epics]
      summary: Validate the open epics whose children were all closed already
      description: An import starts no validation, so this is the step after one. The reply lists the epics that now await a verdict.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadIDsReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/plans:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: createPlan
      tags: [plans]
      summary: Have the planner turn documents into beads
      description: |
        It queues the planner, even while dispatch is off or paused, and replies at once. Read the plan until its state is no longer `planning`.
        Its beads are stored all or none, and held until the plan's id is approved as a bead's would be.
        If the same text has a plan that did not fail and was not rejected, the reply is that plan, and no planner runs.
      x-roles: [member]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PlanRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/PlanReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                no_planner: {$ref: "#/components/examples/no_planner"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/replans:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: createReplan
      tags: [plans]
      summary: Have the planner propose changes to open beads' types, footprints and edges
      description: It is a plan like any other, except that nothing changes until it is approved. If one of the same beads is being made, the reply is that one.
      x-roles: [member]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ReplanRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/PlanReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                no_planner: {$ref: "#/components/examples/no_planner"}
                not_open: {$ref: "#/components/examples/not_open"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/plans/{id}:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/beadParam"]
    get:
      operationId: getPlan
      tags: [plans]
      summary: A plan or a replan, with what its planner proposed
      description: Its id is also that of a bead, which is listed only for `type=heddle:plan`. The routes that approve, reject, retry and explain a bead take it.
      x-roles: [member, reader, worker]
      responses:
        "200": {$ref: "#/components/responses/PlanReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such project or plan
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_not_found: {$ref: "#/components/examples/project_not_found"}
                plan_not_found: {$ref: "#/components/examples/plan_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/changes:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: listChanges
      tags: [landing]
      summary: List changes, oldest first
      description: Each attempt that left its checkout changed has one, whether or not it succeeded.
      x-roles: [member, reader, worker]
      parameters:
        - {name: bead, in: query, description: Keep this bead's changes., schema: {type: string}}
        - {name: state, in: query, description: "Keep changes in this state, or in any of several with commas between.", schema: {type: string}}
        - {name: newestFirst, in: query, description: Reverse the order., schema: {type: boolean}}
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/ChangePage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoBeadReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/changes/{change}:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/changeParam"]
    get:
      operationId: getChange
      tags: [landing]
      summary: Read one change, with its files
      description: The output of each of its `runs` is the log of that peer.
      x-roles: [member, reader, worker]
      responses:
        "200": {description: The change, content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such project or change
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_not_found: {$ref: "#/components/examples/project_not_found"}
                change_not_found: {$ref: "#/components/examples/change_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/changes/{change}/diff:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/changeParam"]
    get:
      operationId: getChangeDiff
      tags: [landing]
      summary: What a change does to the commit that its worker started from
      description: A diff of over 4 MiB is cut short, and its last line says so.
      x-roles: [member, reader, worker]
      responses:
        "200": {description: A unified diff, content: {text/plain: {schema: {type: string, format: binary}, example: "diff --git a/a.txt b/a.txt\n"}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such project or change
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_not_found: {$ref: "#/components/examples/project_not_found"}
                change_not_found: {$ref: "#/components/examples/change_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/changes/{change}/approve:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/changeParam"]
    post:
      operationId: approveChange
      tags: [landing]
      summary: Approve this change and no other
      description: As `approveBead`, but it is refused once the change has been withdrawn or sent back.
      x-roles: [member]
      responses:
        "200": {description: The change, content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such project or change
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_not_found: {$ref: "#/components/examples/project_not_found"}
                change_not_found: {$ref: "#/components/examples/change_not_found"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_held: {$ref: "#/components/examples/not_held"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/changes/{change}/reject:
    parameters: [$ref: "#/components/parameters/projectParam", $ref: "#/components/parameters/changeParam"]
    post:
      operationId: rejectChange
      tags: [landing]
      summary: Send this change and no other back to a worker
      description: It spends no attempt.
      x-roles: [member]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Rejection"}}}}
      responses:
        "200": {description: The change, content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such project or change
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_not_found: {$ref: "#/components/examples/project_not_found"}
                change_not_found: {$ref: "#/components/examples/change_not_found"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_held: {$ref: "#/components/examples/not_held"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/branch:
    parameters: [$ref: "#/components/parameters/projectParam"]
    get:
      operationId: getBranch
      tags: [landing]
      summary: The branch as a host last saw it, and the changes on their way to it
      description: It asks no host to look. `fetchBranch` does.
      x-roles: [member, reader, worker]
      responses:
        "200": {description: The branch, content: {application/json: {schema: {$ref: "#/components/schemas/Branch"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                no_repository: {$ref: "#/components/examples/no_repository"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/branch/fetch:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: fetchBranch
      tags: [landing]
      summary: Have a host look at the remote now
      description: The reply waits up to ten seconds for that, and is `stale` if no host has looked by then. Hosts that could not reach the remote try again at once.
      x-roles: [member]
      responses:
        "200": {description: The branch, content: {application/json: {schema: {$ref: "#/components/schemas/Branch"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                no_repository: {$ref: "#/components/examples/no_repository"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /projects/{project}/branch/catch-up:
    parameters: [$ref: "#/components/parameters/projectParam"]
    post:
      operationId: catchUpBranch
      tags: [landing]
      summary: Merge the remote's HEAD into the branch, through the gate
      description: |
        It files a chore whose change is that merge. If the merge conflicts or fails the gate, the chore goes to a worker.
        While one such chore is not closed, it is returned and no other is filed. If no host can look at the remote now, the chore closes once one finds nothing to merge.
      x-roles: [member]
      responses:
        "200": {$ref: "#/components/responses/BeadReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                no_repository: {$ref: "#/components/examples/no_repository"}
                not_behind: {$ref: "#/components/examples/not_behind"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents:
    get:
      operationId: listAgents
      tags: [agents]
      summary: List agents, by id
      description: Offline agents are listed until they are forgotten.
      x-roles: [member, reader]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/AgentPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/register:
    post:
      operationId: registerAgent
      tags: [agents]
      summary: Announce an agentd process
      description: |
        A process registers once, then syncs. The current instance again changes nothing.
        The reply's `capacity` is the wanted one: the override, else the default.
      x-roles: [agent]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Registration"}}}}
      responses:
        "200": {description: Registered, content: {application/json: {schema: {$ref: "#/components/schemas/Welcome"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                agent_online: {$ref: "#/components/examples/agent_online"}
                other_host: {$ref: "#/components/examples/other_host"}
                replaced: {$ref: "#/components/examples/replaced"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}:
    parameters: [$ref: "#/components/parameters/agentParam"]
    get:
      operationId: getAgent
      tags: [agents]
      summary: Read an agent
      description: "`capacity` is the limit that placement keeps to now. It can be below the wanted one while `capacityPending` is true."
      x-roles: [member, reader]
      responses:
        "200": {$ref: "#/components/responses/AgentReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAgentReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: forgetAgent
      tags: [agents]
      summary: Forget a host that is gone for good
      description: Its peers count as lost, its slots are freed and its override is deleted.
      responses:
        "204": {description: Forgotten}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAgentReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                agent_online: {$ref: "#/components/examples/agent_online"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/sync:
    parameters: [$ref: "#/components/parameters/agentParam"]
    post:
      operationId: syncAgent
      tags: [agents]
      summary: Report what changed, and receive the whole assignment
      description: |
        A report that is refused changes nothing, liveness included. An agent that was forgotten gets 404, and may register again.
        With `waitMs`, the reply is held until there is news: a peer still `reserved`, a peer to stop that is not yet `stopping`,
        or a capacity revision other than the one reported. A report that lists peers is answered at once.
      x-roles: [agent]
      x-max-body-mib: 16
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
      responses:
        "200": {description: The assignment, content: {application/json: {schema: {$ref: "#/components/schemas/Assignment"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAgentReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                replaced: {$ref: "#/components/examples/replaced"}
                stale_seq: {$ref: "#/components/examples/stale_seq"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/work:
    parameters: [$ref: "#/components/parameters/agentParam"]
    post:
      operationId: saveWork
      tags: [agents]
      summary: Record the commit that was made of a worker's checkout
      description: It comes before the report of that peer's end. Repeating it changes nothing.
      x-roles: [agent]
      x-max-body-mib: 16
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SavedWork"}}}}
      responses:
        "204": {description: Recorded}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoPeerReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/git-tasks/{task}/start:
    parameters: [$ref: "#/components/parameters/agentParam", $ref: "#/components/parameters/taskParam"]
    post:
      operationId: startGitTask
      tags: [agents]
      summary: Learn what a git task of the assignment is to do
      description: It may be called again, as after a restart, and may then say something else.
      x-roles: [agent]
      responses:
        "200": {description: The task, content: {application/json: {schema: {$ref: "#/components/schemas/GitTask"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: The agent has no such task, or no longer
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                task_not_found: {$ref: "#/components/examples/task_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/git-tasks/{task}/finish:
    parameters: [$ref: "#/components/parameters/agentParam", $ref: "#/components/parameters/taskParam"]
    post:
      operationId: finishGitTask
      tags: [agents]
      summary: Report what a git task found and did
      description: It ends the task, which must have been started. A repeat gets 404.
      x-roles: [agent]
      x-max-body-mib: 16
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/GitTaskResult"}}}}
      responses:
        "204": {description: Recorded}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: The agent has no such task, or no longer
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                task_not_found: {$ref: "#/components/examples/task_not_found"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAgentReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /agents/{agent}/enabled:
    parameters: [$ref: "#/components/parameters/agentParam"]
    put:
      operationId: setAgentEnabled
      tags: [agents]
      summary: Allow or forbid new peers on an agent
      description: Its peers go on either way. Enabling an agent also ends a drain.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/EnabledRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/AgentReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAgentReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoAgentReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers:
    get:
      operationId: listPeers
      tags: [peers]
      summary: List peers, oldest first, removed ones too
      description: A token for one project or run sees only that one's peers.
      x-roles: [member, reader, worker, run-peer]
      parameters:
        - {name: agent, in: query, description: Keep this agent's peers., schema: {type: string}}
        - {name: run, in: query, description: Keep this run's peers., schema: {type: string}}
        - {name: group, in: query, description: A group of the run., schema: {type: string}}
        - {name: project, in: query, description: Keep this project's peers., schema: {type: string}}
        - {name: bead, in: query, description: Keep the attempts at beads with this id., schema: {type: string}}
        - {name: holding, in: query, description: Keep peers that hold a slot., schema: {type: boolean}}
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/PeerPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such project, bead, agent or run
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_not_found: {$ref: "#/components/examples/project_not_found"}
                bead_not_found: {$ref: "#/components/examples/bead_not_found"}
                agent_not_found: {$ref: "#/components/examples/agent_not_found"}
                run_not_found: {$ref: "#/components/examples/run_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers/{peer}:
    parameters: [$ref: "#/components/parameters/peerParam"]
    get:
      operationId: getPeer
      tags: [peers]
      summary: Read a peer
      description: Unlike a list, it has the text of the peer's result file.
      x-roles: [member, reader, worker, run-peer]
      responses:
        "200": {$ref: "#/components/responses/PeerReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoPeerReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: stopPeer
      tags: [peers]
      summary: Ask for a peer to be stopped and removed
      description: The slot is not free until the agent confirms. A bead's peer spends no attempt, and the bead runs again.
      responses:
        "202": {$ref: "#/components/responses/PeerReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoPeerReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers/{peer}/logs:
    parameters: [$ref: "#/components/parameters/peerParam"]
    get:
      operationId: getPeerLogs
      tags: [peers]
      summary: A peer's output, as it printed it
      description: "Output arrives with the agent's reports, with the values of secrets masked. The last 128 MiB are kept. Wherever some is missing, a line `[heddle: N bytes of output dropped here: CAUSE]` says so."
      x-roles: [member, reader, worker, run-peer]
      parameters:
        - {name: follow, in: query, description: Keep streaming until the peer has ended., schema: {type: boolean}}
        - {name: tail, in: query, description: Start this many lines from the end., schema: {type: integer, minimum: 1}}
        - {name: tailBytes, in: query, description: "Start at most this many bytes from the end, with a whole line if one fits.", schema: {type: integer, format: int64, minimum: 1}}
      responses:
        "200": {description: Standard output and error together, content: {text/plain: {schema: {type: string, format: binary}, example: "all 12 tests pass\n"}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoPeerReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers/{peer}/files:
    parameters: [$ref: "#/components/parameters/peerParam"]
    get:
      operationId: listPeerFiles
      tags: [peers]
      summary: List the files that a peer left, by path
      description: They are what its `HEDDLE_OUTPUT_DIR` held when it ended, however it ended.
      x-roles: [member, reader, worker, run-peer]
      parameters:
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/KeptFilePage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoPeerReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers/{peer}/files/content:
    parameters: [$ref: "#/components/parameters/peerParam"]
    get:
      operationId: getPeerFile
      tags: [peers]
      summary: Download one of the files that a peer left
      description: It is always an attachment of no known type. Its `ETag` is its SHA-256.
      x-roles: [member, reader, worker, run-peer]
      x-transfer: true
      parameters:
        - {name: path, in: query, required: true, description: "The file's path, as it is listed.", schema: {type: string}, example: report.txt}
        - {name: Range, in: header, description: "One range of bytes, such as `bytes=1024-`, to go on with a download.", schema: {type: string}}
      responses:
        "200": {description: The file, content: {application/octet-stream: {schema: {type: string, format: binary}, example: "hello\n"}}}
        "206": {description: The range that was asked for, content: {application/octet-stream: {schema: {type: string, format: binary}, example: "hello\n"}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoFileReply"}
        "409": {$ref: "#/components/responses/FilesGoneReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /peers/{peer}/files/archive:
    parameters: [$ref: "#/components/parameters/peerParam"]
    get:
      operationId: getPeerArchive
      tags: [peers]
      summary: Download all the files that a peer left
      description: It holds only plain files, with relative paths.
      x-roles: [member, reader, worker, run-peer]
      x-transfer: true
      responses:
        "200": {description: A tar archive, content: {application/x-tar: {schema: {type: string, format: binary}, example: "(the archive)"}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoPeerReply"}
        "409": {$ref: "#/components/responses/FilesGoneReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /bead-file:
    get:
      operationId: getBeadFile
      tags: [peers]
      summary: What goes into the calling worker's HEDDLE_BEAD_FILE
      description: agentd fetches it with the peer's own token, just before creating the peer.
      x-roles: [worker]
      responses:
        "200": {description: The file, content: {application/json: {schema: {$ref: "#/components/schemas/BeadFile"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_a_worker: {$ref: "#/components/examples/not_a_worker"}
                files_deleted: {$ref: "#/components/examples/files_deleted"}
                files_elsewhere: {$ref: "#/components/examples/files_elsewhere"}
                files_unsupported: {$ref: "#/components/examples/files_unsupported"}
                results_too_large: {$ref: "#/components/examples/results_too_large"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /task:
    post:
      operationId: getTask
      tags: [peers]
      summary: What the calling coder gets on its standard input
      description: agentd fetches it with the peer's own token, just before creating the peer. It changes nothing.
      x-roles: [worker]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TaskRequest"}}}}
      responses:
        "200": {description: The task, content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_a_worker: {$ref: "#/components/examples/not_a_worker"}
                superseded: {$ref: "#/components/examples/superseded"}
                bad_template: {$ref: "#/components/examples/bad_template"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /checkout:
    get:
      operationId: getCheckout
      tags: [peers]
      summary: What the calling worker's checkout is made of
      description: agentd fetches it with the peer's own token, if the peer's spec has `checkout`.
      x-roles: [worker]
      responses:
        "200": {description: The checkout, content: {application/json: {schema: {$ref: "#/components/schemas/Checkout"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_a_worker: {$ref: "#/components/examples/not_a_worker"}
                no_repository: {$ref: "#/components/examples/no_repository"}
                superseded: {$ref: "#/components/examples/superseded"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /parts/missing:
    post:
      operationId: findMissingParts
      tags: [storage]
      summary: Which of these parts must be sent
      description: The others are stored, and stay so for long enough to make a set of them.
      x-roles: [agent]
      x-transfer: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PartList"}}}}
      responses:
        "200": {description: The parts that are not stored, content: {application/json: {schema: {$ref: "#/components/schemas/PartList"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /parts/{digest}:
    parameters:
      - {name: digest, in: path, required: true, description: The SHA-256 of the part's content., schema: {type: string}}
    put:
      operationId: putPart
      tags: [storage]
      summary: Store a part of a file
      description: A file is cut into parts of 4 MiB, of which the last may be shorter. The request needs a `Content-Length`. Content that does not match the digest is refused.
      x-roles: [agent]
      x-transfer: true
      x-max-body-mib: 4
      x-streamed-body: true
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}, example: "hello\n"}}}
      responses:
        "204": {description: It is stored}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    get:
      operationId: getPart
      tags: [storage]
      summary: The content of a part
      description: A file is its parts, joined in the order that its set lists them. Check each against its digest.
      x-roles: [agent]
      x-transfer: true
      responses:
        "200": {description: The content, content: {application/octet-stream: {schema: {type: string, format: binary}, example: "hello\n"}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such part
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                part_not_found: {$ref: "#/components/examples/part_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /file-sets:
    post:
      operationId: createFileSet
      tags: [storage]
      summary: Store a list of files whose parts are stored
      description: The same files always get the same id. A set that no worker, peer or run comes to use is deleted.
      x-roles: [agent]
      x-transfer: true
      x-max-body-mib: 12
      x-streamed-body: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewFileSet"}}}}
      responses:
        "200": {description: The set, content: {application/json: {schema: {$ref: "#/components/schemas/FileSetSummary"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                parts_missing: {$ref: "#/components/examples/parts_missing"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /file-sets/{set}:
    parameters:
      - {name: set, in: path, required: true, description: The set's id., schema: {type: string}}
    get:
      operationId: getFileSet
      tags: [storage]
      summary: List a set's files with their parts, by path
      description: A set never changes, since its id is a digest of this list. It is gone once nothing uses it.
      x-roles: [agent]
      x-max-at-once: 8
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/StoredFilePage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such set
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                file_set_not_found: {$ref: "#/components/examples/file_set_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs:
    get:
      operationId: listRuns
      tags: [runs]
      summary: List runs, newest first
      description: Ended runs are listed until they are pruned. A token for one project may not list runs.
      x-roles: [member, reader]
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: startRun
      tags: [runs]
      summary: Start a scenario
      description: "The run goes on in the background: poll `getRun` for its `state`. An invalid scenario is refused with all its `mistakes`."
      x-streamed-body: true
      parameters: [$ref: "#/components/parameters/seedParam", $ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {$ref: "#/components/requestBodies/ScenarioBody"}
      responses:
        "202": {$ref: "#/components/responses/RunReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409": {$ref: "#/components/responses/KeyReusedReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/validate:
    post:
      operationId: validateScenario
      tags: [runs]
      summary: Check a scenario without starting it
      description: It makes the checks that `startRun` does. It does not look at the fleet, or at whether images exist.
      x-roles: [member, reader]
      x-streamed-body: true
      requestBody: {$ref: "#/components/requestBodies/ScenarioBody"}
      responses:
        "200": {description: It is valid, content: {application/json: {schema: {$ref: "#/components/schemas/ScenarioSummary"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}/timeline:
    parameters: [$ref: "#/components/parameters/runParam"]
    get:
      operationId: getRunTimeline
      tags: [runs]
      summary: Read a run's population over time, and its peers by agent
      description: The reply's size is bounded, whatever the run's. To see more of a large run, narrow it to a period, a group or an agent.
      x-roles: [member, reader]
      parameters:
        - {name: fromMs, in: query, description: "The period's start, in milliseconds since the run's; 0 if left out.", schema: {type: integer, format: int64, minimum: 0}}
        - {name: toMs, in: query, description: The period's end; the run's if left out., schema: {type: integer, format: int64, minimum: 1}}
        - {name: group, in: query, description: Count only this group's peers., schema: {type: string}}
        - {name: agent, in: query, description: Count only this agent's peers., schema: {type: string}}
        - {name: agentsAfter, in: query, description: List the agents whose ids come after this one., schema: {type: string}}
      responses:
        "200": {description: The period, content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}:
    parameters: [$ref: "#/components/parameters/runParam"]
    get:
      operationId: getRun
      tags: [runs]
      summary: Read a run
      description: It shows each phase and group, and what an active phase waits for.
      x-roles: [member, reader, run-peer]
      responses:
        "200": {$ref: "#/components/responses/RunReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}/files:
    parameters: [$ref: "#/components/parameters/runParam"]
    get:
      operationId: listRunFiles
      tags: [runs]
      summary: List the peers of a run that left files
      description: A peer that has nothing to tell of files is left out. `listPeerFiles` lists what is in a folder.
      x-roles: [member, reader, run-peer]
      parameters:
        - $ref: "#/components/parameters/limitParam"
        - $ref: "#/components/parameters/afterParam"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/FileFolderPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}/files/archive:
    parameters: [$ref: "#/components/parameters/runParam"]
    get:
      operationId: getRunArchive
      tags: [runs]
      summary: Download all the files that a run's peers left
      description: It holds the folders that `listRunFiles` lists.
      x-roles: [member, reader, run-peer]
      x-transfer: true
      responses:
        "200": {description: A tar archive, content: {application/x-tar: {schema: {type: string, format: binary}, example: "(the archive)"}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "409": {$ref: "#/components/responses/FilesGoneReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}/scenario:
    parameters: [$ref: "#/components/parameters/runParam"]
    get:
      operationId: getRunScenario
      tags: [runs]
      summary: Read what a run ran, with its seed
      description: |
        An admin can post the reply to `startRun` as it is. For anyone else the values of each peer's `env` and `files` are `(hidden)`,
        and a scenario with such a value is refused.
      x-roles: [member, reader]
      responses:
        "200": {description: The scenario, content: {application/json: {schema: {$ref: "#/components/schemas/Scenario"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}/export:
    parameters: [$ref: "#/components/parameters/runParam"]
    get:
      operationId: exportRun
      tags: [runs]
      summary: A run's peers or phases, as JSON lines or CSV
      description: |
        A peer's line is a Peer, with the `phaseName` of its join. A phase's has `runId`, `phase`, `name`, `action`, `group`, `summary`, `state`, `startedAt` and `endedAt`.
        The reply is streamed, and the connection is broken if it cannot be finished.
      x-roles: [member, reader]
      parameters:
        - {name: format, in: query, description: "`jsonl` if left out.", schema: {type: string, enum: [jsonl, csv]}}
        - {name: rows, in: query, description: "What each line is about. `peers` if left out.", schema: {type: string, enum: [peers, phases]}}
      responses:
        "200":
          description: One line for each, oldest first. CSV starts with the names of its columns.
          content:
            application/x-ndjson:
              schema: {type: string, format: binary}
              example: '{"id":"41","runId":"7","group":"workers","index":0,"phase":1,"agentId":"lab-3","state":"running","desired":"run","ready":true,"reservedAt":"2030-01-31T09:10:00Z"}'
            text/csv:
              schema: {type: string, format: binary}
              example: |
                runId,phase,name,action,group,summary,state,startedAt,endedAt
                7,1,warm-up,join,workers,join 75 to workers,active,2030-01-31T09:00:00.000000Z,
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /runs/{run}/rerun:
    parameters: [$ref: "#/components/parameters/runParam"]
    post:
      operationId: rerunRun
      tags: [runs]
      summary: Start a run's scenario again
      description: The new run has the same phases, seed and uploaded files. The earlier run is not changed, and may still be going.
      parameters: [$ref: "#/components/parameters/seedParam", $ref: "#/components/parameters/idempotencyKeyParam"]
      responses:
        "202": {$ref: "#/components/responses/RunReply"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "409": {$ref: "#/components/responses/KeyReusedReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoRunReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /events:
    get:
      operationId: listEvents
      tags: [events]
      summary: Page through events, or stream them
      description: |
        With `Accept: text/event-stream` the reply is a stream of server-sent events, each with its cursor as `id` and an Event as `data`.
        A cursor resumes without gaps on any replica. A token for one project sees only that project's events.
        With `kind`, a page may be short or empty and still have a `next`.
      x-roles: [member, reader, worker]
      parameters:
        - {name: project, in: query, description: Keep this project's events., schema: {type: string}}
        - {name: last, in: query, description: "Skip all but this many of the latest events. Leave it out for the following pages. `Last-Event-ID` overrides it.", schema: {type: integer, minimum: 1, maximum: 1000000000}}
        - {name: bead, in: query, description: Keep this bead's events. Needs `project`., schema: {type: string}}
        - {name: kind, in: query, description: "Keep events of any of these kinds. Repeat it, or put commas between them. One that does not exist is refused.", schema: {type: array, items: {type: string}}}
        - {name: run, in: query, description: Keep this run's events., schema: {type: string}}
        - {name: after, in: query, description: "A cursor, or `now` to skip the past.", schema: {type: string}}
        - {name: Last-Event-ID, in: header, description: Takes the place of `after` when a stream resumes., schema: {type: string}}
        - $ref: "#/components/parameters/limitParam"
      responses:
        "200":
          description: A page, or the stream
          content:
            application/json: {schema: {$ref: "#/components/schemas/EventPage"}}
            text/event-stream:
              schema: {type: string}
              example: |
                id: 812.0
                data: {"cursor":"812.0","at":"2030-01-31T09:20:00Z","kind":"bead.closed","actor":"coder-1","detail":"pushed 3f2a9c1"}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoProjectReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                cursor_pruned: {$ref: "#/components/examples/cursor_pruned"}
                cursor_unknown: {$ref: "#/components/examples/cursor_unknown"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /webhooks:
    get:
      operationId: listWebhooks
      tags: [webhooks]
      summary: List webhooks, without their secrets
      description: They are in the order of their ids. Each says how its deliveries are going.
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/WebhookPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    post:
      operationId: createWebhook
      tags: [webhooks]
      summary: Subscribe a URL to the events that follow
      description: |
        Each event is posted to the URL at least once, signed as [Standard Webhooks](https://www.standardwebhooks.com) describes.
        Its body is `{"type": KIND, "timestamp": TIME, "data": EVENT}`, and its `webhook-id` is the same for every try.
        Only a status from 200 to 299, within 10 s, is a success. Redirects are not followed. This reply is the one place that shows the secret.
      parameters: [$ref: "#/components/parameters/idempotencyKeyParam"]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewWebhook"}}}}
      responses:
        "201": {description: The webhook, content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such project, or the webhook that this key made has been removed
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                project_not_found: {$ref: "#/components/examples/project_not_found"}
                webhook_not_found: {$ref: "#/components/examples/webhook_not_found"}
        "409":
          description: There are too many webhooks, or the key is taken
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                too_many_webhooks: {$ref: "#/components/examples/too_many_webhooks"}
                idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /webhooks/{webhook}:
    parameters:
      - {name: webhook, in: path, required: true, description: The webhook's id., schema: {type: string}}
    delete:
      operationId: deleteWebhook
      tags: [webhooks]
      summary: Remove a webhook
      description: The events that wait for it go with it. A call that is under way may still arrive.
      responses:
        "204": {description: Removed}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoWebhookReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /webhooks/{webhook}/test:
    parameters:
      - {name: webhook, in: path, required: true, description: The webhook's id., schema: {type: string}}
    post:
      operationId: testWebhook
      tags: [webhooks]
      summary: Post a test event to a webhook, and say how that went
      description: The event's kind is `webhook.test`, and it is tried once. If the receiver takes it, all that waits for a retry is due at once.
      responses:
        "200": {description: How the call went, content: {application/json: {schema: {$ref: "#/components/schemas/WebhookTest"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404": {$ref: "#/components/responses/NoWebhookReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /tokens:
    get:
      operationId: listTokens
      tags: [tokens]
      summary: List tokens, without their secrets
      description: They are in the order of their ids. The admin token that the controller was started with is not among them.
      parameters: [$ref: "#/components/parameters/limitParam", $ref: "#/components/parameters/afterParam"]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/TokenPage"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409": {$ref: "#/components/responses/KeyReusedReply"}
        "413": {$ref: "#/components/responses/TooLargeReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /tokens/{token}:
    parameters:
      - {name: token, in: path, required: true, description: "The token's id, not its secret.", schema: {type: string}}
    delete:
      operationId: revokeToken
      tags: [tokens]
      summary: Revoke a token, on every replica within two seconds
      description: Its sessions end with it. Tokens that it created do not.
      responses:
        "204": {description: Revoked}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "404":
          description: There is no such token
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                token_not_found: {$ref: "#/components/examples/token_not_found"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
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
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

  /session:
    get:
      operationId: getCaller
      tags: [tokens]
      summary: Say whom the calling token or session stands for
      description: Use it to check a token, and to learn its role.
      x-roles: [member, reader]
      responses:
        "200": {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}
    delete:
      operationId: endSession
      tags: [tokens]
      summary: End the calling session, on every replica within two seconds
      description: The token that it stands for stays valid.
      x-roles: [member, reader]
      responses:
        "204": {description: Ended}
        "400": {$ref: "#/components/responses/InvalidReply"}
        "401": {$ref: "#/components/responses/UnauthenticatedReply"}
        "403": {$ref: "#/components/responses/ForbiddenReply"}
        "409":
          description: The present state does not allow it
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
              examples:
                not_a_session: {$ref: "#/components/examples/not_a_session"}
        "503": {$ref: "#/components/responses/UnavailableReply"}
        default: {$ref: "#/components/responses/ProblemReply"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "A token's secret, or a session's."}

  parameters:
    projectParam: {name: project, in: path, required: true, description: The project's name., schema: {type: string}}
    beadParam: {name: id, in: path, required: true, description: The bead's whole id., schema: {type: string}}
    agentParam: {name: agent, in: path, required: true, description: The agent's id., schema: {type: string}}
    peerParam: {name: peer, in: path, required: true, description: The peer's id., schema: {type: string}}
    changeParam: {name: change, in: path, required: true, description: The change's id., schema: {type: string}}
    taskParam: {name: task, in: path, required: true, description: The git task's id., schema: {type: string}}
    seedParam: {name: seed, in: query, description: Takes the place of the scenario's seed., schema: {type: integer, format: int64}, x-go-type-skip-optional-pointer: false}
    runParam: {name: run, in: path, required: true, description: The run's id., schema: {type: string}}
    attemptParam: {name: attempt, in: query, description: Take the files of the attempt with this number., schema: {type: integer, minimum: 1}}
    limitParam: {name: limit, in: query, description: The most items on a page; 100 if left out., schema: {type: integer, minimum: 1, maximum: 1000}}
    afterParam: {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
    labelParam: {name: label, in: query, description: Keep beads with all of these labels., schema: {type: array, items: {type: string}}}
    labelAnyParam: {name: labelAny, in: query, description: Keep beads with any of these labels., schema: {type: array, items: {type: string}}}
    typeParam: {name: type, in: query, description: "Keep beads of this type, or of any of several with commas between. One that is not known, and that no bead has, is refused.", schema: {type: string}}
    priorityParam: {name: priority, in: query, description: Keep beads of this priority., schema: {type: integer, minimum: 0, maximum: 4}}
    assigneeParam: {name: assignee, in: query, description: Keep beads with this assignee., schema: {type: string}}
    unassignedParam: {name: unassigned, in: query, description: Keep beads with no assignee., schema: {type: boolean}}
    excludeLabelParam: {name: excludeLabel, in: query, description: Leave out beads with any of these labels., schema: {type: array, items: {type: string}}}
    excludeTypeParam: {name: excludeType, in: query, description: "Leave out beads of this type, or of any of several with commas between.", schema: {type: string}}
    idempotencyKeyParam:
      name: Idempotency-Key
      in: header
      description: For a day, the same request with the same key gets the first reply and does nothing more.
      schema: {type: string, minLength: 1, maxLength: 255}

  requestBodies:
    ScenarioBody:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/Scenario"}}
        application/yaml: {schema: {$ref: "#/components/schemas/Scenario"}}

  responses:
    ProjectReply: {description: The project, content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
    BeadReply: {description: The bead, content: {application/json: {schema: {$ref: "#/components/schemas/Bead"}}}}
    BeadPageReply: {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/BeadPage"}}}}
    BeadIDsReply: {description: The beads affected, content: {application/json: {schema: {$ref: "#/components/schemas/BeadIDs"}}}}
    PlanReply: {description: The plan, content: {application/json: {schema: {$ref: "#/components/schemas/PlanProposal"}}}}
    EpicReply: {description: The epic, content: {application/json: {schema: {$ref: "#/components/schemas/Epic"}}}}
    AgentReply: {description: The agent, content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}}
    PeerReply: {description: The peer, content: {application/json: {schema: {$ref: "#/components/schemas/Peer"}}}}
    RunReply: {description: The run, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}

    # Errors. The names of the examples are the codes that the reply may have.

    InvalidReply:
      description: The request is invalid
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            invalid: {$ref: "#/components/examples/invalid"}
    InvalidEdgeReply:
      description: The request is invalid, or nests beads too deep
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            invalid: {$ref: "#/components/examples/invalid"}
            too_deep: {$ref: "#/components/examples/too_deep"}
    UnauthenticatedReply:
      description: It needs a live token
      headers:
        WWW-Authenticate: {description: The scheme to use., schema: {type: string, example: Bearer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            unauthenticated: {$ref: "#/components/examples/unauthenticated"}
    ForbiddenReply:
      description: The token may not do this
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            forbidden: {$ref: "#/components/examples/forbidden"}
    NoProjectReply:
      description: There is no such project
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            project_not_found: {$ref: "#/components/examples/project_not_found"}
    NoBeadReply:
      description: There is no such project or bead
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            project_not_found: {$ref: "#/components/examples/project_not_found"}
            bead_not_found: {$ref: "#/components/examples/bead_not_found"}
    NoAgentReply:
      description: There is no such agent
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            agent_not_found: {$ref: "#/components/examples/agent_not_found"}
    NoPeerReply:
      description: There is no such peer
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            peer_not_found: {$ref: "#/components/examples/peer_not_found"}
    NoFileReply:
      description: There is no such peer or file
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            peer_not_found: {$ref: "#/components/examples/peer_not_found"}
            file_not_found: {$ref: "#/components/examples/file_not_found"}
    NoAttemptReply:
      description: There is no such project, bead or attempt
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            project_not_found: {$ref: "#/components/examples/project_not_found"}
            bead_not_found: {$ref: "#/components/examples/bead_not_found"}
            attempt_not_found: {$ref: "#/components/examples/attempt_not_found"}
    FilesGoneReply:
      description: Retention has deleted the files, or another controller has them
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            files_deleted: {$ref: "#/components/examples/files_deleted"}
            files_elsewhere: {$ref: "#/components/examples/files_elsewhere"}
    NoRunReply:
      description: There is no such run
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            run_not_found: {$ref: "#/components/examples/run_not_found"}
    NoWebhookReply:
      description: There is no such webhook
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            webhook_not_found: {$ref: "#/components/examples/webhook_not_found"}
    KeyReusedReply:
      description: The key is taken
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            idempotency_key_reused: {$ref: "#/components/examples/idempotency_key_reused"}
    TooLargeReply:
      description: It is over a limit
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            too_large: {$ref: "#/components/examples/too_large"}
    UnavailableReply:
      description: Try again, here or on another replica
      headers:
        Retry-After: {description: Seconds to wait., schema: {type: integer, example: 1}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            database_unavailable: {$ref: "#/components/examples/database_unavailable"}
            busy: {$ref: "#/components/examples/busy"}
            timeout: {$ref: "#/components/examples/timeout"}
            too_many_uploads: {$ref: "#/components/examples/too_many_uploads"}
            too_many_streams: {$ref: "#/components/examples/too_many_streams"}
            bucket_unavailable: {$ref: "#/components/examples/bucket_unavailable"}
    ProblemReply:
      description: Any other error
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          examples:
            internal: {$ref: "#/components/examples/internal"}

  # One for each code of error.
  examples:
    invalid:
      summary: A parameter or the body is malformed, unknown or out of range
      value: {title: Bad Request, status: 400, code: invalid, detail: "priority: must be at most 4", field: [priority]}
    unknown_worker:
      summary: The project has no worker of that name
      value: {title: Bad Request, status: 400, code: unknown_worker, detail: 'epicValidation.worker: there is no worker "reviewer" (the project has default)', field: [epicValidation, worker]}
    too_deep:
      summary: A bead would have more than 100 parents above it
      value: {title: Bad Request, status: 400, code: too_deep, detail: "shop-7 would be more than 100 parents deep, which is the limit"}
    unauthenticated:
      summary: The token is missing, unknown, expired or revoked, or its peer has ended
      value: {title: Unauthorized, status: 401, code: unauthenticated, detail: this token expired at 2030-01-31T09:00:00Z}
    forbidden:
      summary: The token's role, project, agent, run or bead does not allow it
      value: {title: Forbidden, status: 403, code: forbidden, detail: this token is for project shop only}
    project_not_found:
      summary: No project has that name
      value: {title: Not Found, status: 404, code: project_not_found, detail: 'there is no project "shop"'}
    bead_not_found:
      summary: A bead that the request names does not exist, or was deleted
      value: {title: Not Found, status: 404, code: bead_not_found, detail: 'there is no bead "shop-9"'}
    ambiguous_id:
      summary: The typed text is a part of several ids
      value: {title: Conflict, status: 409, code: ambiguous_id, detail: '"a1" is ambiguous: it is part of 2 ids',
              candidates: [{id: shop-a1b, title: Write the server}, {id: shop-ka1, title: Write the client}], candidateCount: 2}
    agent_not_found:
      summary: The agent never registered, or was forgotten
      value: {title: Not Found, status: 404, code: agent_not_found, detail: 'there is no agent "lab-3"'}
    peer_not_found:
      summary: The peer never existed, or was pruned
      value: {title: Not Found, status: 404, code: peer_not_found, detail: 'there is no peer "41"'}
    file_not_found:
      summary: The peer left no file with that path
      value: {title: Not Found, status: 404, code: file_not_found, detail: 'there is no file "report.txt"'}
    attempt_not_found:
      summary: The attempt was never made, or was pruned
      value: {title: Not Found, status: 404, code: attempt_not_found, detail: 'there is no attempt "4"'}
    files_deleted:
      summary: Retention has deleted the files
      value: {title: Conflict, status: 409, code: files_deleted, detail: "retention has deleted the files of shop-1; heddle rerun shop-1 makes them again"}
    files_elsewhere:
      summary: The bead was closed on another controller, which has its files
      value: {title: Conflict, status: 409, code: files_elsewhere, detail: "the files of shop-1 are on the controller where it ran; heddle rerun shop-1 makes them here"}
    files_unsupported:
      summary: The bead has input files, and its peer's agentd is too old to fetch them
      value: {title: Conflict, status: 409, code: files_unsupported, detail: "it needs the files of shop-1, and the agentd of lab-3 is too old to fetch them"}
    results_too_large:
      summary: The results of a matrix that the bead waits for are too large for a bead file
      value: {title: Conflict, status: 409, code: results_too_large, detail: "the outputs of train take more than 64 MiB"}
    part_not_found:
      summary: The part was never sent, or was deleted because no set has it
      value: {title: Not Found, status: 404, code: part_not_found, detail: 'there is no part "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"'}
    file_set_not_found:
      summary: The set was never stored, or was deleted because nothing uses it
      value: {title: Not Found, status: 404, code: file_set_not_found, detail: 'there is no file set "3952f6fc92fc01afd751957a53022447b506e6f507df8fb3b9677fee08036e4c"'}
    parts_missing:
      summary: The set names parts that are not stored
      value: {title: Conflict, status: 409, code: parts_missing, detail: "2 of the set's parts are not stored: send them first"}
    bucket_unavailable:
      summary: The bucket that holds files fails, or this replica is not set up for it
      value: {title: Service Unavailable, status: 503, code: bucket_unavailable, detail: 'the bucket "results" cannot be used: Access Denied.'}
    run_not_found:
      summary: The run never existed, or was pruned
      value: {title: Not Found, status: 404, code: run_not_found, detail: 'there is no run "7"'}
    webhook_not_found:
      summary: No webhook has that id
      value: {title: Not Found, status: 404, code: webhook_not_found, detail: there is no webhook with that id}
    too_many_webhooks:
      summary: The controller has as many webhooks as it may
      value: {title: Conflict, status: 409, code: too_many_webhooks, detail: "a controller may have 100 webhooks: remove one first"}
    token_not_found:
      summary: No token has that id
      value: {title: Not Found, status: 404, code: token_not_found, detail: there is no token with that id}
    idempotency_key_reused:
      summary: The Idempotency-Key was used for another request
      value: {title: Conflict, status: 409, code: idempotency_key_reused, detail: this Idempotency-Key was used for a different request}
    project_busy:
      summary: One of the project's peers still holds a slot
      value: {title: Conflict, status: 409, code: project_busy, detail: "project shop has peers that still hold slots (2): stop them, and wait for their removal"}
    other_folder:
      summary: The project is bound to another folder than the plan's
      value: {title: Conflict, status: 409, code: other_folder, detail: "project shop belongs to the folder /srv/shop on lab-1"}
    namesake_running:
      summary: A bead must get another id, and has a peer
      value: {title: Conflict, status: 409, code: namesake_running, detail: "line 4: shop-1.2 is the id of two beads. The one stored here must be renamed, and a peer is working on it: sync again when that has ended"}
    dispatch_leased:
      summary: The current lease has another `only`, or is for the run of another plan's file
      value: {title: Conflict, status: 409, code: dispatch_leased, detail: "another run is dispatching shop-1, until 2030-01-31T09:00:30Z unless it renews that"}
    bead_exists:
      summary: A bead has that id, or had it and was deleted
      value: {title: Conflict, status: 409, code: bead_exists, detail: "id: there is a bead shop-2 already", field: [id]}
    cycle:
      summary: An edge could never be satisfied; the detail has the path
      value: {title: Conflict, status: 409, code: cycle, detail: "that would make a cycle, in which each bead waits for the next: shop-1 → shop-2 → shop-1"}
    version_conflict:
      summary: The bead is no longer at `ifVersion`
      value: {title: Conflict, status: 409, code: version_conflict, detail: "shop-2 has changed: it is at version 4, not 3"}
    claimed:
      summary: Another assignee, or a peer, holds the bead
      value: {title: Conflict, status: 409, code: claimed, detail: shop-2 is already claimed by coder-1}
    not_open:
      summary: The bead's status does not allow it
      value: {title: Conflict, status: 409, code: not_open, detail: "shop-2 is closed, and only an open bead can be claimed"}
    blocked:
      summary: An edge blocks the bead
      value: {title: Conflict, status: 409, code: blocked, detail: shop-2 is blocked by shop-1}
    deferred:
      summary: The bead or its parent is deferred to a later time
      value: {title: Conflict, status: 409, code: deferred, detail: shop-2 is deferred until 2030-02-01T09:00:00Z}
    open_children:
      summary: The epic has open children
      value: {title: Conflict, status: 409, code: open_children, detail: "epic shop-3 has open children, such as shop-3.1; close them first, or force it"}
    has_dependents:
      summary: Live beads wait on the bead, or are its children
      value: {title: Conflict, status: 409, code: has_dependents, detail: "shop-1 is the parent or a prerequisite of shop-2: remove those edges, or force it"}
    own_attempt:
      summary: A worker gave its own bead a status that only its exit can
      value: {title: Conflict, status: 409, code: own_attempt, detail: "a worker can set its bead blocked or deferred, not open; to be tried again later, exit 75"}
    superseded:
      summary: The calling worker's attempt is no longer its bead's current one
      value: {title: Conflict, status: 409, code: superseded, detail: this attempt at shop-2 is over; the bead is now open}
    not_failed:
      summary: The bead is neither `blocked` nor `open`, or is a parked or degraded epic
      value: {title: Conflict, status: 409, code: not_failed, detail: "shop-2 is closed, so there is nothing to retry"}
    change_not_found:
      summary: The change never existed, or was pruned
      value: {title: Not Found, status: 404, code: change_not_found, detail: 'there is no change "7"'}
    task_not_found:
      summary: The git task is finished, or was given to another agent
      value: {title: Not Found, status: 404, code: task_not_found, detail: 'there is no task "12"'}
    no_repository:
      summary: The project's settings have no repository
      value: {title: Conflict, status: 409, code: no_repository, detail: "project shop has no repository: add one to heddle.yaml"}
    not_behind:
      summary: There is nothing to merge
      value: {title: Conflict, status: 409, code: not_behind, detail: "heddle has all that main has, so there is nothing to merge"}
    bad_template:
      summary: The project's template fails on this bead
      value: {title: Conflict, status: 409, code: bad_template, detail: "templates.work: it gives a task that is over the limit of 1 MiB"}
    not_held:
      summary: The bead does not wait for this decision
      value: {title: Conflict, status: 409, code: not_held, detail: "shop-2 is not held, so there is nothing to reject: use heddle close"}
    no_planner:
      summary: No worker of the project makes plans
      value: {title: Conflict, status: 409, code: no_planner, detail: "the project has no planner: name one of its workers with `planning: {worker: NAME}` in heddle.yaml"}
    plan_not_found:
      summary: The project has no plan with that id
      value: {title: Not Found, status: 404, code: plan_not_found, detail: 'there is no plan "plan-7k2q"'}
    plan_stale:
      summary: A replan no longer fits the beads
      value: {title: Conflict, status: 409, code: plan_stale, detail: 'the beads have changed since plan-7k2q was made, so none of it was applied: bead "shop-9" was deleted. Reject it, and plan again'}
    not_ended:
      summary: The item's cause is still there
      value: {title: Conflict, status: 409, code: not_ended, detail: "agent:lab-3:offline cannot be dismissed: it leaves the inbox when its cause does"}
    not_running:
      summary: The bead has no peer, and is not waiting for one
      value: {title: Conflict, status: 409, code: not_running, detail: "shop-2 is closed, with no attempt to cancel"}
    not_an_epic:
      summary: The bead is of another type
      value: {title: Conflict, status: 409, code: not_an_epic, detail: "shop-2 is of type task, not an epic"}
    no_verdict_awaited:
      summary: The epic awaits no verdict
      value: {title: Conflict, status: 409, code: no_verdict_awaited, detail: "epic shop-3 awaits no verdict: its state is working"}
    no_children:
      summary: The epic has no children to judge
      value: {title: Conflict, status: 409, code: no_children, detail: epic shop-3 has no closed children to validate}
    agent_online:
      summary: An agentd process still reports under that id
      value: {title: Conflict, status: 409, code: agent_online, detail: "agent lab-3 is online: drain it and stop its agentd first"}
    other_host:
      summary: The agent holds slots on a host with another `hostId`
      value: {title: Conflict, status: 409, code: other_host, detail: "agent lab-3 still holds slots (2) on another host or state folder: bring that back, or forget the agent"}
    replaced:
      summary: Another process has taken the id, so this one must stop for good
      value: {title: Conflict, status: 409, code: replaced, detail: another agentd process has taken the id lab-3}
    stale_seq:
      summary: The report is not newer than the last
      value: {title: Conflict, status: 409, code: stale_seq, detail: report 41 is not newer than report 42}
    not_a_worker:
      summary: The token is not that of a bead's peer
      value: {title: Conflict, status: 409, code: not_a_worker, detail: only the token of a bead's peer has a bead file}
    cursor_pruned:
      summary: Events after the cursor have outlived their retention
      value: {title: Conflict, status: 409, code: cursor_pruned, detail: "events after 812.0 have been pruned: leave out the cursor to start from the oldest that is kept"}
    cursor_unknown:
      summary: The cursor lies beyond the last event, as after a restore
      value: {title: Conflict, status: 409, code: cursor_unknown, detail: "812.0 lies beyond the last event: leave out the cursor, or use now"}
    not_a_session:
      summary: The caller is a token, not a session
      value: {title: Conflict, status: 409, code: not_a_session, detail: "this is a token, not a session: revoke it to end it"}
    too_large:
      summary: The body, or what it would bring a bead to, is over a limit
      value: {title: Request Entity Too Large, status: 413, code: too_large, detail: the body is over this route's limit of 1 MiB}
    internal:
      summary: A fault of the controller's own
      value: {title: Internal Server Error, status: 500, code: internal, detail: the controller failed; its log has the cause}
    database_unavailable:
      summary: The controller cannot reach PostgreSQL, or PostgreSQL takes no writes
      value: {title: Service Unavailable, status: 503, code: database_unavailable, detail: "the controller cannot use its database just now: the database is read-only"}
    busy:
      summary: A long change holds a lock, or the replica is at `x-max-at-once`
      value: {title: Service Unavailable, status: 503, code: busy, detail: "a long change, such as an import, holds what this request needs: try again"}
    timeout:
      summary: The request ran out of time
      value: {title: Service Unavailable, status: 503, code: timeout, detail: "the request could not be finished in time: try again"}
    too_many_uploads:
      summary: The replica holds as many large bodies as it may
      value: {title: Service Unavailable, status: 503, code: too_many_uploads, detail: "this replica is taking in as much as HEDDLE_UPLOAD_MIB allows at once: try again"}
    too_many_streams:
      summary: The replica, or the token, has as many open streams as it may
      value: {title: Service Unavailable, status: 503, code: too_many_streams, detail: "this token has 200 open streams on this replica, which is its limit"}

  schemas:
    Problem:
      type: object
      description: An error, after RFC 9457.
      required: [title, status, code, detail]
      properties:
        title: {type: string, description: The name of the HTTP status.}
        status: {type: integer}
        code: {type: string, description: Stable; for programs. More may come.}
        detail: {type: string, description: Names the cause; for people.}
        field: {type: array, items: {type: string}, description: The keys and indexes that lead to the part of the body at fault. `detail` then starts with them.}
        candidates: {type: array, items: {$ref: "#/components/schemas/Candidate"}, description: "From `resolveBead`: up to ten beads that may have been meant. Near ids come nearest first."}
        candidateCount: {type: integer, description: How many such beads there are in all.}
        mistakes: {type: array, items: {$ref: "#/components/schemas/Mistake"}, description: "For a scenario: its first 50 mistakes, by line. `detail` has a line for each."}
        mistakeCount: {type: integer, description: How many mistakes were found in all.}

    Mistake:
      type: object
      required: [line, detail]
      properties:
        line: {type: integer, description: From 1.}
        field: {type: array, items: {type: string}, description: The keys and indexes that lead to the part at fault.}
        detail: {type: string, description: "Names the cause, without the line or the field."}

    Candidate:
      type: object
      required: [id, title]
      properties:
        id: {type: string}
        title: {type: string}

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
      description: One reason that work is not starting.
      required: [code, detail]
      properties:
        code: {type: string, example: blocked, description: "Stable, such as `blocked`, `paused`, `width`, `footprint_held` or `agents_full`. More may come."}
        detail: {type: string}

    # Projects

    # The schemas of heddle.yaml and of scenarios, and docs/settings.md, are generated from Settings, NewBead, Scenario and what
    # they refer to. Each property there needs a description, whose last sentence may be "Default: ...". A $ref can have none, so
    # its parent's description may have a paragraph for it that starts "`name`: ".
    Settings:
      type: object
      description: What runs the beads of a project, and when. `heddle.yaml` has the same keys.
      additionalProperties: false
      properties:
        prefix: {type: string, description: "The start of new beads' ids. Default: the prefix of the first imported file, else the project's name."}
        workers:
          type: object
          description: The programs that run beads, by name. A bead labelled `worker:NAME` runs on that worker, and any other on `default`.
          additionalProperties: {$ref: "#/components/schemas/Worker"}
        dispatch: {$ref: "#/components/schemas/Dispatch"}
        epicValidation: {$ref: "#/components/schemas/EpicValidation"}
        planning: {$ref: "#/components/schemas/Planning"}
        repository: {$ref: "#/components/schemas/Repository"}
        budget: {$ref: "#/components/schemas/Budget"}
        prices: {type: object, additionalProperties: {$ref: "#/components/schemas/Price"}, description: "What tokens cost, by the name of a model or of a worker. A budget needs a price for each coder that reports only tokens."}
        templates: {$ref: "#/components/schemas/Templates"}
      example: {workers: {default: {image: "example/coder:1", command: [./work], timeout: 30m}}, dispatch: {enabled: true, width: 8}}

    Worker:
      type: object
      description: |
        What a peer runs, and on which agents. With an `image` it is a container, and otherwise a host process.

        `timeout`: How long it may run. Default: no limit.

        `startTimeout`: How long creating and starting it may take. Default: no limit.

        `idleTimeout`: It is stopped once it has printed nothing for this long. `0s` means no limit. Default: 30m for a coder, else no limit.

        `stopGrace`: The time between the stop signal and SIGKILL. `0s` kills at once. Default: 30s for a coder, else 10s.
      additionalProperties: false
      properties:
        coder: {type: string, description: "The coding tool to run: `claude`, `codex` or `gemini`, to which Heddle gives its flags and the task. `plain` is any `command` that reads the task on standard input and prints its answer."}
        model: {type: string, description: "The model that a coder asks for. For any worker, it also names the entry of `prices` that applies. Default: the tool's own."}
        unconfined: {type: boolean, description: "Lets a coder that is a host process bypass its tool's safety prompts. A bead's text can then do whatever the host's user can. Default: `false`."}
        retryWorker: {type: string, description: "Another worker, such as a stronger model, that makes a bead's last attempt."}
        image: {type: string, description: "The container's image. Without one, the worker is a host process."}
        command: {type: array, items: {type: string}, description: "The program and its arguments, which no shell reads. In a container it follows the image's entrypoint. For a coder it replaces the tool's name, and Heddle's flags follow it."}
        entrypoint: {type: array, items: {type: string}, description: Containers only. Replaces the image's entrypoint.}
        env: {type: object, additionalProperties: {type: string}, description: "Environment variables. They are stored in the database, so put anything confidential in `secrets`."}
        secrets: {type: array, items: {type: string}, description: Names of variables whose values come from the agent's host. The agent must list each in `HEDDLE_AGENT_SECRETS`.}
        workdir: {type: string, description: "The folder that it starts in. With a checkout or an upload, a relative path is inside those files."}
        upload: {type: array, items: {type: string}, description: "Files and folders to copy to where it starts, on any host. The CLI stores them and sets `uploadId`, without which they are refused."}
        uploadId: {type: string, description: The stored file set that is copied to where it starts. The CLI sets this from `upload`.}
        checkout: {type: boolean, x-go-type-skip-optional-pointer: false, description: "Whether it starts in a checkout of the project's repository. Default: true if there is a `repository`."}
        timeout: {$ref: "#/components/schemas/Duration"}
        startTimeout: {$ref: "#/components/schemas/Duration"}
        idleTimeout: {$ref: "#/components/schemas/Duration"}
        stopGrace: {$ref: "#/components/schemas/Duration"}
        user: {type: string, description: "Containers only. `USER` or `USER:GROUP`, as for `docker run`. A coder never runs as root. Default: the image's."}
        network: {type: string, description: "Containers only. A Docker network, which must exist. `host` and `container:NAME` need an agent with `HEDDLE_AGENT_HOST_NETWORK`."}
        cpus: {type: number, format: double, minimum: 0, description: "Containers only. A limit in CPUs, from 0.01. The host must have that many, but they are not reserved. Default: no limit."}
        memory: {type: string, example: 512m, description: "Containers only. A limit such as `512m`, from `6m`. The host must have that much, but it is not reserved. Default: no limit."}
        gpus: {type: integer, minimum: 0, description: "How many GPUs of one host each peer has to itself, up to 64. Default: `0`."}
        shmSize: {type: string, example: 1g, description: "Containers only. The size of `/dev/shm`, such as `2g`. Default: the engine's, 64 MiB in Docker."}
        capabilities: {type: array, items: {type: string}, description: "Containers only. The Linux capabilities that it keeps, such as `NET_ADMIN`. The agent must list each in `HEDDLE_AGENT_CAPABILITIES`. Default: none."}
        mounts: {type: array, items: {$ref: "#/components/schemas/Mount"}, description: "Containers only. Bind mounts, which need an agent with `HEDDLE_AGENT_BIND_MOUNTS`."}
        files: {type: object, additionalProperties: {type: string}, description: "Containers only. Text to copy in before the start, by absolute path outside the mounts. A file belongs to the worker's user, and is executable if it starts with `#!`."}
        healthCheck: {$ref: "#/components/schemas/HealthCheck"}
        placement: {$ref: "#/components/schemas/Placement"}
        agentId: {type: string, description: It runs only on this agent.}
        agentLabels: {type: array, items: {type: string}, description: It runs only on agents that have all of these labels.}

    Mount:
      type: object
      additionalProperties: false
      required: [source, target]
      properties:
        source: {type: string, description: An absolute path on the host.}
        target: {type: string, description: An absolute path in the container.}
        readOnly: {type: boolean, description: "Keeps the container from writing there. Default: `false`."}

    HealthCheck:
      type: object
      additionalProperties: false
      description: |
        Containers only. Replaces the image's health check.

        `interval`: The time between checks. Default: `1s`.
      required: [command]
      properties:
        command: {type: array, items: {type: string}, description: "The program and its arguments, which run in the container. Exit 0 means healthy."}
        interval: {$ref: "#/components/schemas/Duration"}

    Placement:
      type: string
      description: "How an agent is chosen. `balanced` takes the least full, and `random` any with room. `single-agent`, for a scenario's join only, keeps each repeat on one agent. Default: `balanced`."
      enum: [balanced, random, single-agent]

    DispatchMode:
      type: string
      description: "`rolling` refills a slot as soon as it is free. `wave` starts a batch, and waits for all of it. Default: `rolling`."
      enum: [rolling, wave]

    Folder:
      type: object
      description: Where a project's files are, and how to know another clone or worktree of them.
      x-go-type-skip-optional-pointer: false
      additionalProperties: false
      required: [path]
      properties:
        host: {type: string, maxLength: 255}
        path: {type: string, minLength: 1, maxLength: 4096}
        subfolder: {type: string, maxLength: 4096, description: "Its path within its git repository. It is `/` if the folder is in none, and `roots` are those of the first repository that used the project."}
        roots: {type: array, maxItems: 1000, items: {type: string, maxLength: 64}, description: The repository's commits that have no parent.}
        remotes: {type: array, maxItems: 1000, items: {type: string, maxLength: 4096}, description: "The repository's remotes, without credentials."}

    FolderBinding:
      type: object
      additionalProperties: false
      required: [folder]
      properties:
        folder: {$ref: "#/components/schemas/Folder"}
        replace: {type: boolean, description: Store it even if the project has another.}
      example: {folder: {host: lab-1, path: /srv/shop}}

    Dispatch:
      type: object
      description: |
        When ready beads are started, and how failures are retried.

        `retryDelay`: The wait after a bead's first failure. It doubles with each further one, up to 10 minutes. Default: `5s`.
      additionalProperties: false
      properties:
        enabled: {type: boolean, description: "Starts ready beads whenever the controller is up, and not only during `heddle run`. Default: `false`."}
        mode: {$ref: "#/components/schemas/DispatchMode"}
        width: {type: integer, minimum: 1, description: "The most beads that run at once. Validators, reviews and gates are not counted. Default: the fleet's capacity."}
        maxAttempts: {type: integer, minimum: 1, description: "How many attempts a bead may spend before it fails and goes to the inbox. Default: `3`."}
        retryDelay: {$ref: "#/components/schemas/Duration"}
        onLost: {type: string, enum: [retry, wait], description: "What becomes of an attempt whose host stays silent. `retry` starts it elsewhere, and `wait` keeps it until the host returns or is forgotten. Default: `retry`."}
        pauseAfterFailures: {type: integer, minimum: 0, description: "Pauses the project once this many different beads have failed with no success between. 0 never pauses. Default: `5`.", x-go-type-skip-optional-pointer: false}
        followUps: {$ref: "#/components/schemas/FollowUpLimits"}
        types: {type: array, minItems: 1, maxItems: 100, items: {type: string, maxLength: 255}, description: "The types of bead that are dispatched. Default: `[task, bug, chore]`."}
        serialWithoutFootprint: {type: boolean, description: "Runs beads that have no footprint one at a time. Default: `false`."}
        areas: {type: object, additionalProperties: {type: array, items: {type: string}}, description: The footprint tokens that each `area:NAME` label writes. An area that is not listed writes the token `NAME`.}
        resources: {type: object, additionalProperties: {type: integer, minimum: 1}, description: "How many beads labelled `res:KIND` may run at once, by kind. A kind that is not listed allows 1."}

    FollowUpLimits:
      type: object
      description: Limits on the beads that workers file, counted from one bead that a person filed. Beads past either limit are stored, and held for approval.
      additionalProperties: false
      properties:
        depth: {type: integer, minimum: 0, description: "The most generations of follow-ups. Default: `3`.", x-go-type-skip-optional-pointer: false}
        total: {type: integer, minimum: 0, description: "The most follow-ups in all generations. Default: `100`.", x-go-type-skip-optional-pointer: false}

    DispatchPatch:
      type: object
      additionalProperties: false
      properties:
        enabled: {type: boolean, x-go-type-skip-optional-pointer: false}
        mode: {$ref: "#/components/schemas/DispatchMode"}
        width: {type: integer, minimum: 1, nullable: true, description: Null removes the bound.}
      example: {enabled: true, width: 8}

    EpicValidation:
      type: object
      description: How an epic is judged once its children have closed.
      additionalProperties: false
      properties:
        worker: {type: string, description: "The worker that validates epics. Without one, an epic waits for a person's verdict."}
        maxRounds: {type: integer, minimum: 1, description: "A failing verdict in this round, or a later one, parks the epic for a person. Default: `2`."}
        docsUpdate: {type: boolean, description: "Whether an epic that passes gets a bead to update the docs before it closes. Default: `true`.", x-go-type-skip-optional-pointer: false}

    Planning:
      type: object
      description: How designs are turned into beads.
      additionalProperties: false
      properties:
        worker: {type: string, description: "The worker that writes plans. Default: the worker `default`, if that is a coder."}

    Project:
      type: object
      description: A project, with the defaults of its settings filled in. `pause` and `lease` are there only while they last.
      required: [name, prefix, workers, dispatch, epicValidation, createdAt]
      properties:
        name: {type: string}
        prefix: {type: string}
        workers: {type: object, additionalProperties: {$ref: "#/components/schemas/Worker"}}
        dispatch: {$ref: "#/components/schemas/Dispatch"}
        epicValidation: {$ref: "#/components/schemas/EpicValidation"}
        planning: {$ref: "#/components/schemas/Planning"}
        repository: {$ref: "#/components/schemas/Repository"}
        budget: {$ref: "#/components/schemas/Budget"}
        prices: {type: object, additionalProperties: {$ref: "#/components/schemas/Price"}, description: "For tools that report only tokens, by the name of a model or of a worker."}
        templates: {$ref: "#/components/schemas/Templates"}
        pause: {$ref: "#/components/schemas/Pause"}
        lease: {$ref: "#/components/schemas/DispatchLease"}
        folder: {$ref: "#/components/schemas/Folder"}
        createdAt: {type: string, format: date-time}
      example:
        {name: shop, prefix: shop, workers: {default: {image: "example/coder:1", command: [./work], timeout: 30m}},
         dispatch: {enabled: true, mode: rolling, width: 8, maxAttempts: 3, retryDelay: 5s, onLost: retry, pauseAfterFailures: 5},
         epicValidation: {maxRounds: 2, docsUpdate: true}, createdAt: "2030-01-31T09:00:00Z"}

    ProjectPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Project"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        {items: [{name: shop, prefix: shop, workers: {default: {image: "example/coder:1", command: [./work], timeout: 30m}},
         dispatch: {enabled: true, mode: rolling, width: 8, maxAttempts: 3, retryDelay: 5s, onLost: retry, pauseAfterFailures: 5},
         epicValidation: {maxRounds: 2, docsUpdate: true}, createdAt: "2030-01-31T09:00:00Z"}], next: null}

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
        until: {type: string, format: date-time, description: When it ends by itself.}
      example: {reason: The registry is down.}

    DispatchLease:
      type: object
      x-go-type-skip-optional-pointer: false
      required: [until]
      properties:
        until: {type: string, format: date-time}
        only: {type: string, description: The bead whose family alone is dispatched.}
        source: {type: string, description: The plan's file whose run holds it.}

    DispatchLeaseRequest:
      type: object
      description: The lease lapses `ttl` from now.
      additionalProperties: false
      required: [ttl]
      properties:
        ttl: {$ref: "#/components/schemas/Duration"}
        only: {type: string, description: Dispatch only this bead and its descendants.}
        source: {type: string, maxLength: 2000, description: "The `source` of the run's plan. While the lease lasts, a plan from another cannot change the workers, or be `fresh`."}
      example: {ttl: 30s}

    Plan:
      type: object
      description: "`folder` binds a project that has none, and is refused with `other_folder` if the project has another."
      additionalProperties: false
      properties:
        settings: {allOf: [$ref: "#/components/schemas/Settings"], x-go-type-skip-optional-pointer: false}
        issues: {type: string, description: "The text of a bd file, imported before `beads` are applied."}
        beads: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/NewBead"}, description: They may name each other in any order. One with no id is known by its title.}
        source:
          type: string
          maxLength: 2000
          description: |
            Names the plan's file, as `HOST:PATH`. Beads that this source last applied, and now lacks, are withdrawn. Only the settings
            that it states are changed, and those that it stated last time and has lost are reset.
        file: {$ref: "#/components/schemas/PlanFile"}
        folder: {$ref: "#/components/schemas/Folder"}
        fresh: {type: boolean, description: Delete the project first.}
        dryRun: {type: boolean, description: "Store nothing, and add a preview to the result."}
        only: {type: string, description: Narrow the preview to this bead and its descendants.}
      example: {beads: [{id: api, title: Design the API}, {id: server, title: Write the server, dependsOn: [api]}]}

    PlanFile:
      type: object
      description: Tells copies of a plan's file from other plans. A copy that comes from the version which another last applied goes on from that one's record.
      additionalProperties: false
      properties:
        name: {type: string, maxLength: 2000, description: "Its path, as every clone has it. Left out, it is the last part of `source`."}
        version: {type: string, maxLength: 64, description: The id that git gives its content.}
        earlier: {type: array, maxItems: 1000, items: {type: string, maxLength: 64}, description: The versions in its history.}

    PlanResult:
      type: object
      required: [created, updated, unchanged, warnings]
      properties:
        created: {type: array, items: {type: string}, description: Ids of planned beads.}
        updated: {type: array, items: {type: string}, description: Ids of planned beads.}
        unchanged: {type: integer}
        changes: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: "For each of `updated`, the fields that changed."}
        withdrawn: {type: array, items: {type: string}, description: "Ids of the beads that have left the plan, and are now `deferred`."}
        restored: {type: array, items: {type: string}, description: Ids of the beads that are back in it.}
        settings: {type: array, items: {type: string}, description: "Each setting that changed, in words."}
        lost: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: "With `fresh`: the first 1,000 beads, people's comments and edits, and memories that were stored, and that the plan lacks."}
        lostCount: {type: integer}
        warnings: {type: array, items: {type: string}}
        import: {$ref: "#/components/schemas/ImportResult"}
        preview: {$ref: "#/components/schemas/Preview"}
        stale: {allOf: [$ref: "#/components/schemas/Stale"], x-go-type-skip-optional-pointer: false, description: "For a dry run, if any bead would be stale."}
      example: {created: [server], updated: [], unchanged: 1, warnings: []}

    Preview:
      type: object
      x-go-type-skip-optional-pointer: false
      description: What dispatch would do if every attempt succeeded and the fleet had room, and enough GPUs.
      required: [waves, left]
      properties:
        waves: {type: array, items: {type: array, items: {$ref: "#/components/schemas/BeadNote"}}, description: "The beads that would start together, in order."}
        left: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: "The beads that would not run, with the reason."}

    Audit:
      type: object
      required: [beads, findings, shape, reserved, touched]
      properties:
        beads: {type: integer, description: "How many live beads were audited. Ephemeral ones, and those of a type that is never ready, are left out."}
        findings: {type: array, items: {$ref: "#/components/schemas/AuditFinding"}, description: "At most one of each kind, the worst first."}
        shape: {$ref: "#/components/schemas/AuditShape"}
        reserved: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: "The beads that have failed or ask a question, then those that people have claimed, kept for themselves or set aside."}
        touched: {type: array, items: {$ref: "#/components/schemas/AuditChange"}, description: "The latest 200 landed changes, newest first."}
      example: {beads: 1, findings: [], shape: {width: 1, waves: [[{id: shop-2, title: Write the server}]], chain: []}, reserved: [], touched: []}

    AuditFinding:
      type: object
      description: One thing that is wrong, with all the beads that it is wrong with.
      required: [kind, never, detail, beads, waiting, advice]
      properties:
        kind:
          type: string
          description: >-
            `cycle`, `missing_dependency`, `unreadable`, `unknown_worker`, `undispatched_type`, `never_closes`, `unattended`, `unknown_status`, `empty_epic`,
            `no_default_worker`, `waits_outside`, `waits_for_person`, `needs_verdict`, `stale_claim`, `finished`, `overlap`, `conflict`, `unknown_area`, `no_acceptance` or `no_footprint`. More may be added.
        never: {type: boolean, description: "These beads, or work that waits for them, will not be dispatched until the graph is changed. Otherwise the finding is advice."}
        detail: {type: string}
        beads: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: The most pressing first.}
        waiting: {type: integer, description: "How many other beads, which workers would get, wait for these."}
        advice: {type: string, description: What to do.}
        commands: {type: array, items: {type: string}, description: "Lines for a shell that do it, in one of its ways, for the first beads or for all. A word in capitals is to be filled in."}

    AuditShape:
      type: object
      description: How the work would run if only edges and footprints held it back, every attempt took as long and succeeded, and people did their part.
      required: [width, waves, chain]
      properties:
        width: {type: integer, description: The most beads in any wave.}
        waves: {type: array, items: {type: array, items: {$ref: "#/components/schemas/BeadNote"}}, description: "The beads that would start together, in order."}
        chain: {type: array, items: {$ref: "#/components/schemas/AuditStep"}, description: "One bead of each wave, which had to wait for the one before it."}
        bound: {type: string, description: What makes the chain as long as it is. Left out for fewer than two waves.}

    AuditStep:
      type: object
      required: [id, title]
      properties:
        id: {type: string}
        title: {type: string}
        shares: {type: string, description: "What keeps it behind the step before, if no edge does: `fp:TOKEN`, `res:KIND` or `serialWithoutFootprint`."}

    AuditChange:
      type: object
      description: A landed change's footprint, beside the files that it touched.
      required: [beadId, title, footprint, files, fileCount]
      properties:
        beadId: {type: string}
        title: {type: string}
        footprint: {type: array, items: {type: string}, description: "What its attempt held, as labels. An area is given as its tokens."}
        files: {type: array, items: {type: string}, description: At most 200.}
        fileCount: {type: integer}

    Renaming:
      type: object
      required: [from, to, title]
      properties:
        from: {type: string}
        to: {type: string}
        title: {type: string}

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
        conflicts: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: "The first 1,000 fields that both sides had changed, with the value that was kept."}
        renamed: {type: array, items: {$ref: "#/components/schemas/Renaming"}, description: The beads that had the id of an older one.}
        memories: {type: integer, description: How many were added or got a new value.}
        waiting: {type: array, items: {type: string}, description: "Ids of skipped beads whose lines would end a running attempt. Import those lines again afterwards."}
        warnings: {type: array, items: {type: string}, description: "The first 1,000."}
      example: {created: 1, updated: 0, unchanged: 0, skipped: 0, skippedBeads: [], warnings: []}

    Progress:
      type: object
      required: [total, done, running, dispatchable, retrying, failed, waiting, settled, attempts, obstacles]
      properties:
        total: {type: integer, description: The sum of the six counts that follow.}
        done: {type: integer}
        running: {type: integer, description: "At the stage `running`: a peer or a claim holds it."}
        claimed: {type: integer, description: How many of the running ones have neither a peer nor a change on its way.}
        landing: {type: integer, description: "How many of the running ones have a change in review or in the queue. One that awaits approval is `waiting`."}
        dispatchable: {type: integer}
        retrying: {type: integer, description: Waiting for their next attempt.}
        failed: {type: integer, description: "At the stage `failed`."}
        waiting: {type: integer, description: "Every other live bead: blocked, deferred, assigned, or of a type that is not dispatched."}
        settled: {type: boolean, description: "No attempt is running, could be dispatched or awaits a retry, and every peer is gone or lost."}
        stalled: {type: boolean, description: "Work is left, and none of it can go on until one of the `obstacles` is gone. A full fleet is no stall."}
        attempts: {type: array, items: {$ref: "#/components/schemas/RunningAttempt"}, description: The first 100 peers at work.}
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}, description: "What holds up work that could otherwise start, or that has been placed."}
      example:
        {total: 3, done: 1, running: 1, dispatchable: 0, retrying: 0, failed: 0, waiting: 1, settled: false, obstacles: [],
         attempts: [{beadId: shop-2, title: Write the server, peerId: "41", agentId: lab-3, attempt: 1, state: running, since: "2030-01-31T09:10:01Z"}]}

    RunningAttempt:
      type: object
      required: [beadId, title, peerId, agentId, attempt, state, since]
      properties:
        beadId: {type: string}
        title: {type: string}
        peerId: {type: string}
        agentId: {type: string}
        attempt: {type: integer}
        kind: {type: string, description: "Of the attempt, such as `work`, `validate`, `review` or `gate`. More kinds may be added."}
        validator: {type: boolean, description: It is an epic's validator.}
        state: {$ref: "#/components/schemas/PeerState"}
        since: {type: string, format: date-time, description: "When it began to run, or else was reserved."}
        lastOutputAt: {type: string, format: date-time, description: When it last printed. Absent until it has.}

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
        averageLeadTimeHours: {type: number, format: double, description: "From creation to close, over the closed beads."}
      example: {total: 3, ready: 1, blocked: 1, byStatus: {open: 2, closed: 1}, byType: {task: 3}, byPriority: {"1": 1, "2": 2}}

    Cycles:
      type: object
      required: [cycles]
      properties:
        cycles: {type: array, items: {type: array, items: {type: string}}, description: "In each, every bead waits on the next, and the last on the first."}
      example: {cycles: [[shop-4, shop-5]]}

    Memory:
      type: object
      required: [key, value]
      properties:
        key: {type: string}
        value: {type: string}
      example: {key: tests, value: Run make test before you push.}

    MemoryValue:
      type: object
      additionalProperties: false
      required: [value]
      properties:
        value: {type: string, minLength: 1}
      example: {value: Run make test before you push.}

    MemoryPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Memory"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example: {items: [{key: tests, value: Run make test before you push.}], next: null}

    # Beads

    Bead:
      type: object
      required: [id, title, type, status, priority, labels, assignee, dependencies, dependentCount, commentCount, ready, blockedBy, attempts, version]
      properties:
        id: {type: string}
        title: {type: string}
        type: {type: string, description: "`task`, `bug` and `chore` are dispatched, unless `dispatch.types` says otherwise. The set is open."}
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
        externalRef: {type: string, description: Its id in another tracker.}
        specId: {type: string, description: The specification that it comes from.}
        metadata: {description: "Data for other tools: an object, unless a file brought something else.", x-go-type: json.RawMessage}
        owner: {type: string, description: "Who answers for it. Unlike an assignee, an owner does not keep it from being dispatched."}
        createdBy: {type: string}
        estimatedMinutes: {type: integer, x-go-type-skip-optional-pointer: false}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
        startedAt: {type: string, format: date-time}
        closedAt: {type: string, format: date-time}
        deferUntil: {type: string, format: date-time, description: "It is not ready before this, nor are its direct children."}
        dueAt: {type: string, format: date-time, description: For people; it changes no order.}
        leaseUntil: {type: string, format: date-time, description: When the claim lapses.}
        dependencies: {type: array, items: {$ref: "#/components/schemas/Dependency"}, description: "Its own edges, of every type."}
        dependentCount: {type: integer, description: Beads with a `blocks` edge to this one.}
        commentCount: {type: integer}
        ready: {type: boolean, description: "`listReady` lists it."}
        blockedBy: {type: array, items: {type: string}, description: The targets of the edges that block it now.}
        attempts: {type: integer, description: Attempts spent.}
        peerId: {type: string, description: The current attempt.}
        retryAt: {type: string, format: date-time, description: It is not dispatched before this.}
        failure: {type: string, description: "Why the last attempt failed, or that it was canceled."}
        hold: {$ref: "#/components/schemas/Hold"}
        changeId: {type: string, description: Its change that is on its way to the branch.}
        params: {$ref: "#/components/schemas/Params"}
        isMatrix: {type: boolean, description: "It stands for its children, one for each combination. It is never ready, and is closed when none of them is live."}
        output: {description: What its worker passed to its dependents.}
        version: {type: integer, format: int64, description: Rises with every change.}
      example:
        {id: shop-2, title: Write the server, type: task, status: open, priority: 1, labels: ["fp:server"], assignee: "",
         dependencies: [{id: shop-1, type: blocks}], dependentCount: 0, commentCount: 0, ready: true, blockedBy: [], attempts: 0, version: 1,
         createdAt: "2030-01-31T09:00:00Z", updatedAt: "2030-01-31T09:00:00Z"}

    Hold:
      type: object
      description: Why a bead is not dispatched until a person acts.
      x-go-type-skip-optional-pointer: false
      required: [kind, reason, since]
      properties:
        kind: {type: string, description: "`failed`, `question`, `approval`, `stuck` (its line could not be read whole) or `canceled`. More may come."}
        reason: {type: string}
        since: {type: string, format: date-time}

    BeadPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Bead"}}
        next: {$ref: "#/components/schemas/Cursor"}
        counts: {$ref: "#/components/schemas/BeadCounts"}
      example:
        {items: [{id: shop-2, title: Write the server, type: task, status: open, priority: 1, labels: ["fp:server"], assignee: "",
         dependencies: [{id: shop-1, type: blocks}], dependentCount: 0, commentCount: 0, ready: true, blockedBy: [], attempts: 0, version: 1,
         createdAt: "2030-01-31T09:00:00Z", updatedAt: "2030-01-31T09:00:00Z"}], next: null}

    BeadCounts:
      type: object
      description: The counts that the parameter `count` asks for. They are of the whole list, not of the page.
      x-go-type-skip-optional-pointer: false
      required: [total, groups]
      properties:
        total: {type: integer}
        groups:
          type: object
          additionalProperties: {type: integer}
          description: The beads with each value of the field. A bead counts under each of its labels, and under the empty key if it has no label or no assignee.
      example: {total: 3, groups: {open: 2, closed: 1}}

    BeadIDs:
      type: object
      required: [ids]
      properties:
        ids: {type: array, items: {type: string}}
      example: {ids: [shop-3]}

    Dependency:
      type: object
      required: [id, type]
      properties:
        id: {type: string, description: The bead that the edge leads to.}
        type: {type: string}
        metadata: {type: string, description: JSON text.}
        createdAt: {type: string, format: date-time}
        createdBy: {type: string}

    NewDependency:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {type: string, description: "The bead that is depended on, or `external:…`."}
        type: {type: string, description: "Only `blocks`, `conditional-blocks`, `waits-for` and `parent-child` affect readiness. Default: `blocks`."}
        metadata: {type: string, description: 'JSON text. `{"gate":"any-children"}` lets one closed child release a `waits-for` edge.'}

    DependencyRequest:
      type: object
      additionalProperties: false
      properties:
        type: {type: string, description: "`blocks` if left out."}
        metadata: {type: string, description: "JSON text, as in a new bead's edge."}
      example: {type: blocks}

    NewBead:
      type: object
      additionalProperties: false
      required: [title]
      properties:
        id: {type: string, description: "The bead's id. Default: `PARENT.n` under a parent, else the project's prefix and a few random characters."}
        title: {type: string, description: One line that says what is to be done.}
        type: {type: string, description: "Such as `task`, `bug`, `chore`, `feature` or `epic`. Default: `task`."}
        priority: {type: integer, minimum: 0, maximum: 4, description: "From 0, the most urgent, to 4. Default: `2`.", x-go-type-skip-optional-pointer: false}
        labels: {type: array, items: {type: string}, description: "Any text. Some steer dispatch, such as `worker:NAME`, `fp:TOKEN` and `no-dispatch`."}
        parent: {type: string, description: "The bead, usually an epic, that this one is a child of."}
        inheritLabels: {type: boolean, description: "Whether it takes its parent's labels. A plan's beads never do. Default: `true`.", x-go-type-skip-optional-pointer: false}
        dependencies: {type: array, items: {$ref: "#/components/schemas/NewDependency"}, description: Edges of any type to other beads.}
        dependsOn: {type: array, items: {type: string}, description: The beads that must close before this one is ready.}
        blocks: {type: array, items: {type: string}, description: The beads that must wait for this one. A plan may not use this.}
        description: {type: string, description: "What is to be done, and why."}
        design: {type: string, description: How it is to be done.}
        acceptanceCriteria: {type: string, description: How to tell that it is done.}
        notes: {type: string, description: Anything else that its worker should know.}
        externalRef: {type: string, description: "A reference to another tracker, such as an issue's URL."}
        specId: {type: string, description: The specification that it comes from.}
        metadata: {type: object, description: Data for other tools. The key `heddle` is reserved., x-go-type: json.RawMessage}
        params: {$ref: "#/components/schemas/Params"}
        matrix: {$ref: "#/components/schemas/Matrix"}
        assignee: {type: string, description: Who is doing it. A bead that has an assignee is not dispatched.}
        owner: {type: string, description: Who is responsible for it.}
        estimatedMinutes: {type: integer, minimum: 0, x-go-type-skip-optional-pointer: false, description: How long it is expected to take.}
        deferUntil: {type: string, format: date-time, description: It is not ready before this time.}
        dueAt: {type: string, format: date-time, description: When it should be done.}
      example: {title: Write the server, priority: 1, labels: ["fp:server"], dependsOn: [shop-1]}

    Params:
      type: object
      description: |
        Parameters by name, each a number, a boolean or text. A worker gets each as it was written, in a variable such as `HEDDLE_PARAM_RATE`.

        A name has up to 64 letters, digits, `_` and `-`. There may be 100, of 16 KiB each and 64 KiB in all.
      additionalProperties: {x-go-type: json.RawMessage}
      example: {rate: 0.1, optimizer: adam}

    Matrix:
      type: object
      description: The values to try, by the name of a parameter. The bead gets a child for each combination, up to 10,000, with an id such as `train.batch-8.rate-0.1`.
      additionalProperties: {type: array, items: {x-go-type: json.RawMessage}}
      example: {rate: [0.1, 0.01], batch: [8, 64]}

    ResultRow:
      type: object
      required: [id, title, status]
      properties:
        id: {type: string}
        title: {type: string}
        status: {type: string, description: "The bead's status, or `failed` if its attempts are spent."}
        params: {allOf: [$ref: "#/components/schemas/Params"], description: "Those that gave its output, if an attempt closed it. Otherwise its own."}
        output: {description: "Any JSON, as its worker wrote it.", x-go-type: json.RawMessage}
        stale: {type: array, items: {type: string}, description: What has changed since it ran.}

    ResultPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ResultRow"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example: {items: [{id: train.rate-0.1, title: Train (rate=0.1), status: closed, params: {rate: 0.1}, output: {loss: 0.25}}], next: null}

    Stale:
      type: object
      required: [count, beads, rerun]
      properties:
        count: {type: integer}
        beads: {type: array, items: {$ref: "#/components/schemas/BeadNote"}, description: "The first 1,000, each with what has changed as its `reason`."}
        rerun: {type: array, items: {type: string}, description: "The ids to give `rerunBeads`, for all of them. A matrix stands for its children if each is stale."}
      example: {count: 1, beads: [{id: fetch, title: Fetch the data, reason: "its parameter year was 2025, and is 2026"}], rerun: [fetch]}

    RerunRequest:
      type: object
      additionalProperties: false
      properties:
        ids: {type: array, items: {type: string}}
        stale: {type: boolean, description: Also rerun every stale bead.}
        dryRun: {type: boolean, description: "List what would change, and change nothing."}
      example: {ids: [shop-1]}

    NewBeads:
      type: object
      additionalProperties: false
      required: [beads]
      properties:
        beads: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/KeyedBead"}}
        dryRun: {type: boolean, description: "Check them and reply as usual, but store nothing."}
      example: {beads: [{key: api, bead: {title: Design the API}}, {bead: {title: Write the server, dependsOn: [api]}}]}

    KeyedBead:
      type: object
      additionalProperties: false
      required: [bead]
      properties:
        key: {type: string, description: Its name within the request.}
        bead: {$ref: "#/components/schemas/NewBead"}

    CreatedBeads:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Bead"}}
      example:
        {items: [{id: shop-2, title: Write the server, type: task, status: open, priority: 1, labels: [], assignee: "",
         dependencies: [], dependentCount: 0, commentCount: 0, ready: true, blockedBy: [], attempts: 0, version: 1}]}

    BeadPatch:
      type: object
      description: A field that is left out stays as it is. Null clears those that allow it.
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
        appendNotes: {type: string, description: "Added to the notes, on a new line."}
        externalRef: {type: string, x-go-type-skip-optional-pointer: false}
        specId: {type: string, x-go-type-skip-optional-pointer: false}
        setMetadata: {type: object, description: "Sets these keys of its metadata, and leaves the others.", x-go-type: json.RawMessage}
        unsetMetadata: {type: array, items: {type: string}, description: Removes these keys.}
        params: {allOf: [$ref: "#/components/schemas/Params"], description: Replaces them all. An attempt that has started keeps its own.}
        estimatedMinutes: {type: integer, minimum: 0, nullable: true}
        deferUntil: {type: string, format: date-time, nullable: true}
        dueAt: {type: string, format: date-time, nullable: true}
        labels: {type: array, items: {type: string}, description: Replaces them all., x-go-type-skip-optional-pointer: false}
        addLabels: {type: array, items: {type: string}}
        removeLabels: {type: array, items: {type: string}}
      example: {priority: 0, addLabels: [urgent]}

    ClaimRequest:
      type: object
      description: A claim with a `lease` lapses after that long, unless it is made again. Without one it never does.
      additionalProperties: false
      properties:
        assignee: {type: string, description: The actor if left out.}
        lease: {$ref: "#/components/schemas/Duration"}
        force: {type: boolean, description: Claim it although it is blocked or deferred. Another's claim is never taken.}
      example: {assignee: coder-1, lease: 10m}

    ClaimNextRequest:
      type: object
      description: A claim, as for one bead, and filters on the bead to take.
      additionalProperties: false
      properties:
        assignee: {type: string, description: The actor if left out.}
        lease: {$ref: "#/components/schemas/Duration"}
        parent: {type: string, description: Take one of this bead's descendants.}
        labels: {type: array, items: {type: string}, description: It must have all of these.}
        labelsAny: {type: array, items: {type: string}, description: It must have one of these.}
        type: {type: string}
        priority: {type: integer, minimum: 0, maximum: 4, x-go-type-skip-optional-pointer: false}
      example: {assignee: coder-1, lease: 10m, type: task}

    CloseRequest:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string}
        force: {type: boolean, description: "Close it although it is blocked, or an epic with open children."}
      example: {reason: pushed 3f2a9c1}

    Reason:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string}
      example: {reason: The design has changed.}

    Message:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string, minLength: 1, description: "Not blank, and at most 64 KiB."}
      example: {text: Use the sandbox's keys.}
    TaskRequest:
      type: object
      description: What only the peer's host knows. Unknown fields are ignored, so that versions can mix.
      properties:
        checkout: {$ref: "#/components/schemas/CheckoutInfo"}
        hasBd: {type: boolean, description: The coder can call `bd`.}
      example: {checkout: {commit: 90c4d2b7}, hasBd: true}
    Task:
      type: object
      required: [kind, worker, text]
      properties:
        kind: {type: string, description: Of the attempt.}
        worker: {type: string}
        text: {type: string}
        maxCostUsd: {type: number, format: double, description: What is left of the tightest budget. Absent without a budget.}
        gateCommand: {type: array, items: {type: string}, description: "The gate's command, which a confined coder may run."}
      example: {kind: work, worker: default, text: "# shop-2: Write the server\n", maxCostUsd: 4.25, gateCommand: [go, test, ./...]}
    Templates:
      type: object
      description: Go text templates that replace the wording of coders' tasks. Heddle's own wording is used for any that is left out.
      additionalProperties: false
      x-ogen-properties: {validate: {name: Validation}} # A client from ogen has a method named Validate.
      properties:
        work: {type: string, maxLength: 65536, description: The task of working on a bead.}
        review: {type: string, maxLength: 65536, description: The task of reviewing a change.}
        validate: {type: string, maxLength: 65536, description: The task of validating an epic.}
        plan: {type: string, maxLength: 65536, description: The task of writing a plan.}
    CoderReport:
      type: object
      x-go-type-skip-optional-pointer: false
      description: What an ended coder's output said.
      properties:
        answer: {type: string, description: "Its last message, up to 256 KiB."}
        failure: {type: string, description: "Absent if the tool reported none. `error` fails the attempt, whatever the exit code. So does `outage`, which counts towards holding the worker and not towards a pause. `rate-limit` holds it at once, `login` keeps it off this host, and `cap` means that it stopped at `maxCostUsd`."}
        message: {type: string, description: "The failure, in the tool's words."}
        retryAt: {type: string, format: date-time, description: "When a rate limit resets, if that is known."}
        usage: {$ref: "#/components/schemas/ReportedUsage"}
    ReportedUsage:
      type: object
      description: What a tool said that it used. What is absent is unknown.
      properties:
        costUsd: {type: number, format: double, x-go-type-skip-optional-pointer: false}
        models: {type: array, items: {$ref: "#/components/schemas/ModelTokens"}}
    ModelTokens:
      type: object
      properties:
        model: {type: string, description: Absent if the tool does not name it.}
        inputTokens: {type: integer, format: int64, description: Cached ones included.}
        cachedInputTokens: {type: integer, format: int64}
        outputTokens: {type: integer, format: int64}
        thinkingTokens: {type: integer, format: int64, description: "Those that are billed as output, and that the tool leaves out of `outputTokens`."}
    Budget:
      type: object
      description: Limits on spending, in US dollars. Once one is reached, only gates still start under it.
      additionalProperties: false
      properties:
        total: {type: number, format: double, minimum: 0, maximum: 1000000000, x-go-type-skip-optional-pointer: false, description: "For all of the project's attempts, ever. Default: no limit."}
        perDay: {type: number, format: double, minimum: 0, maximum: 1000000000, description: "For the attempts that end on one UTC day. Default: no limit.", x-go-type-skip-optional-pointer: false}
        perBead: {type: number, format: double, minimum: 0, maximum: 1000000000, description: "For one bead's attempts and reviews. Reaching it holds only that bead. Default: no limit.", x-go-type-skip-optional-pointer: false}
    Price:
      type: object
      description: In US dollars for a million tokens.
      additionalProperties: false
      properties:
        input: {type: number, format: double, minimum: 0, maximum: 1000000, description: Required. US dollars for a million input tokens., x-go-type-skip-optional-pointer: false}
        cachedInput: {type: number, format: double, minimum: 0, maximum: 1000000, description: "US dollars for a million cached input tokens. Default: the same as `input`.", x-go-type-skip-optional-pointer: false}
        output: {type: number, format: double, minimum: 0, maximum: 1000000, description: Required. US dollars for a million output tokens., x-go-type-skip-optional-pointer: false}
    Usage:
      type: object
      required: [costUsd, inputTokens, outputTokens, attempts, unpriced]
      properties:
        costUsd: {type: number, format: double, description: The sum of the costs that are known. It leaves out the `unpriced` attempts.}
        inputTokens: {type: integer, format: int64, description: Cached ones included.}
        outputTokens: {type: integer, format: int64}
        attempts: {type: integer}
        unpriced: {type: integer, description: "How many of the attempts are a coder's, or report tokens, and have no known cost."}
        groups: {type: array, items: {$ref: "#/components/schemas/UsageGroup"}, description: "With `by`: the dearest first, or the latest day. At most 1000."}
        budgets: {type: array, items: {$ref: "#/components/schemas/BudgetUse"}, description: "The project's `total` and `perDay` budgets, and with `bead` its `perBead`."}
      example: {costUsd: 12.4, inputTokens: 8100000, outputTokens: 96000, attempts: 31, unpriced: 1, budgets: [{name: total, limitUsd: 200, spentUsd: 12.4}]}
    UsageGroup:
      type: object
      required: [key, costUsd, inputTokens, outputTokens, attempts, unpriced]
      properties:
        key: {type: string, description: "The id of a bead or of its nearest epic, a worker's name, or a UTC date. Empty for the beads under no epic."}
        title: {type: string, description: Of the bead or the epic.}
        costUsd: {type: number, format: double}
        inputTokens: {type: integer, format: int64}
        outputTokens: {type: integer, format: int64}
        attempts: {type: integer}
        unpriced: {type: integer}
    BudgetUse:
      type: object
      required: [name, limitUsd, spentUsd]
      properties:
        name: {type: string, description: "`total`, `perDay` or `perBead`."}
        limitUsd: {type: number, format: double}
        spentUsd: {type: number, format: double}
        unpriced: {type: integer, description: How many attempts `spentUsd` leaves out.}
        reached: {type: boolean}
    Digest:
      type: object
      required: [since, until, done, doneCount, failed, failedCount, usage, waiting, waitingCount]
      properties:
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        done: {type: array, items: {$ref: "#/components/schemas/DigestEntry"}, description: "The beads that landed or closed, oldest first. At most the last 200."}
        doneCount: {type: integer}
        failed: {type: array, items: {$ref: "#/components/schemas/DigestEntry"}, description: "The beads whose last failure is in the period, and that have not moved on since, oldest first. At most the last 200."}
        failedCount: {type: integer}
        usage: {$ref: "#/components/schemas/Usage"}
        waiting: {type: array, items: {$ref: "#/components/schemas/InboxItem"}, description: "The first 200 items of the inbox that are about the project or about agents, whenever they came."}
        waitingCount: {type: integer}
      example:
        {since: "2030-01-30T18:00:00Z", until: "2030-01-31T08:00:00Z", doneCount: 1, failed: [], failedCount: 0, waiting: [], waitingCount: 0,
         done: [{beadId: shop-2, title: Write the server, at: "2030-01-30T21:20:00Z", landed: true, commit: 3f2a9c1e, attempts: 2, costUsd: 1.25, unpriced: 0}],
         usage: {costUsd: 1.25, inputTokens: 810000, outputTokens: 9600, attempts: 2, unpriced: 0}}
    DigestEntry:
      type: object
      description: A bead, with the usage of its attempts in the digest's period.
      required: [beadId, title, at, attempts, costUsd, unpriced]
      properties:
        beadId: {type: string}
        title: {type: string}
        at: {type: string, format: date-time, description: "When it closed, or last failed."}
        landed: {type: boolean, description: A change of its landed in the period.}
        commit: {type: string, description: "The commit that it landed, until retention deletes its change."}
        detail: {type: string, description: "Why it closed, or why it last failed, cut short after 2,000 bytes."}
        retrying: {type: boolean, description: "It failed, and has attempts left."}
        attempts: {type: integer}
        costUsd: {type: number, format: double}
        unpriced: {type: integer}
    Rejection:
      type: object
      additionalProperties: false
      required: [reason]
      properties:
        reason: {type: string, minLength: 1}
      example: {reason: That is out of scope.}

    Why:
      type: object
      required: [obstacles]
      properties:
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}}
      example: {obstacles: [{code: blocked, detail: "shop-2 waits for shop-1, which is open"}, {code: blocker_ready, detail: shop-1 can start now}]}

    Comment:
      type: object
      required: [id, author, text]
      properties:
        id: {type: string}
        author: {type: string}
        text: {type: string}
        createdAt: {type: string, format: date-time}
      example: {id: k3vq7d2mxa4p, author: coder-1, text: The schema is agreed., createdAt: "2030-01-31T09:05:00Z"}

    NewComment:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string, minLength: 1}
      example: {text: The schema is agreed.}

    CommentPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Comment"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example: {items: [{id: k3vq7d2mxa4p, author: coder-1, text: The schema is agreed., createdAt: "2030-01-31T09:05:00Z"}], next: null}

    BeadFile:
      description: The bead, with what its worker needs to know.
      allOf:
        - $ref: "#/components/schemas/Bead"
        - type: object
          required: [attempt, results, comments]
          properties:
            attempt: {type: integer, description: From 1. No number is given twice.}
            results: {type: array, items: {$ref: "#/components/schemas/BeadResult"}, description: Of the closed beads that it has an edge to. A matrix that it waits for gives its children in its place.}
            comments: {type: array, items: {$ref: "#/components/schemas/Comment"}}
            lastFailure: {$ref: "#/components/schemas/LastFailure"}
            lastSuccess: {$ref: "#/components/schemas/LastSuccess"}
            checkout: {$ref: "#/components/schemas/CheckoutInfo"}
            change: {allOf: [$ref: "#/components/schemas/Change"], x-go-type-skip-optional-pointer: false, description: For a reviewer and a gate.}
            diff: {type: string, description: "For a reviewer. The change, as a unified diff."}
            children: {type: array, items: {$ref: "#/components/schemas/BeadResult"}, description: "For a validator, and beside `lastSuccess`. The bead's descendants."}
            round: {type: integer, description: For a validator. From 1.}
            rounds: {type: array, items: {$ref: "#/components/schemas/Round"}, description: For a validator. The verdicts so far.}
            planning: {$ref: "#/components/schemas/PlannerBrief"}
      example:
        {id: shop-2, title: Write the server, type: task, status: in_progress, priority: 1, labels: ["fp:server"], assignee: "",
         dependencies: [{id: shop-1, type: blocks}], dependentCount: 0, commentCount: 0, ready: false, blockedBy: [], attempts: 0, version: 2,
         createdAt: "2030-01-31T09:00:00Z", updatedAt: "2030-01-31T09:00:00Z", peerId: "41", attempt: 1, comments: [],
         results: [{id: shop-1, title: Design the API, status: closed, reason: pushed 3f2a9c1, output: {commit: 3f2a9c1}}]}

    BeadResult:
      type: object
      required: [id, title, status]
      properties:
        id: {type: string}
        title: {type: string}
        status: {type: string}
        description: {type: string}
        reason: {type: string, description: Its close reason.}
        params: {$ref: "#/components/schemas/Params"}
        output: {description: Any JSON.}
        files: {$ref: "#/components/schemas/FileSetSummary"}

    LastFailure:
      type: object
      x-go-type-skip-optional-pointer: false
      required: [cause, logTail]
      properties:
        cause: {type: string}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
        logTail: {type: string, description: "The last 100 lines of that attempt's output, up to 16 KiB."}

    LastSuccess:
      type: object
      description: The latest earlier attempt that exited 0. The bead runs again because it had to wait, asked a question or was reopened.
      x-go-type-skip-optional-pointer: false
      required: [attempt, logTail]
      properties:
        attempt: {type: integer}
        reason: {type: string, description: From its result file.}
        output: {description: From its result file.}
        logTail: {type: string, description: "The last 100 lines of that attempt's output, up to 16 KiB."}

    # Plans that a planner makes

    PlanRequest:
      type: object
      additionalProperties: false
      required: [documents]
      properties:
        documents: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/PlanDocument"}, description: At most 256 KiB of text in all.}
        again: {type: boolean, description: Run the planner although this text has a plan. Beads that are there already are not filed twice.}
      example: {documents: [{name: docs/checkout.md, text: "# Checkout\n\nA customer pays by card.\n"}]}

    PlanDocument:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        name: {type: string, maxLength: 500, description: "Such as its path. A later plan of a document with this name builds on this one's beads."}
        text: {type: string}

    ReplanRequest:
      type: object
      additionalProperties: false
      properties:
        epic: {type: string, description: Change only this bead and its descendants.}
      example: {epic: shop-3}

    PlanProposal:
      type: object
      description: A plan or a replan. Its `beads` are as they stand now. Its shapes and findings are too while it awaits approval and has no `changes`, and are otherwise as when its planner answered.
      required: [id, title, state, replan, documents, held, attempt, createdAt]
      properties:
        id: {type: string}
        title: {type: string}
        state: {type: string, description: "`planning`, `failed`, `awaiting-approval`, `approved`, `rejected`, or `empty` if it found nothing to add or change."}
        replan: {type: boolean}
        epic: {type: string, description: That a replan is narrowed to.}
        documents: {type: array, items: {type: string}, description: Their names.}
        repeated: {type: boolean, description: "An earlier request made it, and this one started no planner."}
        held: {type: array, items: {type: string}, description: The ids of its beads that await approval now.}
        attempt: {type: integer, description: "The number of its planner's latest attempt, or 0."}
        peerId: {type: string, description: "Its planner, while that runs."}
        failure: {type: string, description: Why the last attempt failed.}
        reason: {type: string, description: "Why it was rejected, or what its approval did."}
        createdAt: {type: string, format: date-time}
        createdBy: {type: string}
        summary: {type: string, description: The planner's own words.}
        beads: {type: array, items: {$ref: "#/components/schemas/PlannedBead"}}
        changes: {type: array, items: {$ref: "#/components/schemas/PlannedChange"}}
        shape: {allOf: [$ref: "#/components/schemas/AuditShape"], x-go-type-skip-optional-pointer: false, description: "Of its beads, or of a replan's once it is applied."}
        shapeBefore: {allOf: [$ref: "#/components/schemas/AuditShape"], x-go-type-skip-optional-pointer: false, description: For a replan.}
        findings: {type: array, items: {$ref: "#/components/schemas/AuditFinding"}, description: What an audit would find once it was approved.}
        notes: {type: array, items: {type: string}, description: "What whoever approves it should know, such as what its answer asked for and may not change."}
      example: {id: plan-7k2q, title: Plan docs/checkout.md, state: planning, replan: false, documents: [docs/checkout.md], held: [], attempt: 0, createdAt: "2030-01-31T09:00:00Z"}

    PlannedBead:
      type: object
      required: [id, title, type, priority]
      properties:
        id: {type: string}
        title: {type: string}
        type: {type: string}
        priority: {type: integer}
        parent: {type: string}
        labels: {type: array, items: {type: string}}
        dependsOn: {type: array, items: {type: string}}
        description: {type: string}
        acceptanceCriteria: {type: string}
        existing: {type: boolean, description: "It was there already, and the plan does not hold it."}
        remark: {type: string, description: "What sets it apart, such as `rejected` or `assigned to ann`."}

    PlannedChange:
      type: object
      description: What an approval does to a bead that is there already. A plan that is no replan only adds prerequisites.
      required: [id, title]
      properties:
        id: {type: string}
        title: {type: string}
        oldType: {type: string}
        newType: {type: string}
        oldParent: {type: string}
        newParent: {type: string}
        addLabels: {type: array, items: {type: string}}
        removeLabels: {type: array, items: {type: string}}
        addDependsOn: {type: array, items: {type: string}}
        removeDependsOn: {type: array, items: {type: string}}
        skipped: {type: string, description: "Why the approval left the bead alone, such as `is under way`."}

    PlannerBrief:
      type: object
      description: For a planner.
      x-go-type-skip-optional-pointer: false
      required: [replan, documents, openBeads, earlier, findings, prefix, types, areas, footprints, workers, hasValidator, guide]
      properties:
        replan: {type: boolean, description: "It is to reshape `openBeads`, and not to file new ones."}
        epic: {type: string}
        documents: {type: array, items: {$ref: "#/components/schemas/PlanDocument"}}
        openBeads: {type: array, items: {$ref: "#/components/schemas/BeadOutline"}, description: "About 1,000 at most: those of the epic, then the most urgent."}
        earlier: {type: array, items: {$ref: "#/components/schemas/BeadOutline"}, description: "The beads of earlier plans of these documents that are done, were rejected or await approval."}
        findings: {type: array, items: {type: string}, description: "The audit's, for a replan."}
        prefix: {type: string}
        types: {type: array, items: {type: string}, description: Those that are dispatched.}
        areas:
          type: array
          items: {type: object, required: [name, tokens], properties: {name: {type: string}, tokens: {type: array, items: {type: string}}}}
        footprints: {type: array, items: {type: string}, description: "The `fp:`, `area:` and `res:` labels that are defined or in use."}
        workers: {type: array, items: {type: string}}
        hasValidator: {type: boolean, description: "Without one, only a person closes an epic."}
        guide: {type: string, description: "How to shape beads, in Markdown."}
        lastAnswer: {type: string, description: The one that `lastFailure` refused.}

    BeadOutline:
      type: object
      required: [id, title, type, status]
      properties:
        id: {type: string}
        title: {type: string}
        type: {type: string}
        status: {type: string}
        labels: {type: array, items: {type: string}}
        parent: {type: string}
        dependsOn: {type: array, items: {type: string}, description: Without those that have closed.}
        description: {type: string, description: "Its first 1,000 bytes."}
        remark: {type: string, description: "That a replan may not change it, or what became of it in an earlier plan."}

    # Work at a glance

    InboxItem:
      type: object
      description: Something that needs a person. It has whichever ids apply.
      required: [id, kind, title, detail, since, commands]
      properties:
        id: {type: string, description: The same for as long as the cause lasts.}
        kind: {type: string, description: "`failed`, `question`, `approval`, `budget` or `stuck`. More may come."}
        title: {type: string, description: "What it is about, in a few words: a bead's title, for one."}
        detail: {type: string, description: The cause.}
        since: {type: string, format: date-time}
        commands: {type: array, items: {type: string}, description: "The ways to resolve it, quoted for a shell, the likeliest first. A word in capitals is for the person to fill in."}
        project: {type: string}
        beadId: {type: string}
        agentId: {type: string}
        runId: {type: string}
        changeId: {type: string, description: The change that awaits approval.}
        worker: {type: string, description: The project's worker that it is about. With a `beadId` it holds all of that worker's beads.}
        waitingRunIds: {type: array, items: {type: string}, description: The other runs that cannot go on until it is resolved.}
        holdsWork: {type: boolean, description: A bead that would otherwise be dispatched waits on it.}
        dismissible: {type: boolean, description: "It is about something that has ended, and `dismissInbox` clears it."}

    InboxPage:
      type: object
      required: [items, next, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/InboxItem"}}
        next: {$ref: "#/components/schemas/Cursor"}
        total: {type: integer, description: On all pages.}
      example:
        {items: [{id: "bead:shop:shop-2:question", kind: question, title: Write the server, detail: "Which port should it use?", since: "2030-01-31T09:20:00Z",
         commands: [heddle retry shop-2 --project shop], project: shop, beadId: shop-2, holdsWork: true}], next: null, total: 1}

    DismissRequest:
      type: object
      additionalProperties: false
      properties:
        ids: {type: array, items: {type: string}, description: Clear only these items.}
        project: {type: string, description: Clear only this project's items.}
      example: {ids: ["run:7:failed"]}

    Dismissed:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/InboxItem"}}
      example:
        {items: [{id: "run:7:failed", kind: failed, title: Run 7 (spread), detail: 3 of its 75 peers failed, since: "2030-01-31T09:20:00Z",
         commands: [heddle runs show 7], runId: "7", dismissible: true}]}

    Stage:
      type: string
      description: |
        `failed`: its attempts are spent, it was canceled, or it is a parked or degraded epic. `running`: a peer or a claim holds it.
        `ready`: as `listReady` has it, but for an epic with open children and a bead that awaits a retry. `done`: closed. `blocked`: every other live bead.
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
        isMatrix: {type: boolean, description: "It stands for its children, one for each combination."}
        status: {type: string}
        priority: {type: integer}
        labels: {type: array, items: {type: string}}
        stage: {$ref: "#/components/schemas/Stage"}
        phase: {type: string, description: "Of an epic's validation: `awaiting`, `passed`, `parked` or `degraded`."}
        assignee: {type: string}
        agentId: {type: string, description: Where its current attempt runs.}
        lastOutputAt: {type: string, format: date-time, description: When that attempt last printed. Absent until it has.}
        failure: {type: string}
        hold: {$ref: "#/components/schemas/Hold"}
        changeState: {type: string, description: Of its change that is on its way to the branch.}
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
      example:
        {counts: {failed: 0, blocked: 0, ready: 1, running: 0, done: 0},
         cards: [{id: shop-2, title: Write the server, type: task, status: open, priority: 1, labels: [], stage: ready}]}

    Graph:
      type: object
      required: [cards, edges, beyond, truncated]
      properties:
        cards: {type: array, items: {$ref: "#/components/schemas/Card"}, description: By id.}
        edges: {type: array, items: {$ref: "#/components/schemas/GraphEdge"}}
        beyond: {type: object, additionalProperties: {type: integer}, description: "For each bead with edges to beads that are left out: how many, counted up to 1,000."}
        truncated: {type: boolean, description: "`limit` left out beads that belong."}
      example:
        {cards: [{id: shop-1, title: Design the API, type: task, status: closed, priority: 2, labels: [], stage: done},
         {id: shop-2, title: Write the server, type: task, status: open, priority: 1, labels: [], stage: ready}],
         edges: [{id: shop-2, target: shop-1, type: blocks}], beyond: {}, truncated: false}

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
      example: {projects: [{name: shop, counts: {failed: 0, blocked: 0, ready: 1, running: 0, done: 0}, attention: []}], throughput: [0, 4, 2]}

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

    Repository:
      type: object
      x-go-type-skip-optional-pointer: false
      description: Where a project's code is, and what a change must pass to land there.
      additionalProperties: false
      properties:
        url: {type: string, maxLength: 2000, description: "Required. Whatever git takes, with no password or token. A path must be absolute."}
        branch: {type: string, maxLength: 200, description: "The branch that changes land on. If it does not exist, it is made from the remote's HEAD. Default: `heddle`."}
        gate: {type: string, description: "Required. The worker that tests each commit, and passes it with exit 0. `none` lands changes untested."}
        review: {type: string, description: "A worker that reviews each change before the gate, and writes `approve` and `findings` to its result file."}
        land: {type: string, description: "`auto` lands a change once it has passed. `approve` holds every change for a person. Default: `auto`."}
        protected: {type: array, maxItems: 1000, items: {type: string}, description: "Patterns of paths, besides the built-in ones, that need an admin's approval to change. They take `*` and `**`. A folder covers all that is in it, and a pattern with no `/` matches at any depth."}

    Change:
      type: object
      description: The work that one attempt left in its checkout.
      required: [id, beadId, title, state, commit, detail, fileCount, runs, createdAt, updatedAt]
      properties:
        id: {type: string}
        beadId: {type: string}
        title: {type: string, description: Of its bead.}
        state:
          type: string
          description: |
            On its way: `saving`, `reviewing`, `awaiting-approval`, `queued`, `testing`, `passed`.
            At its end: `landed`, `rejected` (sent back to a worker), `withdrawn` (its bead moved on), `saved` (its attempt did not succeed). More may come.
        detail: {type: string, description: "What it waits for, or why it ended, in words."}
        commit: {type: string, description: "The commit that landed, or that is being tested. Otherwise, the one made of the worker's checkout."}
        base: {type: string, description: The commit that its worker started from.}
        position: {type: integer, description: "Its place in the queue, from 1. Only a branch's `queue` has it."}
        attempt: {type: integer, description: The attempt that made it.}
        peerId: {type: string, description: That attempt's peer.}
        fileCount: {type: integer}
        files: {type: array, items: {type: string}, description: "The paths that it adds, changes or removes. Not in lists."}
        protected: {type: array, items: {type: string}, description: The first of its paths that are protected. Only an admin can approve it if there are any.}
        approvedBy: {type: string}
        runs: {type: array, items: {$ref: "#/components/schemas/ChangeRun"}, description: "Its latest reviews and gates, oldest first. The last may be under way."}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time, description: When it last moved on.}
      example:
        {id: "7", beadId: shop-2, title: Write the server, state: testing, detail: the gate is testing it, commit: 3f2a9c1e, base: 90c4d2b7, position: 1,
         attempt: 1, peerId: "41", fileCount: 3, runs: [{peerId: "44", kind: gate, commit: 3f2a9c1e, result: running}],
         createdAt: "2030-01-31T09:20:00Z", updatedAt: "2030-01-31T09:20:01Z"}

    ChangeRun:
      type: object
      description: A peer that judged a change. Its log is that peer's.
      required: [peerId, kind, commit, result]
      properties:
        peerId: {type: string}
        kind: {type: string, description: "`review`, `gate`, or `baseline`: the gate on the branch without the change."}
        commit: {type: string}
        result: {type: string, description: "`running`, `passed`, `failed`, or `none` if it ended with no verdict."}

    ChangePage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Change"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example: {items: [], next: null}

    Branch:
      type: object
      required: [url, name, exists, ahead, behind, queue, obstacles]
      properties:
        url: {type: string}
        name: {type: string}
        exists: {type: boolean, description: "The remote has it. Until then, workers start from the remote's HEAD."}
        tip: {type: string}
        head: {type: string, description: The name of the branch that the remote's HEAD is.}
        ahead: {type: integer, description: Its commits that HEAD lacks.}
        behind: {type: integer, description: HEAD's commits that it lacks.}
        fetchedAt: {type: string, format: date-time, description: When a host began its last look. Absent until one has looked.}
        stale: {type: boolean, description: "In the reply to a fetch: no host looked in time, so this is an earlier look."}
        red: {type: boolean, description: The gate fails on its tip.}
        queue: {type: array, items: {$ref: "#/components/schemas/Change"}, description: "The first 200 changes on their way: the queue in order, then those that have yet to join it."}
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}, description: What keeps changes from landing.}
      example: {url: "git@git.example.com:shop.git", name: heddle, exists: true, tip: 90c4d2b7, head: main, ahead: 4, behind: 0, fetchedAt: "2030-01-31T09:20:00Z", queue: [], obstacles: []}

    GitCommit:
      type: object
      x-go-type-skip-optional-pointer: false
      description: A commit, and the ref that the remote has it under. With no ref, it is on the branch.
      required: [commit]
      properties:
        commit: {type: string}
        ref: {type: string}

    GitWork:
      type: object
      x-go-type-skip-optional-pointer: false
      description: Work to apply to another commit. It is the difference from `base` to `commit`; with no `commit`, it is the merging of `merges`.
      properties:
        commit: {type: string}
        ref: {type: string, description: Of `commit`.}
        base: {type: string}
        merges: {type: string, description: A commit of the remote's HEAD that the work merges in.}

    GitRemote:
      type: object
      description: A repository and its branch. The *tip* is the branch's commit, or HEAD's if there is no such branch.
      required: [url, branch]
      properties:
        url: {type: string}
        branch: {type: string}
        followsHead: {type: boolean, description: "If HEAD contains the branch, the tip is HEAD's commit."}
        head: {type: string, description: "A branch that stands for HEAD wherever that is meant, for as long as the remote has it. In a person's own folder, HEAD moves with each checkout."}

    Checkout:
      type: object
      required: [remote]
      properties:
        remote: {$ref: "#/components/schemas/GitRemote"}
        at: {$ref: "#/components/schemas/GitCommit"}
        resume: {$ref: "#/components/schemas/GitWork"}
        saveRef: {type: string, description: "Where to push what the worker leaves. With none, nothing is kept."}
      description: It is of `at`, or else of the tip with `resume` applied and not committed.
      example: {remote: {url: "git@git.example.com:shop.git", branch: heddle, followsHead: true}, saveRef: refs/heddle/work/41-q2w7xk4mab}

    PartList:
      type: object
      required: [parts]
      additionalProperties: false
      properties:
        parts: {type: array, maxItems: 1000, items: {type: string, pattern: "^[0-9a-f]{64}$"}, description: The SHA-256 of each.}
      example: {parts: [5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03]}
    StoredFile:
      type: object
      required: [path, size, sha256]
      additionalProperties: false
      properties:
        path: {type: string, description: "Relative, with `/` between names. It has no `.`, `..`, backslash or control character."}
        size: {type: integer, format: int64, minimum: 0}
        sha256: {type: string, description: Of the whole file.}
        executable: {type: boolean}
        parts: {type: array, items: {type: string}, description: The SHA-256 of each 4 MiB. An empty file has none.}
    NewFileSet:
      type: object
      required: [files]
      additionalProperties: false
      properties:
        files: {type: array, items: {$ref: "#/components/schemas/StoredFile"}}
      example:
        files:
          - {path: hello.txt, size: 6, sha256: 5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03, parts: [5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03]}
    StoredFilePage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/StoredFile"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        items:
          - {path: hello.txt, size: 6, sha256: 5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03, parts: [5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03]}
        next: null

    CheckoutReport:
      type: object
      x-go-type-skip-optional-pointer: false
      description: What became of an ended peer's checkout.
      properties:
        commit: {type: string, description: What was checked out.}
        saved: {type: string, description: The commit that `saveWork` was told of. Absent if the worker's tree is that of `commit`.}
        refusal: {type: string, description: "Why the worker's tree cannot land: it holds a secret, is too large, or has a conflict left in it."}
        remoteError: {type: string, description: "Why no checkout could be made, in git's words. The fault is then `start`."}
        missing: {type: boolean, description: "With `remoteError`: the remote was read, and lacks the commit to check out."}

    SavedWork:
      type: object
      required: [peerId, url, work]
      properties:
        peerId: {type: string}
        nonce: {type: string}
        url: {type: string}
        work: {$ref: "#/components/schemas/GitWork"}
        files: {type: array, maxItems: 20000, items: {type: string}, description: "Every path that differs from `base`. A rename gives both names, and a link counts if what it leads to differs."}
        diff: {type: string, format: byte, description: Up to 4 MiB.}
        pushError: {type: string, description: Why the commit is only on this host. A git task publishes it later.}
      example: {peerId: "41", url: "git@git.example.com:shop.git", work: {commit: 5d1e07aa, ref: refs/heddle/work/41-q2w7xk4mab, base: 90c4d2b7}, files: [server.go]}

    GitTask:
      type: object
      description: |
        Work for a host's git, which takes no slot. Its parts are done in this order: `publish`, fetch the branch and HEAD, `advance`,
        answer `ask`, make the `builds`, `delete`.
      required: [remote]
      properties:
        remote: {$ref: "#/components/schemas/GitRemote"}
        publish: {type: array, items: {$ref: "#/components/schemas/GitUnpublished"}}
        advance: {$ref: "#/components/schemas/GitAdvance"}
        fastForward: {type: boolean, description: "With no `advance` made, move a branch that exists to the tip, if `followsHead` makes that another commit."}
        ask: {type: array, items: {type: string}, description: "Commits, each of which the branch may contain."}
        lastLanded: {type: string, description: A commit that landed. `dropped` in the result is about it.}
        onto: {$ref: "#/components/schemas/GitCommit"}
        builds: {type: array, items: {$ref: "#/components/schemas/GitBuild"}, description: "The first goes on `onto`, or on the tip. Each other goes on the last that was made."}
        delete: {type: array, items: {type: string}, description: Refs under `refs/heddle/`.}
      example: {remote: {url: "git@git.example.com:shop.git", branch: heddle}, advance: {from: 90c4d2b7, to: {commit: 3f2a9c1e, ref: refs/heddle/test/41-q2w7xk4mab}}, ask: [3f2a9c1e]}

    GitUnpublished:
      type: object
      description: Saved work that is only in this host's mirror of `url`.
      required: [url, commit, ref]
      properties:
        url: {type: string}
        commit: {type: string}
        ref: {type: string}

    GitAdvance:
      type: object
      x-go-type-skip-optional-pointer: false
      description: A fast-forward of the branch, which is made only if the tip is still `from`.
      required: [from, to]
      properties:
        from: {type: string}
        to: {$ref: "#/components/schemas/GitCommit"}

    GitBuild:
      type: object
      description: A commit to make of some work, and to push to `ref`.
      required: [changeId, work, message, ref]
      properties:
        changeId: {type: string}
        work: {$ref: "#/components/schemas/GitWork"}
        message: {type: string}
        ref: {type: string}

    GitTaskResult:
      type: object
      properties:
        error: {type: string, description: "Why a part failed, in git's words. The parts before it are reported all the same."}
        published: {type: array, items: {type: string}, description: The refs of `publish` that the remote now has.}
        missing: {type: array, items: {type: string}, description: "Refs that the task named, and whose commits neither this host nor the remote has."}
        seen: {$ref: "#/components/schemas/GitSeen"}
        refusal: {type: string, description: "Why the branch did not move although nobody else had moved it, in the remote's words."}
        builds: {type: array, items: {$ref: "#/components/schemas/GitBuilt"}}
        deleted: {type: array, items: {type: string}}
      example: {seen: {tip: 3f2a9c1e, exists: true, head: main, headCommit: 90c4d2b7, ahead: 1, contains: [3f2a9c1e]}}

    GitSeen:
      type: object
      x-go-type-skip-optional-pointer: false
      description: The remote, as fetched after any push.
      required: [tip]
      properties:
        tip: {type: string}
        exists: {type: boolean}
        created: {type: boolean, description: This task made the branch.}
        head: {type: string}
        headCommit: {type: string}
        ahead: {type: integer}
        behind: {type: integer}
        dropped: {type: boolean, description: "The tip has neither `lastLanded` nor its changes, as it would after a squash or a rebase."}
        contains: {type: array, items: {type: string}, description: The commits of `ask` that the branch contains. It lacks the others.}

    GitBuilt:
      type: object
      description: It has a `commit` that the remote now has, or `conflicts`.
      required: [changeId, parent]
      properties:
        changeId: {type: string}
        parent: {type: string}
        commit: {type: string}
        files: {type: array, items: {type: string}, description: "Paths that differ from `parent`, and that the work itself did not touch, as after a rename on the branch."}
        conflicts: {type: array, items: {type: string}, description: The first 100 paths.}

    CheckoutInfo:
      type: object
      x-go-type-skip-optional-pointer: false
      description: agentd adds it to the bead file of a peer that has a checkout.
      required: [commit]
      properties:
        commit: {type: string, description: What is checked out.}
        resumed: {type: boolean, description: "An earlier attempt's work is in the checkout, not committed."}
        conflicts: {type: array, items: {type: string}, description: The files in which that work conflicts with the branch.}

    Verdict:
      type: object
      description: Unknown fields are ignored, but a near spelling of a known one is refused.
      required: [met]
      properties:
        met: {type: boolean, description: "Did all that shipped meet the epic's goals, in letter and spirit?"}
        summary: {type: string}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}, description: "What is missing. Each becomes a child, unless `met` is true or this is the last round."}
        structural: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: "Each becomes a chore outside the epic, whatever `met` says."}
      example: {met: false, summary: Export works only for small projects., gaps: [{title: Stream the export, why: It is built in memory.}]}

    Gap:
      type: object
      required: [title]
      properties:
        title: {type: string}
        why: {type: string}
        acceptance: {type: string, description: The new bead's acceptance criteria.}
        type: {type: string, description: "A type that the project dispatches. Anything else becomes `task`, or the first of `dispatch.types` if that lacks `task`."}
        labels: {type: array, items: {type: string}}
        dependsOn: {type: array, items: {type: string}, description: "Titles of other gaps in this verdict, or ids of beads."}

    Finding:
      type: object
      required: [title]
      properties:
        title: {type: string}
        why: {type: string}
        category: {type: string, description: It becomes the label `category:NAME`.}
        labels: {type: array, items: {type: string}}

    Round:
      type: object
      required: [round, verdict, by, at]
      properties:
        round: {type: integer, description: From 1.}
        verdict: {$ref: "#/components/schemas/Verdict"}
        by: {type: string, description: Who gave the verdict.}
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
      example:
        {id: shop-3, title: Export, state: working, children: 3, closedChildren: 2,
         rounds: [{round: 1, by: reviewer, at: "2030-01-31T11:00:00Z", verdict: {met: false, gaps: [{title: Stream the export}]}}]}

    EpicPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Epic"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        {items: [{id: shop-3, title: Export, state: working, children: 3, closedChildren: 2,
         rounds: [{round: 1, by: reviewer, at: "2030-01-31T11:00:00Z", verdict: {met: false, gaps: [{title: Stream the export}]}}]}], next: null}

    # Agents

    Agent:
      type: object
      required: [id, state, enabled, capacity, defaultCapacity, capacityOverride, capacityPending, occupied, runtimes, labels, secrets, lastSeen]
      properties:
        id: {type: string}
        state: {type: string, enum: [online, offline]}
        enabled: {type: boolean, description: It may get new peers.}
        capacity: {type: integer, description: The limit now.}
        defaultCapacity: {type: integer, description: What its agentd was started with.}
        capacityOverride: {type: integer, nullable: true, description: "An admin's choice, in place of the default."}
        capacityPending: {type: boolean, description: The agent has not yet acknowledged the last change.}
        occupied: {type: integer, description: "Slots held, by every project and run."}
        runtimes: {type: array, items: {type: string}}
        labels: {type: array, items: {type: string}}
        secrets: {type: array, items: {type: string}, description: Names only.}
        bindMounts: {type: boolean, description: It allows workers with `mounts`.}
        hostNetwork: {type: boolean, description: "It allows workers whose `network` is `host` or `container:NAME`."}
        capabilities: {type: array, items: {type: string}, description: "Those that it allows containers. `*` is any."}
        gpus: {type: array, items: {type: string}, description: "The devices that it gives out, by index or UUID."}
        gpuHolders: {type: object, additionalProperties: {type: string}, description: "The id of the peer that holds each device, until its removal is confirmed."}
        host: {$ref: "#/components/schemas/HostStatus"}
        features: {type: array, items: {type: string}, description: "What it can do beyond the basics, such as `bind-mounts` and `immediate-stop`."}
        repositories: {type: array, items: {type: string}, description: "The URLs, or prefixes that end in `/`, that its git may be used for."}
        version: {type: string, description: Of its agentd.}
        lastSeen: {type: string, format: date-time, description: When it last reported.}
        drainAt: {type: string, format: date-time, description: When its remaining peers are stopped.}
        trouble: {type: string, description: Why it is unfit or backed off.}
      example:
        {id: lab-3, state: online, enabled: true, capacity: 100, defaultCapacity: 200, capacityOverride: 100, capacityPending: false,
         occupied: 42, runtimes: [docker], labels: [gpu], secrets: [API_KEY], lastSeen: "2030-01-31T09:00:00Z"}

    HostStatus:
      type: object
      x-go-type-skip-optional-pointer: false
      description: |
        What an agent has measured of its host. A figure that it could not measure is absent.
        An agent has this only while it is online, and if its agentd is new enough to report it.
      properties:
        cpus: {type: integer, minimum: 0, maximum: 1000000}
        load: {type: number, format: double, minimum: 0, x-go-type-skip-optional-pointer: false, description: The load average over one minute.}
        memoryBytes: {type: integer, format: int64, minimum: 0}
        memoryAvailableBytes: {type: integer, format: int64, minimum: 0, x-go-type-skip-optional-pointer: false, description: What programs could still take without swapping.}
        diskBytes: {type: integer, format: int64, minimum: 0, description: The size of the file system that has its state folder.}
        diskFreeBytes: {type: integer, format: int64, minimum: 0, x-go-type-skip-optional-pointer: false, description: What agentd could still write there.}
        engineCpus: {type: integer, minimum: 0, maximum: 1000000, description: "What its container engine has, which may be in a virtual machine. A worker's `cpus` must fit."}
        engineMemoryBytes: {type: integer, format: int64, minimum: 0, description: A worker's `memory` must fit.}
      example:
        {cpus: 32, load: 11.5, memoryBytes: 137438953472, memoryAvailableBytes: 68719476736, diskBytes: 2000000000000, diskFreeBytes: 800000000000,
         engineCpus: 32, engineMemoryBytes: 137438953472}

    AgentPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Agent"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        {items: [{id: lab-3, state: online, enabled: true, capacity: 100, defaultCapacity: 200, capacityOverride: 100, capacityPending: false,
         occupied: 42, runtimes: [docker], labels: [gpu], secrets: [API_KEY], lastSeen: "2030-01-31T09:00:00Z"}], next: null}

    CapacityRequest:
      type: object
      additionalProperties: false
      required: [capacity]
      properties:
        capacity: {type: integer, minimum: 1, maximum: 1000000, nullable: true, description: Null removes the override.}
      example: {capacity: 100}

    EnabledRequest:
      type: object
      additionalProperties: false
      required: [enabled]
      properties:
        enabled: {type: boolean}
      example: {enabled: false}

    DrainRequest:
      type: object
      description: "`deadline` is counted from now. Left out, the peers are stopped at once."
      additionalProperties: false
      properties:
        deadline: {$ref: "#/components/schemas/Duration"}
      example: {deadline: 10m}

    Registration:
      type: object
      description: Unknown fields are ignored, so that versions can mix.
      required: [id, instance, defaultCapacity, runtimes]
      properties:
        id: {type: string, description: "Up to 255 letters, digits and `._:@-`, starting with a letter or digit."}
        instance: {type: string, minLength: 1, maxLength: 255, description: Random for each process.}
        defaultCapacity: {type: integer, minimum: 1, maximum: 1000000}
        runtimes: {type: array, maxItems: 16, items: {type: string, maxLength: 255}, description: "`docker`, `process` or both."}
        hostId: {type: string, maxLength: 255, description: Random for each state folder.}
        labels: {type: array, maxItems: 256, items: {type: string, maxLength: 255}}
        secrets: {type: array, maxItems: 256, items: {type: string, maxLength: 255}, description: The names of the variables that workers may ask for.}
        bindMounts: {type: boolean, description: It allows workers with `mounts`.}
        capabilities: {type: array, maxItems: 256, items: {type: string, maxLength: 255}, description: "Those that it allows containers, such as `NET_ADMIN`. `*` is any."}
        gpus: {type: array, maxItems: 256, items: {type: string, maxLength: 255}, description: "The devices that it gives out: all by index, or all by UUID."}
        host: {$ref: "#/components/schemas/HostStatus"}
        repositories: {type: array, maxItems: 256, items: {type: string, maxLength: 2000}, description: "The URLs, or prefixes that end in `/`, that its git may be used for. `*` is any."}
        features:
          type: array
          maxItems: 256
          items: {type: string, maxLength: 255}
          description: "What it can do that an older agentd cannot, such as `immediate-stop`. It gets no worker that uses a feature which it lacks. With `no-host-network` it gets none whose `network` is `host` or `container:NAME`."
        version: {type: string, maxLength: 255}
      example: {id: lab-3, instance: q2w7xk4m, defaultCapacity: 200, runtimes: [docker], labels: [gpu], secrets: [API_KEY]}

    Welcome:
      type: object
      required: [capacity, capacityRevision, installation]
      properties:
        capacity: {type: integer, description: The wanted capacity.}
        capacityRevision: {type: integer, format: int64, description: Echo it in a report once the capacity is applied.}
        installation: {type: string, description: Random for each database.}
      example: {capacity: 100, capacityRevision: 3, installation: 5c1d9e0a7b42}

    Report:
      type: object
      description: Unknown fields are ignored, so that versions can mix.
      required: [instance, seq]
      properties:
        instance: {type: string, description: As registered.}
        seq: {type: integer, format: int64, minimum: 1, description: Rises with every try.}
        capacityRevision: {type: integer, format: int64, description: The last one applied.}
        peers: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/PeerReport"}, description: The peers that changed. An entry that makes no sense is skipped.}
        unfit: {type: object, additionalProperties: {type: string}, description: "The runtimes that cannot be used now, each with the reason."}
        host: {$ref: "#/components/schemas/HostStatus"}
        waitMs: {type: integer, minimum: 0, description: How long the reply may wait for news; never longer than `heartbeatMs`.}
        leaving: {type: boolean, description: "A clean shutdown: the agent is offline at once, and another process may take its id."}
      example: {instance: q2w7xk4m, seq: 42, capacityRevision: 3, peers: [{id: "40", state: removed, exitCode: 0}]}

    PeerReport:
      type: object
      description: |
        It may skip states. The first entry that is `removed`, or `exited` with an `exitCode` or `error`, decides the outcome,
        so it must carry the result too.
      required: [id, state]
      properties:
        id: {type: string}
        nonce: {type: string, description: As assigned. An entry with another than the peer's is skipped.}
        state: {$ref: "#/components/schemas/PeerState"}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
        error: {type: string, description: "What went wrong, in words."}
        removalError: {type: string, description: "For a peer that is `exited`: why its removal keeps failing."}
        fault: {$ref: "#/components/schemas/Fault"}
        lackedInputs: {type: boolean, description: "With the fault `start`: its bead's input files are the cause, so its worker is not backed off."}
        result: {type: string, format: byte, description: "The worker's result file, up to 1 MiB."}
        resultError: {type: string, description: Why a result file that exists could not be read.}
        checkout: {$ref: "#/components/schemas/CheckoutReport"}
        coder: {$ref: "#/components/schemas/CoderReport"}
        files: {$ref: "#/components/schemas/FilesReport"}
        ranMs: {type: integer, format: int64, description: "Once it has exited: how long it ran, if the host knows. It corrects `runningAt` and `exitedAt`, which are first set as reports arrive."}
        beforeStop: {type: boolean, description: "It had started, and ended or timed out before the agent acted on any stop."}
        imageId: {type: string, description: The id of the image that its container was made from.}
        log: {type: string, format: byte, description: Output that may not have been sent yet. Overlaps are dropped.}
        logOffset: {type: integer, format: int64, description: The position of `log` in all that the peer printed.}
        address: {type: string, description: Its IP address on the network that its worker names.}
        health: {type: string, description: "For a running peer with a health check: `starting`, `healthy` or `unhealthy`."}

    Fault:
      type: string
      description: |
        Why a peer ended other than by its own exit. `host`: the agent could start nothing, so it is backed off.
        `start`: this worker could not start here (no such image, command or network), so only it is backed off here.
        `timeout`: it outran its `timeout` or `idleTimeout`. `lost`: it was started and cannot be found, or its exit cannot be trusted.
      enum: [host, start, timeout, lost]

    Assignment:
      type: object
      required: [capacity, capacityRevision, peers]
      properties:
        capacity: {type: integer, description: The wanted capacity.}
        capacityRevision: {type: integer, format: int64, description: Echo it in a report once the capacity is applied.}
        peers: {type: array, items: {$ref: "#/components/schemas/AssignedPeer"}, description: Every peer that holds a slot here.}
        gitTasks: {type: array, items: {type: string}, description: The ids of the git tasks that it has to finish.}
        heartbeatMs: {type: integer, description: "The longest that a reply is held, and that an agent should let pass between syncs."}
      example:
        {capacity: 100, capacityRevision: 3, heartbeatMs: 3000,
         peers: [{id: "41", state: reserved, desired: run, spec: {worker: {image: "example/coder:1", command: [./work], timeout: 30m},
         token: hp_SECRET, env: {HEDDLE_PROJECT: shop, HEDDLE_BEAD_ID: shop-2, HEDDLE_ATTEMPT: "1"}, beadFile: true}}]}

    AssignedPeer:
      type: object
      required: [id, state, desired]
      properties:
        id: {type: string}
        nonce: {type: string, description: "Tells it from a peer that had the same id before the database was set back, as by a fail-over."}
        state: {$ref: "#/components/schemas/PeerState"}
        desired: {$ref: "#/components/schemas/Desired"}
        kill: {type: boolean, description: "With `stop`: it gets SIGKILL at once and no other signal, even if its grace has begun. It needs the feature `kill`."}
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
        checkout: {type: boolean, description: "It starts in a checkout, which `getCheckout` describes."}
        beadFile: {type: boolean, description: It gets a bead file and may write a result file.}
        gpus: {type: array, items: {type: string}, description: "The devices that it is given, from those that the agent registered."}
        takesFingerprints: {type: boolean, description: "The agent may add fingerprints of the worker's secrets to the token, by which the controller masks them in the worker's requests."}

    # Peers

    PeerState:
      type: string
      description: |
        It only moves forward. Every state but `removed` holds a slot.
        A peer is `exited` with no outcome while its files, its work or its log are being stored.
      enum: [reserved, starting, running, stopping, exited, removed]

    Desired:
      type: string
      description: What the controller wants of a peer.
      enum: [run, stop]

    Outcome:
      type: string
      description: |
        `succeeded`: exit 0. `postponed`: exit 75. `failed`: any other exit, or a result file that was refused. `stopped`: it ended after being asked to.
        `start-failed`: the worker could not start on that agent. `host-fault`: the agent could start nothing.
      enum: [succeeded, failed, postponed, timed-out, stopped, lost, start-failed, host-fault]

    Peer:
      type: object
      description: A bead's peer has `project`, `beadId` and `attempt`; a run's has `runId`, `group` and `index`. A state that it skipped has no time.
      required: [id, agentId, state, desired, ready, reservedAt]
      properties:
        id: {type: string}
        agentId: {type: string}
        state: {$ref: "#/components/schemas/PeerState"}
        desired: {$ref: "#/components/schemas/Desired"}
        stopReason: {type: string, description: Why it was asked to stop.}
        kill: {type: boolean, description: "A `leave` ordered it killed, with no warning."}
        ready: {type: boolean, description: "It is running, and healthy if it has a health check."}
        outcome: {$ref: "#/components/schemas/Outcome"}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
        error: {type: string, description: "What went wrong, with the last line that a failed worker printed."}
        removalError: {type: string, description: Why its agent cannot remove it.}
        project: {type: string}
        beadId: {type: string}
        attempt: {type: integer, description: From 1. No number is given twice for a bead.}
        kind: {type: string, description: "Of the attempt, such as `work`, `validate`, `review` or `gate`. More kinds may be added."}
        worker: {type: string, description: The name of the project's worker that it runs.}
        spec: {allOf: [$ref: "#/components/schemas/Worker"], x-go-type-skip-optional-pointer: false, description: "Its worker, as that was when it was reserved. Only an admin sees the values of `env` and `files`. Not in lists."}
        imageId: {type: string, description: The id of the image that its container was made from.}
        params: {$ref: "#/components/schemas/Params"}
        validator: {type: boolean, description: It validates the epic `beadId`.}
        result: {type: string, description: The text of its result file. Not in lists.}
        files: {$ref: "#/components/schemas/FileSetSummary"}
        filesNotKept: {type: boolean, description: "Its agentd is an older one, which gave it no output folder."}
        inputs: {type: array, items: {$ref: "#/components/schemas/InputFiles"}, description: The files of other beads that it was given. Not in lists.}
        runId: {type: string}
        group: {type: string}
        index: {type: integer, description: "Within its group, from 0.", x-go-type-skip-optional-pointer: false}
        phase: {type: integer, description: "The position of the join that started it, from 1."}
        lifetimeMs: {type: integer, format: int64, description: As drawn; counted from `runningAt`.}
        address: {type: string, description: Its IP address on the network that its worker names.}
        gpus: {type: array, items: {type: string}, description: "The devices of its host that it was given, by index or UUID."}
        reservedAt: {type: string, format: date-time}
        startingAt: {type: string, format: date-time}
        runningAt: {type: string, format: date-time}
        lastOutputAt: {type: string, format: date-time, description: When it last printed. Absent until it has.}
        logBytes: {type: integer, format: int64, description: How much it has printed. Absent until it has.}
        stoppingAt: {type: string, format: date-time}
        exitedAt: {type: string, format: date-time}
        removedAt: {type: string, format: date-time}
      example:
        {id: "41", agentId: lab-3, state: running, desired: run, ready: true, project: shop, beadId: shop-2, attempt: 1,
         reservedAt: "2030-01-31T09:10:00Z", runningAt: "2030-01-31T09:10:01Z"}

    PeerPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Peer"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        {items: [{id: "41", agentId: lab-3, state: running, desired: run, ready: true, project: shop, beadId: shop-2, attempt: 1,
         reservedAt: "2030-01-31T09:10:00Z", runningAt: "2030-01-31T09:10:01Z"}], next: null}

    # What peers leave

    FileSetSummary:
      type: object
      description: A set of files, such as those that a peer left in its output folder. It is absent if there are none.
      x-go-type-skip-optional-pointer: false
      required: [id, count, bytes]
      properties:
        id: {type: string, description: The file set. The same files have the same id.}
        count: {type: integer}
        bytes: {type: integer, format: int64}
      example: {id: 3952f6fc92fc01afd751957a53022447b506e6f507df8fb3b9677fee08036e4c, count: 1, bytes: 6}

    InputFiles:
      type: object
      description: The file set that an attempt had in the folder `HEDDLE_INPUT_DIR/beadId`.
      required: [beadId, id, count, bytes]
      properties:
        beadId: {type: string}
        id: {type: string}
        count: {type: integer}
        bytes: {type: integer, format: int64}

    FilesReport:
      type: object
      description: What became of an ended peer's output folder. A refusal, or a set that is not stored, fails a peer that exited 0.
      x-go-type-skip-optional-pointer: false
      properties:
        id: {type: string, description: "The file set that it was stored as, unless it was empty."}
        refusal: {type: string, description: Why it could not be stored.}
        notes: {type: array, items: {type: string}, description: "What was left out, such as a link that leads out of the folder."}

    FileFolder:
      type: object
      description: What one peer left.
      required: [name, peerId]
      properties:
        name: {type: string, description: "Its folder in an archive or a download: a child's id, or `GROUP-INDEX` in a run. It is empty for a peer's or a bead's own files."}
        peerId: {type: string}
        beadId: {type: string}
        attempt: {type: integer}
        outcome: {$ref: "#/components/schemas/Outcome"}
        files: {$ref: "#/components/schemas/FileSetSummary"}
        notes: {type: array, items: {type: string}, description: "What was left out, and why."}
        notKept: {type: boolean, description: "Its agentd is an older one, which gave it no output folder."}
        deletedAt: {type: string, format: date-time, description: When retention deleted its files.}

    FileFolderPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/FileFolder"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        {items: [{name: "", peerId: "41", beadId: shop-2, attempt: 1, outcome: succeeded,
                  files: {id: 9f2c1e5ab07d4c3e8f6a1b2c3d4e5f60718293a4b5c6d7e8f9012a3b4c5d6e7f, count: 1, bytes: 6}}], next: null}

    KeptFile:
      type: object
      required: [path, size, sha256]
      properties:
        path: {type: string, description: "Within the output folder, with `/` between its names."}
        size: {type: integer, format: int64}
        sha256: {type: string}
        executable: {type: boolean}

    KeptFilePage:
      type: object
      required: [folder, items, next]
      properties:
        folder: {$ref: "#/components/schemas/FileFolder"}
        items: {type: array, items: {$ref: "#/components/schemas/KeptFile"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        {folder: {name: "", peerId: "41", beadId: shop-2, attempt: 1, outcome: succeeded,
                  files: {id: 9f2c1e5ab07d4c3e8f6a1b2c3d4e5f60718293a4b5c6d7e8f9012a3b4c5d6e7f, count: 1, bytes: 6}},
         items: [{path: report.txt, size: 6, sha256: 5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03}], next: null}

    # Runs

    Scenario:
      type: object
      additionalProperties: false
      required: [phases]
      properties:
        name: {type: string, description: What the run is called.}
        seed: {type: integer, format: int64, description: "Any 64-bit integer. It fixes every drawn time, who leaves, and random placement. Default: chosen at random, and shown on the run.", x-go-type-skip-optional-pointer: false}
        phases: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Phase"}, description: The steps of the run. Each begins when the one before it is done.}
      example:
        {name: spread, seed: 42,
         phases: [{action: join, group: workers, count: 75, parallel: true, parallelism: 16, peer: {image: "example/peer:1"}}]}

    Phase:
      type: object
      description: |
        One step of a scenario. Each action takes only some of the fields, and refuses the others.

        `interval`: The time from one peer of a join to the next. Default: none.

        `lifetime`: How long each peer of a join runs before it is stopped. Default: no limit.

        `peer`: What the peers of a join run.

        `timeout`: The run fails if a wait-ready or a wait-exit takes longer. Default: 5m for wait-ready, no limit for wait-exit.

        `duration`: How long a wait lasts.
      additionalProperties: false
      required: [action]
      properties:
        action: {type: string, enum: [join, wait-ready, wait-exit, leave, wait, wait-jobs, stop-all], description: "`join` starts peers, `leave` stops some of a group, and `stop-all` stops all. `wait-ready` and `wait-exit` wait for a group, `wait-jobs` for background joins, and `wait` for a time."}
        name: {type: string, description: "What the phase is called in the run, its events and its export."}
        group: {type: string, description: "The group of peers that a join adds to, or that a wait-ready, a wait-exit or a leave acts on. Default: `default`."}
        count: {type: integer, minimum: 1, description: "How many peers a join starts in each repeat, or a leave stops. Default: 1 for join, all for leave."}
        kill: {type: boolean, description: "A leave sends SIGKILL at once, with no other signal, as in a crash. Default: `false`."}
        repeat: {type: integer, minimum: 1, description: "How many times a join starts `count` peers. Each repeat begins once the last one's peers have started. Default: `1`."}
        parallel: {type: boolean, description: "Whether a join starts its next peer without waiting for the last one to run. Default: `false`."}
        parallelism: {type: integer, minimum: 1, description: "The most peers of a parallel join that are starting at once. Default: no limit."}
        interval: {$ref: "#/components/schemas/Span"}
        lifetime: {$ref: "#/components/schemas/Span"}
        await: {type: boolean, description: "If false, a join goes on in the background, and needs a `job` name. Default: `true`.", x-go-type-skip-optional-pointer: false}
        job: {type: string, description: The name by which a wait-jobs waits for this background join.}
        onError: {type: string, enum: [fail, continue], description: "Whether a join's peer that cannot start, fails or is lost fails the run, or is only counted. Default: `fail`."}
        placement: {$ref: "#/components/schemas/Placement"}
        agentId: {type: string, description: A join's peers run only on this agent.}
        agentLabels: {type: array, items: {type: string}, description: A join's peers run only on agents that have all of these labels.}
        peer: {$ref: "#/components/schemas/Worker"}
        ratio: {type: number, format: double, description: "The share of the group that a wait-ready waits for, above 0 and up to 1. Default: `1`."}
        timeout: {$ref: "#/components/schemas/Duration"}
        duration: {$ref: "#/components/schemas/Span"}
        jobs: {type: array, items: {type: string}, description: "The background joins that a wait-jobs waits for. Default: all so far."}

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
        A distribution to draw durations from. Each takes only its own parameters, and `min` and `max`.

        `mean`: The mean of an exponential, normal, log-normal or poisson distribution. For log-normal it is that of the durations, not of their logarithms.

        `stddev`: The standard deviation of the durations, in a normal or log-normal distribution.

        `scale`: For pareto, the least value. For gamma, the mean divided by `shape`.

        `unit`: The length of time that a poisson distribution counts. Default: `1s`.

        `min`: A shorter draw is raised to this. Default: `0s`.

        `max`: A longer draw is lowered to this. Default: no limit.
      required: [distribution]
      properties:
        distribution: {type: string, enum: [exponential, normal, log-normal, pareto, gamma, poisson], description: The kind of distribution.}
        mean: {$ref: "#/components/schemas/Duration"}
        stddev: {$ref: "#/components/schemas/Duration"}
        shape: {type: number, format: double, description: "The shape of a pareto or gamma distribution, from 0.01 to 1,000."}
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
      example: {name: spread, phases: 1, peers: 75}

    RunState:
      type: string
      description: |
        A run that is stopped, or fails before its phases are done, is `stopping` until all its peers are removed. One whose peers
        failed ends `failed`, and keeps the others. A `completed` run becomes `failed` if a peer that it left fails.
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
      example:
        {id: "7", name: spread, state: running, seed: 42, generation: 1, createdAt: "2030-01-31T09:00:00Z",
         phases: [{action: join, summary: join 75 to workers, state: active}],
         groups: [{name: workers, planned: 75, reserved: 16, holding: 16, ready: 9, outcomes: {}}]}

    PhaseProgress:
      type: object
      required: [action, summary, state]
      properties:
        action: {type: string, description: More may come.}
        name: {type: string, description: As the scenario names it.}
        group: {type: string, description: "The group that it acts on, if it acts on one."}
        summary: {type: string, example: join 75 to workers}
        state: {type: string, enum: [pending, active, done, aborted]}
        startedAt: {type: string, format: date-time, description: "When it became active. Absent until then, and in a run from before such times were kept."}
        endedAt: {type: string, format: date-time, description: When it was done or aborted.}
        waitingFor: {type: string, description: What an active phase waits for.}
        obstacles: {type: array, items: {$ref: "#/components/schemas/Obstacle"}, description: "Why no agent can take the peer that a join has due, or why the join has not begun (`behind_runs`)."}

    GroupProgress:
      type: object
      required: [name, planned, reserved, holding, ready, outcomes]
      properties:
        name: {type: string}
        planned: {type: integer, description: By all its joins.}
        reserved: {type: integer, description: "So far, whatever became of them."}
        holding: {type: integer, description: Those that hold a slot now.}
        ready: {type: integer}
        outcomes: {type: object, additionalProperties: {type: integer}, description: "Its ended peers, counted by outcome."}
        killed: {type: integer, description: "Those of the `stopped` that a `leave` killed. Absent if none."}

    Timeline:
      type: object
      description: A period of a run. Its times are in milliseconds since the run's `createdAt`.
      required: [fromMs, toMs, lengthMs, groups, agents, peerCount, agentCount, moreAgents, onlyFailures]
      properties:
        fromMs: {type: integer, format: int64}
        toMs: {type: integer, format: int64}
        lengthMs: {type: integer, format: int64, description: "Of the whole run: until it and its peers had ended, or until now."}
        groups: {type: array, items: {$ref: "#/components/schemas/TimelineGroup"}}
        agents: {type: array, items: {$ref: "#/components/schemas/TimelineAgent"}, description: "Up to 40 of those that held a peer in the period, by id."}
        peerCount: {type: integer, description: "The peers that held a slot in the period, listed or not."}
        agentCount: {type: integer, description: "Their agents, listed or not."}
        moreAgents: {type: integer, description: How many agents come after the last that is listed.}
        onlyFailures: {type: boolean, description: "The listed agents had over 1,000 peers, so their `bars` have only up to 200 of those that failed."}
      example:
        {fromMs: 0, toMs: 9000, lengthMs: 9000, peerCount: 1, agentCount: 1, moreAgents: 0, onlyFailures: false,
         groups: [{name: seeds, running: {peak: 1, steps: [{ms: 0, count: 0}, {ms: 1000, count: 1}]}}],
         agents: [{id: lab-3, peerCount: 1, failed: 0, holding: {peak: 1, steps: [{ms: 0, count: 1}]},
           bars: [{lane: 0, reservedMs: 0, runningMs: 1000,
             peer: {id: "41", agentId: lab-3, state: running, desired: run, ready: true, runId: "7", group: seeds, index: 0,
               reservedAt: "2030-01-31T09:00:00Z", runningAt: "2030-01-31T09:00:01Z"}}]}]}

    TimelineGroup:
      type: object
      required: [name, running]
      properties:
        name: {type: string}
        running: {$ref: "#/components/schemas/TimelineSeries"}

    TimelineAgent:
      type: object
      required: [id, peerCount, failed, holding, bars]
      properties:
        id: {type: string}
        peerCount: {type: integer}
        failed: {type: integer, description: Its peers with any outcome but `succeeded` and `stopped`.}
        holding: {$ref: "#/components/schemas/TimelineSeries"}
        bars: {type: array, items: {$ref: "#/components/schemas/TimelineBar"}, description: By reservation.}

    TimelineSeries:
      type: object
      description: A count of peers over the period. Where it changes very often, `steps` has the lowest, the highest and the last count of each short stretch.
      required: [peak, steps]
      properties:
        peak: {type: integer}
        steps: {type: array, items: {$ref: "#/components/schemas/TimelineStep"}}

    TimelineStep:
      type: object
      description: A count that holds until the next step.
      required: [ms, count]
      properties:
        ms: {type: integer, format: int64}
        count: {type: integer}

    TimelineBar:
      type: object
      description: A peer's stay in a slot. A time that it has not reached is absent.
      required: [peer, lane, reservedMs]
      properties:
        peer: {$ref: "#/components/schemas/Peer"}
        lane: {type: integer, description: From 0. The bars in one lane of an agent do not overlap.}
        reservedMs: {type: integer, format: int64}
        runningMs: {type: integer, format: int64, description: "For a peer that ran and ended between two reports, its last time before that.", x-go-type-skip-optional-pointer: false}
        endedMs: {type: integer, format: int64, description: "For a lost peer, when its agent was last heard of.", x-go-type-skip-optional-pointer: false}
        removedMs: {type: integer, format: int64, x-go-type-skip-optional-pointer: false}

    RunPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example:
        {items: [{id: "7", name: spread, state: running, seed: 42, generation: 1, createdAt: "2030-01-31T09:00:00Z",
         phases: [{action: join, summary: join 75 to workers, state: active}],
         groups: [{name: workers, planned: 75, reserved: 16, holding: 16, ready: 9, outcomes: {}}]}], next: null}

    # Events and tokens

    Event:
      type: object
      required: [cursor, at, kind, actor, detail]
      properties:
        cursor: {type: string, description: Pass it as `after` to go on from this event.}
        at: {type: string, format: date-time}
        kind:
          type: string
          description: |
            `bead.created`, `.imported`, `.updated`, `.claimed`, `.released`, `.closed`, `.reopened`, `.failed`, `.canceled`, `.deleted`, `.commented`,
            `.held`, `.approved`, `.asked`, `.answered`, `.nudged`, `.conflict` (both sides of a merge changed a field), `.renamed`, `.withdrawn` (it left its plan), `.refunded` (its attempts on a faulty host are given back), `.unplaceable` (no agent can run it);
            `dependency.added`, `.removed`; `attempt.started`, `.ended` (the bead did not close or fail for good); `worker.held` (by a rate limit);
            `change.submitted`, `.reviewed`, `.held`, `.approved`, `.queued`, `.tested`, `.landed`, `.rejected`, `.withdrawn`; `branch.moved`, `.red`, `.green`; `repository.unreachable`, `.reachable`;
            `epic.awaiting`, `.verdict`, `.parked`, `.degraded`, `.stale`; `plan.requested`, `.proposed`, `.failed`, `.approved`, `.rejected`;
            `project.updated`, `.paused`, `.resumed`, `.finished` (it had work, and now nothing runs or can start), `.deleted`; `inbox.added`;
            `agent.registered`, `.updated`, `.offline`, `.online`, `.unfit`, `.fit`, `.backed-off`, `.forgotten`; `peer.stopped`, `.unremovable`, `.files-noted`; `run.started`, `.stopped`, `.ended`; `phase.started`, `.ended` (of a run);
            `webhook.added`, `.removed`, `.failing`, `.recovered`, `.dropped` (it gave up on events). More may come.
        actor: {type: string}
        detail: {type: string, description: "What happened, in words."}
        replaced: {type: object, additionalProperties: {type: string}, description: "By field, the text that the change replaced, or the value that lost in a merge."}
        project: {type: string}
        beadId: {type: string}
        peerId: {type: string}
        agentId: {type: string}
        runId: {type: string}
        outcome:
          type: string
          description: |
            How it came out. Where an attempt ended, it is its peer's `outcome`, such as `succeeded` or `timed-out`. For `change.tested` it is `passed`, `flaky` or `failed`,
            and for `change.reviewed`, `approved`. For `epic.verdict` it is `met` or `unmet`. For `run.ended` it is the run's state: `completed`, `failed` or `canceled`.
            For `phase.ended` it is `done` or `aborted`. For `agent.offline` it is `shut-down` or `silent`. For `project.finished` it is `stopped` if dispatch ended with work that could have started,
            else `failed` if a bead has failed since the project's work last finished, `waiting` if open work waits on the inbox, and otherwise `completed`. More may come.
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false, description: "Of the attempt that ended, if its process exited."}
        attempt: {type: integer, description: The number of the attempt that started or ended.}
        attemptKind: {type: string, description: "That attempt's kind, such as `review` or `gate`. Absent for the bead's own work."}
        worker: {type: string, description: "The worker that is held, is backed off on a host, or cannot start."}
        retryAt: {type: string, format: date-time, description: "When the bead is tried again, or the worker's hold or the project's pause ends."}
        title: {type: string, description: "The title of the bead whose change landed, or the name of the run."}
        changeId: {type: string, description: The change that it is about.}
        commit: {type: string, description: "The commit that landed or was tested, or that the branch is at."}
        branch: {type: string, description: The branch that changes land on.}
        round: {type: integer, description: The round of an epic's verdict.}
        phase: {type: integer, description: "The position of a run's phase, from 1."}
        phaseName: {type: string, description: "That phase's name, if it has one."}
        status: {type: string, description: "The bead's new status, if an edit changed it."}
        hold: {type: string, description: "For `bead.held`, the kind of the hold."}
        dependency: {$ref: "#/components/schemas/EventDependency"}
        counts: {$ref: "#/components/schemas/EventCounts"}
        item: {$ref: "#/components/schemas/EventItem"}

    EventDependency:
      type: object
      description: The dependency that the bead gained or lost.
      required: [id, type]
      properties:
        id: {type: string, description: The bead that it points to.}
        type: {type: string}

    EventCounts:
      type: object
      description: "For `project.finished`, where the project stood, or the part of it that a dispatch lease named."
      required: [closed, failed, open, inbox, newlyClosed, newlyFailed]
      properties:
        closed: {type: integer}
        failed: {type: integer, description: Canceled beads are among them.}
        open: {type: integer, description: The beads that are neither closed nor failed.}
        inbox: {type: integer, description: The project's items in the inbox.}
        newlyClosed: {type: integer, description: "Those of `closed` that closed since the project's work last finished."}
        newlyFailed: {type: integer, description: "Those of `failed` that failed since then, and were not canceled."}

    EventItem:
      type: object
      description: "For `inbox.added`, the item as `listInbox` has it. Its cause is the event's `detail`, and the ids that apply are the event's."
      required: [id, kind, title, commands]
      properties:
        id: {type: string}
        kind: {type: string, description: "`failed`, `question`, `approval`, `budget` or `stuck`. More may come."}
        title: {type: string}
        commands: {type: array, items: {type: string}, description: "The ways to resolve it, the likeliest first."}
        more: {type: integer, description: "Set if the event stands for a crowd: how many items entered the inbox together and have no event of their own."}

    EventPage:
      type: object
      required: [items, next, cursor]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {$ref: "#/components/schemas/Cursor"}
        cursor: {type: string, description: "Where to go on from later, even when `next` is null."}
      example:
        {items: [{cursor: "812.0", at: "2030-01-31T09:20:00Z", kind: bead.closed, actor: coder-1, detail: pushed 3f2a9c1, project: shop, beadId: shop-2}], next: null,
         cursor: "812.0"}

    Role:
      type: string
      description: "`admin` may do everything, `member` may change beads, `reader` may read, and `agent` may register and sync."
      enum: [admin, member, reader, agent]

    NewWebhook:
      type: object
      additionalProperties: false
      required: [url]
      properties:
        url: {type: string, description: "The receiver, with `http` or `https`. A name and password in it are sent as basic authentication."}
        kinds:
          type: array
          maxItems: 200
          items: {type: string}
          description: |
            The kinds of event to deliver. With none: `inbox.added`, `change.landed`, `project.finished` and, unless it is for one project,
            `run.ended` and `agent.offline`.
        project: {type: string, description: "Keep this project's events. Agents and runs belong to no project: if `kinds` names theirs, all of those are delivered."}
        format: {type: string, description: "`json`, the default, or `slack`, whose body has a `text` of one line with a link, and the same as `blocks`."}
        dashboardUrl: {type: string, description: What a chat's links start with. By default it is the address that this request was sent to.}
      example: {url: "https://ci.example.com/heddle", kinds: [change.landed], project: shop}

    Webhook:
      type: object
      required: [id, url, kinds, format, dashboardUrl, createdAt, state, pending]
      properties:
        id: {type: string}
        url: {type: string, description: A password in it is masked.}
        kinds: {type: array, items: {type: string}}
        project: {type: string}
        format: {type: string, description: "`json` or `slack`. More may come."}
        dashboardUrl: {type: string}
        createdAt: {type: string, format: date-time}
        state: {type: string, description: "`ok`, `retrying`, or `failing` once it is in the inbox. More may come."}
        pending: {type: integer, description: How many events wait to be delivered.}
        dropped: {type: integer, description: "How many events were dropped undelivered, since that was last dismissed from the inbox."}
        lastError: {type: string, description: "Why the last call that failed did so, unless the state is `ok`."}
        deliveredAt: {type: string, format: date-time, description: When the receiver last took an event or a test.}
        nextTryAt: {type: string, format: date-time, description: "When the next call is due, unless the state is `ok`."}
        secret: {type: string, description: Signs its deliveries. It is only in the reply that creates the webhook.}
      example: {id: k3v7q2m4xd, url: "https://ci.example.com/heddle", kinds: [change.landed], project: shop, format: json, dashboardUrl: "https://heddle.example.com", createdAt: "2030-01-31T09:00:00Z", state: ok, pending: 0, secret: whsec_SECRET}

    WebhookPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example: {items: [{id: k3v7q2m4xd, url: "https://ci.example.com/heddle", kinds: [change.landed], project: shop, format: json, dashboardUrl: "https://heddle.example.com", createdAt: "2030-01-31T09:00:00Z", state: ok, pending: 0}], next: null}

    WebhookTest:
      type: object
      required: [id, delivered]
      properties:
        id: {type: string, description: The webhook's.}
        delivered: {type: boolean}
        status: {type: integer, description: "The status that the receiver answered with, if it answered."}
        error: {type: string, description: Why it was not delivered.}
      example: {id: k3v7q2m4xd, delivered: false, status: 404, error: the receiver answered 404 Not Found}

    NewToken:
      type: object
      description: With no `expiresIn`, it never expires.
      additionalProperties: false
      required: [role]
      properties:
        role: {$ref: "#/components/schemas/Role"}
        name: {type: string, maxLength: 255, description: Its changes are recorded under this.}
        project: {type: string, description: "For a member or reader: the one project that it may see."}
        agentId: {type: string, maxLength: 255, description: "For an agent: the one id that it may use."}
        expiresIn: {$ref: "#/components/schemas/Duration"}
      example: {role: member, name: ci, project: shop, expiresIn: 720h}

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
      example: {id: b7xk2m4qpd, name: ci, role: member, project: shop, createdAt: "2030-01-31T09:00:00Z", expiresAt: "2030-03-02T09:00:00Z", secret: ht_SECRET}

    TokenPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {$ref: "#/components/schemas/Cursor"}
      example: {items: [{id: b7xk2m4qpd, name: ci, role: member, project: shop, createdAt: "2030-01-31T09:00:00Z", expiresAt: "2030-03-02T09:00:00Z"}], next: null}

    SignInLink:
      type: object
      required: [path, code, expiresAt]
      properties:
        path: {type: string, description: To follow the controller's address.}
        code: {type: string}
        expiresAt: {type: string, format: date-time}
      example: {path: "/login?code=hl_SECRET", code: hl_SECRET, expiresAt: "2030-01-31T10:00:00Z"}

    Session:
      type: object
      required: [secret, expiresAt]
      properties:
        secret: {type: string, description: A bearer token.}
        expiresAt: {type: string, format: date-time}
      example: {secret: hs_SECRET, expiresAt: "2030-02-07T09:00:00Z"}

    Caller:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        project: {type: string, description: The one project that it may see.}
      example: {name: ci, role: member, project: shop}
