# yaml-language-server: $schema=../schemas/scenario.schema.json
# Two seeds stay up while visitors come and go at random. It takes about 20 seconds:
#
#   heddle run examples/churn.yaml
#   heddle runs export 1 --format csv
#   heddle runs rerun 1 --seed 7
#
# The peers are host processes, so that it needs no image. Give a peer an image to make it a container.
name: churn
seed: 42
phases:
  - action: join
    name: bootstrap
    group: seeds
    count: 2
    parallel: true
    peer: &peer
      command: [sh, -c, 'echo "I am $HEDDLE_GROUP/$HEDDLE_INDEX of run $HEDDLE_RUN_ID"; exec sleep 3600']
      stopGrace: 2s

  - action: wait-ready
    group: seeds
    timeout: 30s

  # Two arrivals a second that stay for 1.5 s each make three visitors at once, on average.
  - action: join
    name: churn
    group: visitors
    count: 30
    parallel: true
    interval: {distribution: exponential, mean: 500ms}
    lifetime: {distribution: log-normal, mean: 1500ms, stddev: 1s, max: 5s}
    placement: random
    await: false
    job: arrivals
    peer: *peer

  # A seed crashes in mid-churn: it gets SIGKILL, and no warning.
  - action: wait
    duration: 5s
  - action: leave
    name: crash
    group: seeds
    count: 1
    kill: true

  # The last visitor arrives, and lives out its time.
  - action: wait-exit
    name: drain
    group: visitors
    timeout: 2m

  - action: stop-all
