# Coding workers in containers: each clones a repository, has a coding command
# do its bead, runs the tests and pushes. A validator then reviews the epic.
#
#   heddle run examples/coding
#   git -C examples/coding/demo.git log --stat
#
# As it stands, a script plays the coding agent, and the first bead makes the
# repository and the image. That needs Linux, Docker, git, jq and busybox, but no
# registry. docs/workers.md shows how to put a real agent and repository in place.
#
# The plan forgets to multiply. The validator finds that gap, a worker fills it,
# the second round passes, and a last bead writes the docs.
name: coding

workers:
  default: &coder
    image: heddle-example-coding:1
    command: [work.sh, coder.sh]          # all after work.sh is the coding command
    env:
      REPOSITORY: /repository
      TEST_COMMAND: sh test.sh
      GIT_AUTHOR_NAME: Heddle
      GIT_AUTHOR_EMAIL: heddle@example.com
      GIT_COMMITTER_NAME: Heddle
      GIT_COMMITTER_EMAIL: heddle@example.com
    mounts: [{source: demo.git, target: /repository}]
    timeout: 30m
  reviewer:
    <<: *coder
    command: [validate.sh, coder.sh]
  setup:                                  # a host process
    command: [sh, ./demo/setup.sh, "heddle-example-coding:1"]
    timeout: 10m

dispatch: {width: 4}
epicValidation: {worker: reviewer}

beads:
  - {id: setup, title: Make the repository and the image, labels: ["worker:setup"]}

  - id: calc
    type: epic
    title: A calculator
    dependsOn: [setup]
    design: |
      Each operation is a script in ops/, with a test in tests/:
      - add (+)
      - subtract (-)
      - multiply (*)

  - {id: calc.1, parent: calc, title: Write the operation add (+), labels: ["fp:add"]}
  - {id: calc.2, parent: calc, title: Write the operation subtract (-), labels: ["fp:subtract"]}
