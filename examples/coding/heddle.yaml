# yaml-language-server: $schema=../../schemas/heddle.schema.json
# Coding workers whose changes are reviewed, tested and landed on a branch.
#
#   heddle run examples/coding
#   git -C examples/coding/demo.git log --stat heddle
#   heddle changes --project coding
#
# It needs only sh and git. The first bead makes the repository out of demo/, where
# scripts play the coding agents. docs/coders.md shows how to put real ones in place:
# the worker, the reviewer and the validator each become {coder: claude}.
#
# Three things go wrong on purpose. Subtraction fails the gate, and the review finds
# that division has no test: both go back to a worker, who starts from the saved work.
# And the plan forgets to multiply, which the epic's validator finds.
name: coding

repository:
  url: demo.git     # changes land on its branch heddle
  gate: tests
  review: reviewer

workers:            # each starts in a checkout, and its paths are the checkout's
  default: {command: [sh, agent/code.sh], timeout: 30m}
  reviewer: {command: [sh, agent/review.sh], timeout: 10m}
  tests: {command: [sh, test.sh], timeout: 10m}
  validator: {command: [sh, agent/validate.sh], timeout: 10m}
  setup: {command: [sh, ./setup.sh], checkout: false}

dispatch: {retryDelay: 0s}
epicValidation: {worker: validator}

beads:
  - {id: setup, title: Make the repository, labels: ["worker:setup"]}

  - id: calc
    type: epic
    title: A calculator
    dependsOn: [setup]
    design: |
      Each operation is a script in ops/, with a test in tests/:
      - add (+)
      - subtract (-)
      - multiply (*)
      - divide (/)

  - {id: calc.1, parent: calc, title: Write the operation add (+)}
  - {id: calc.2, parent: calc, title: Write the operation subtract (-)}
  - {id: calc.3, parent: calc, title: Write the operation divide (/)}
