#!/bin/sh
# Fits y = slope * x + offset to ten points of y = 3x + 1. Heddle sets:
#   HEDDLE_PARAM_RATE, HEDDLE_PARAM_STEPS  this combination's values
#   HEDDLE_OUTPUT_DIR                      a folder whose files are kept
#   HEDDLE_RESULT_FILE                     where to write the output, which `heddle results` shows
set -eu

echo "Taking $HEDDLE_PARAM_STEPS steps at a rate of $HEDDLE_PARAM_RATE"
LC_ALL=C awk 'BEGIN {
	rate = ENVIRON["HEDDLE_PARAM_RATE"] + 0
	steps = ENVIRON["HEDDLE_PARAM_STEPS"] + 0
	curve = ENVIRON["HEDDLE_OUTPUT_DIR"] "/curve.csv"

	print "step,loss" >curve
	for (step = 0; ; step++) {
		loss = slopeGradient = offsetGradient = 0
		for (i = 0; i < 10; i++) {
			x = i / 10
			error = slope * x + offset - (3 * x + 1)
			loss += error * error / 10
			slopeGradient += 2 * error * x / 10
			offsetGradient += 2 * error / 10
		}
		printf "%d,%.6f\n", step, loss >curve
		if (step >= steps) break
		slope -= rate * slopeGradient
		offset -= rate * offsetGradient
	}
	printf "{\"output\": {\"loss\": %.4f, \"slope\": %.2f}}\n", loss, slope
}' >"$HEDDLE_RESULT_FILE"
