#!/bin/sh
# One round of an epic's validation: ask the coding command for a verdict.
#
#   validate.sh COMMAND [ARGUMENT...]
#
# COMMAND, REPOSITORY and BRANCH are as for work.sh. Nothing is pushed.
set -eu
: "${1:?name the coding command}" "${REPOSITORY:?}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet ${BRANCH:+--branch "$BRANCH"} -- "$REPOSITORY" "$scratch/clone"
cd "$scratch/clone"

# A child's commits are those that name it in a Bead trailer, as work.sh's do.
git log --reverse --format='%(trailers:key=Bead,valueonly,separator=%x20)%x09%h %s' >"$scratch/log"

jq -r --rawfile log "$scratch/log" '
	def section(name): select(. != null and . != "") | "\n## \(name)\n\(.)";
	def commits: .id as $id | $log | split("\n")[] | split("\t") | select(.[0] == $id) | "\n  commit \(.[1])";
	"# Review the epic: \(.title)",
	(.description | section("Description")),
	(.design | section("Design")),
	(.acceptanceCriteria | section("Acceptance criteria")),
	(.children | map("- \(.id): \(.title) (\(.reason // .status))\([commits] | join(""))") | join("\n") | section("What shipped")),
	(.rounds // [] | map(.verdict | tojson) | join("\n") | section("Earlier verdicts")),
	(.lastFailure.cause | section("Why the last review was not used"))
' "$HEDDLE_BEAD_FILE" >"$scratch/task"

cat >>"$scratch/task" <<'END'

## How to review
Read those commits (git show) and the code in the current folder. Change nothing. Answer two questions.

1. Completeness. Did all that shipped meet the epic's goals, in letter and spirit? If not, name each gap as a task
   that someone could do without reading this review.
2. Structural health. Did the work leave duplication, dependencies that point the wrong way, or library code stranded
   in a leaf package? Such findings do not make the epic fail. Keep the title of one that was reported before.

End with your verdict, in a block like this. A gap's dependsOn lists the titles of other gaps.

```json
{"met": false, "summary": "...",
 "gaps": [{"title": "...", "why": "...", "acceptance": "...", "dependsOn": []}],
 "structural": [{"title": "...", "why": "...", "category": "..."}]}
```
END

status=0
"$@" <"$scratch/task" >"$scratch/answer" || status=$?
cat "$scratch/answer"
[ $status = 0 ] || exit $status

# The answer's last JSON block, or else all of it. Heddle checks it, and tries again if it is no verdict.
jq -Rrs 'split("```json\n") | last // "" | split("\n```") | first // ""' "$scratch/answer" >"$HEDDLE_RESULT_FILE"
