# A worker, or a validator, that appends its start and its end to the file $HISTORY.
note() { echo "{\"what\":\"$1\",\"peer\":$HEDDLE_PEER_ID,\"agent\":\"$HEDDLE_AGENT_ID\",\"code\":$2$3}" >>"$HISTORY"; }
nap() { sleep "$1" >/dev/null 2>&1 & wait; }

# It exits 0 when it is stopped, which must not count as done.
trap 'note ended 143; exit 0' TERM

# A bead's first two attempts draw one of $ENDINGS. Later ones take the first, so that all work ends.
set -- $ENDINGS
if [ "${HEDDLE_ATTEMPT:-0}" -le 2 ]; then
	shift $(((HEDDLE_PEER_ID + SALT) * 2654435761 / 65536 % $#))
fi
ending=$1

inputs=
if [ -n "$HEDDLE_BEAD_ID" ]; then
	for output in $(grep -o 'peer-[0-9]*-made-this' "$HEDDLE_BEAD_FILE"); do
		output=${output#peer-}
		inputs=$inputs${inputs:+,}${output%-made-this}
	done
fi
note started 0 ",\"ending\":\"$ending\",\"inputs\":[$inputs]"

# A run's peer stays until it is stopped, or the test's folder is gone.
while [ -z "$HEDDLE_BEAD_ID" ] && [ -d "$FOLDER" ]; do nap 5; done
while [ -e "$FOLDER/hold" ]; do nap 1; done

code=0
case $((HEDDLE_PEER_ID % 12)) in
0) code=1 ;;
1) nap "$LONGEST" ;;
*) nap "0.$((HEDDLE_PEER_ID % 9 + 1))" ;;
esac

title="$ending by $HEDDLE_PEER_ID"
case $ending in
blocker) "$CLI" create "$title" --deps "blocks:$HEDDLE_BEAD_ID" || code=1 ;;
child) "$CLI" create "$title" --parent "$HEDDLE_BEAD_ID" || code=1 ;;
esac

# Each file that must be refused begins with parts that could be applied.
work="\"reason\": \"done by $HEDDLE_PEER_ID\", \"output\": \"peer-$HEDDLE_PEER_ID-made-this\""
verdict="\"summary\": \"judged by $HEDDLE_PEER_ID\""
bead="{\"title\": \"$title\"}"
case $ending in
plain | blocker | child) echo "{$work}" ;;
follow-up) echo "{$work, \"followUps\": [$bead]}" ;;
cut-short) echo "{$work, \"followUps\": [$bead]" ;;
unknown-key) echo "{$work, \"followUps\": [$bead], \"accuracy\": 0.9}" ;;
bad-follow-up) echo "{$work, \"followUps\": [$bead, {\"title\": \"$title\", \"dependsOn\": [\"no-such-bead\"]}]}" ;;
met) echo "{$verdict, \"met\": true}" ;;
gap) echo "{$verdict, \"met\": false, \"gaps\": [$bead]}" ;;
no-verdict) echo "{$verdict, \"gaps\": [$bead]}" ;;
esac >"$HEDDLE_RESULT_FILE"
trap '' TERM
note ended $code
exit $code
