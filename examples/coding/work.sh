#!/bin/sh
# One attempt at one bead: clone, code, test, push.
#
#   work.sh COMMAND [ARGUMENT...]
#
# COMMAND runs in the clone, with the task on its standard input. The bead's
# text goes only through files, so nothing in it can become a command.
#
#   REPOSITORY    what to clone, and push to
#   BRANCH        the branch there (default: the repository's own)
#   TEST_COMMAND  a line of shell that must pass before each push
set -eu
: "${1:?name the coding command}" "${REPOSITORY:?}" "${TEST_COMMAND:?}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet ${BRANCH:+--branch "$BRANCH"} -- "$REPOSITORY" "$scratch/clone"
cd "$scratch/clone"
branch=$(git branch --show-current)
base=$(git rev-parse HEAD)

jq -r '
	def section(name): select(. != null and . != "") | "\n## \(name)\n\(.)";
	"# \(.title)",
	(.description | section("Description")),
	(.design | section("Design")),
	(.acceptanceCriteria | section("Acceptance criteria")),
	(.notes | section("Notes")),
	(.comments | map("\(.author): \(.text)") | join("\n") | section("Comments")),
	(.results | map("- \(.title): \(.reason // "done")") | join("\n") | section("Work that this builds on")),
	(.lastFailure // empty | "\(.cause)\n\(.logTail)" | section("Why the last attempt failed, and was discarded")),
	"\n## How to work",
	"Make this change in the current folder, and no other. `\(env.TEST_COMMAND)` must pass. Do not push.",
	"If there is nothing to change, say why, and end with the line NO CHANGE NEEDED."
' "$HEDDLE_BEAD_FILE" >"$scratch/task"

status=0
"$@" <"$scratch/task" >"$scratch/answer" || status=$?
cat "$scratch/answer"
[ $status = 0 ] || exit $status

# One commit for the bead, whether or not the command made its own.
git add --all
git reset --quiet --soft "$base"
if git diff --cached --quiet; then
	if ! grep -qx 'NO CHANGE NEEDED' "$scratch/answer"; then
		echo "The coding command changed nothing." >&2
		exit 1
	fi
	echo '{"reason": "no change needed"}' >"$HEDDLE_RESULT_FILE"
	exit 0
fi
jq -r '"\(.title)\n\nBead: \(.id)"' "$HEDDLE_BEAD_FILE" | git commit --quiet --file -

# What is pushed is what was tested, so the tests run again after each rebase.
while :; do
	sh -c "$TEST_COMMAND" || { echo "The tests failed." >&2; exit 1; }
	git push --quiet origin "HEAD:refs/heads/$branch" && break

	git fetch --quiet origin
	tip=$(git rev-parse "origin/$branch")
	[ "$tip" != "$base" ] || exit 1 # nobody got there first: the push was refused
	echo "Another push got there first; rebasing."
	git reset --quiet --hard # whatever the tests left
	git rebase --quiet --onto "$tip" "$base" # a conflict fails this attempt, and the next starts from the new tip
	base=$tip
done

jq -n --arg commit "$(git rev-parse HEAD)" '{reason: "pushed \($commit[:12])", output: {$commit}}' >"$HEDDLE_RESULT_FILE"
