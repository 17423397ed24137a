
# As it is, this project is a tracker: nothing is dispatched. To have beads
# worked on, define a worker, then `heddle run .` (once) or `heddle apply` (for good).
#
# workers:
#   default:                  # the label worker:NAME picks another
#     command: ["./work"]     # reads $HEDDLE_BEAD_FILE; exit 0 closes the bead
#     image: example/coder:1  # leave it out to run a host process
#     timeout: 30m
#
# dispatch:
#   enabled: true
#   width: 4                  # the most beads at once
#   maxAttempts: 3
#
# beads:                      # a plan; `heddle prime` tells how to write one
#   - {id: schema, title: Design the schema, labels: ["fp:db"]}
#   - {id: api, title: Serve it, dependsOn: [schema]}
