#!/bin/sh
# Builds the image from the uploaded copies, in the folder that this attempt starts in.
set -eu

CGO_ENABLED=0 GOOS=linux go build -C spirals -buildvcs=false -o "$PWD/program" .
docker build --tag heddle-example-spirals:1 .

echo '{"reason": "built heddle-example-spirals:1"}' >"$HEDDLE_RESULT_FILE"
