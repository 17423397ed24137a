#!/bin/sh
# Plays an epic's validator. Its checkout has all that the epic's children landed,
# and each operation of the design that is not there is a gap.
set -eu
gaps=$(bd show "$HEDDLE_BEAD_ID" | sed -n 's/^ *- \([a-z]* (.)\)$/\1/p' | while read -r name sign; do
	[ -f "ops/$name" ] || printf '{"title": "Write the operation %s %s", "why": "It is in the design."}\n' "$name" "$sign"
done | paste -s -d , -)

if [ -z "$gaps" ]; then
	echo '{"met": true, "summary": "Every operation is there."}'
else
	echo "{\"met\": false, \"gaps\": [$gaps]}"
fi >"$HEDDLE_RESULT_FILE"
