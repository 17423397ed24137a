# Fits a line by gradient descent, with each combination of two parameters. It needs sh and awk.
#
#   heddle run
#   heddle results --sort loss    # each combination's parameters, beside its output
#   heddle files train -o out     # each one's curve.csv
name: matrix

workers:
  default:
    command: [sh, train.sh]
    upload: [train.sh]          # it is copied to whichever host runs the bead

beads:
  # Add a value and run again, and only the new combinations run.
  - id: train
    title: Fit a line
    matrix: {rate: [0.01, 0.1, 0.5], steps: [20, 200]}
