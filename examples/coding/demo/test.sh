#!/bin/sh
# The gate. Its command names this file, so a change to it would wait for approval.
for test in tests/*; do
	[ ! -f "$test" ] || sh "$test" || exit 1
done
echo "All tests pass."
