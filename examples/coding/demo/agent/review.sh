#!/bin/sh
# Plays a reviewer, who wants a test for each operation. Its checkout has the change.
set -eu
for op in ops/*; do
	if [ ! -f "tests/${op#ops/}" ]; then
		echo "{\"approve\": false, \"findings\": [\"$op has no test\"]}" >"$HEDDLE_RESULT_FILE"
		exit
	fi
done
echo '{"approve": true}' >"$HEDDLE_RESULT_FILE"
