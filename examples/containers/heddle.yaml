# yaml-language-server: $schema=../../schemas/heddle.schema.json
# Counts the ways to place 12 queens on a 12×12 board so that none attacks
# another, with one container for each square that the first can stand on.
# The first bead builds their image, so this needs Docker and Go but no registry.
#
#   heddle run examples/containers
#
#   image ──▶ queens.1 … queens.12 ──▶ the epic's validator
name: queens

workers:
  builder:                      # a host process
    command: [sh, ./build.sh]
    timeout: 10m
  default:
    image: heddle-example-queens:1
    command: [count]
    timeout: 2m
    memory: 64m
  judge:
    image: heddle-example-queens:1
    command: [judge]
    timeout: 2m

# When the epic's last child closes, the judge gets all of their outputs and gives a verdict.
epicValidation: {worker: judge, docsUpdate: false}

beads:
  - {id: image, title: Build the workers' image, labels: ["worker:builder"]}

  # An epic's children wait for what it waits for.
  - {id: queens, type: epic, title: Count the placements of 12 queens, dependsOn: [image]}

  - {id: queens.1, parent: queens, title: Put the first queen in column 1}
  - {id: queens.2, parent: queens, title: Put the first queen in column 2}
  - {id: queens.3, parent: queens, title: Put the first queen in column 3}
  - {id: queens.4, parent: queens, title: Put the first queen in column 4}
  - {id: queens.5, parent: queens, title: Put the first queen in column 5}
  - {id: queens.6, parent: queens, title: Put the first queen in column 6}
  - {id: queens.7, parent: queens, title: Put the first queen in column 7}
  - {id: queens.8, parent: queens, title: Put the first queen in column 8}
  - {id: queens.9, parent: queens, title: Put the first queen in column 9}
  - {id: queens.10, parent: queens, title: Put the first queen in column 10}
  - {id: queens.11, parent: queens, title: Put the first queen in column 11}
  - {id: queens.12, parent: queens, title: Put the first queen in column 12}
