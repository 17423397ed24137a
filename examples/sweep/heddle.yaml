# yaml-language-server: $schema=../../schemas/heddle.schema.json
# Trains six small neural networks to tell two spirals apart, each in a container, and draws what the best one has learnt.
# The first bead builds their image, so this needs Docker and Go but no registry.
#
#   heddle run examples/sweep
#   cd examples/sweep
#   heddle results train        # each network's parameters, beside its accuracy
#   heddle files plot -o out    # out/best.png
#
#   image ──▶ sample ──▶ train × 6 ──▶ plot
name: spirals

workers:
  builder:                      # a host process, which starts among copies of what it uploads
    command: [sh, build.sh]
    upload: [build.sh, Dockerfile, spirals]
    timeout: 10m
  sample: {image: "heddle-example-spirals:1", command: [sample], timeout: 2m}
  train: {image: "heddle-example-spirals:1", command: [train], timeout: 2m, cpus: 1, memory: 64m}
  plot: {image: "heddle-example-spirals:1", command: [plot], timeout: 2m}

beads:
  - {id: image, title: Build the workers' image, labels: ["worker:builder"]}

  # What a worker leaves in $HEDDLE_OUTPUT_DIR, its dependents find in $HEDDLE_INPUT_DIR/ID.
  - id: sample
    title: Sample the spirals
    labels: ["worker:sample"]
    dependsOn: [image]
    params: {points: 1000, noise: 0.03}

  # This is one bead for each combination. Add a value, and the next run trains only the new ones.
  - id: train
    title: Train
    labels: ["worker:train"]
    dependsOn: [sample]
    params: {epochs: 400}
    matrix: {hidden: [4, 32], rate: [0.001, 0.01, 0.1]}

  - id: plot
    title: Draw the best network
    labels: ["worker:plot"]
    dependsOn: [sample, train]
