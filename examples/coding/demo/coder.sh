#!/bin/sh
# Plays a coding agent, for the tasks of this example only. As a real one does,
# it reads a task on its standard input, edits the current folder, and answers.
set -eu
task=$(cat)
title=$(printf '%s\n' "$task" | head -n 1)

case $title in
"# Write the operation "*)
	name=$(echo "$title" | cut -d ' ' -f 5)
	sign=$(echo "$title" | sed 's/.*(\(.\))$/\1/')
	mkdir -p ops tests
	echo "echo \$((\$1 $sign \$2))" >"ops/$name"
	echo "[ \"\$(sh ops/$name 7 3)\" = $(expr 7 "$sign" 3) ]" >"tests/$name"
	echo "I wrote ops/$name and its test."
	;;
"# Update the docs"*)
	for op in ops/*; do echo "- \`sh $op 7 3\` prints $(sh "$op" 7 3)."; done >README.md
	echo "README.md now lists the operations."
	;;
"# Review the epic"*)
	# An operation in the design has shipped if one of the listed commits wrote it.
	commits=$(printf '%s\n' "$task" | sed -n 's/^  commit \([0-9a-f]*\) .*/\1/p')
	shipped=$(for commit in $commits; do git show --name-only --format= "$commit"; done)
	echo "I compared the design with the commits."
	echo '```json'
	printf '%s\n' "$task" | sed -n 's/^- \([a-z]* (.)\)$/\1/p' | while read -r name sign; do
		echo "$shipped" | grep -qx "ops/$name" || echo "$name $sign"
	done | jq -Rn '[inputs | {title: "Write the operation \(.)", why: "It is in the design."}] | {met: (length == 0), gaps: .}'
	echo '```'
	;;
*)
	echo "This stand-in cannot do: $title" >&2
	exit 1
	;;
esac
