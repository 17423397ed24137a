#!/bin/sh
# Plays a coding agent, for the beads of this example only. As a real one does, it
# edits the checkout that it starts in and exits 0. It neither commits nor pushes.
set -eu
task=$(bd show "$HEDDLE_BEAD_ID" --short)

case $task in
*"Update the docs"*)
	for op in ops/*; do echo "- \`sh $op 12 4\` prints $(sh "$op" 12 4)."; done >README.md
	exit
	;;
*"Write the operation "*)
	name=${task#*Write the operation } name=${name%% *}
	sign=${task#*(} sign=${sign%%)*}
	;;
*)
	echo "This stand-in cannot do: $task" >&2
	exit 1
	;;
esac

write_operation() { echo "echo \$(($1 $sign $2))" >"ops/$name"; }
write_test() {
	want=$(expr 12 "$sign" 4)
	echo "got=\$(sh ops/$name 12 4); [ \$got = $want ] || { echo \"$name 12 4 gave \$got, not $want\"; exit 1; }" >"tests/$name"
}

# A change that comes back is in the checkout already, and the bead file says what was wrong with it.
mkdir -p ops tests
if grep -q "$name 12 4 gave" "$HEDDLE_BEAD_FILE"; then
	write_operation '$1' '$2'
	echo "I put the operands in order."
elif grep -q "ops/$name has no test" "$HEDDLE_BEAD_FILE"; then
	write_test
	echo "I added the test."
else
	case $name in
	subtract) write_operation '$2' '$1' && write_test ;;
	divide) write_operation '$1' '$2' ;;
	*) write_operation '$1' '$2' && write_test ;;
	esac
	echo "I wrote ops/$name."
fi
