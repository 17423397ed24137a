#!/bin/sh
# Builds the image in the empty folder that this attempt starts in.
set -eu
example=$(dirname "$0")

CGO_ENABLED=0 GOOS=linux go build -C "$example/queens" -buildvcs=false -o "$PWD/queens" .
docker build --tag heddle-example-queens:1 --file "$example/Dockerfile" .

echo '{"reason": "built heddle-example-queens:1"}' >"$HEDDLE_RESULT_FILE"
