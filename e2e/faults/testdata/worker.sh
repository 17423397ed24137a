# A worker or a validator. With $EDITS set, it works in a checkout.
inputs=
if [ -n "$HEDDLE_BEAD_ID" ]; then
	for output in $(grep -o 'peer-[0-9]*-made-this' "$HEDDLE_BEAD_FILE"); do
		output=${output#peer-}
		inputs=$inputs${inputs:+,}${output%-made-this}
	done
fi
own=work/$HEDDLE_BEAD_ID resumed=
if [ -n "$EDITS" ] && [ -e "$own" ]; then
	# A canceled change may land all the same, and then conflicts with the work that followed it. Both sides are kept.
	sed -i '/^[<=>]\{7\}/d' "$own"
	while read -r peer _; do resumed=$resumed${resumed:+,}$peer; done <"$own"
fi

# It leaves files that no other peer does, now and then one of several parts, and notes their sum and that of each input.
sum() { (cd "$1" && sha256sum ./* 2>&1 | sha256sum | cut -c1-16); }
echo "$HEDDLE_PEER_ID" >"$HEDDLE_OUTPUT_DIR/peer"
yes "$HEDDLE_PEER_ID" | head -c $((HEDDLE_PEER_ID % 25 ? 20000 : 5000000)) >"$HEDDLE_OUTPUT_DIR/data"
given=
for folder in ${HEDDLE_INPUT_DIR:+"$HEDDLE_INPUT_DIR"/*}; do
	[ ! -d "$folder" ] || given=$given${given:+,}\"${folder##*/}\":\"$(sum "$folder")\"
done
files="\"left\":\"$(sum "$HEDDLE_OUTPUT_DIR")\",\"given\":{$given}"
note started 0 ",\"ending\":\"$ending\",\"inputs\":[$inputs],\"resumed\":[$resumed],$files"

# It adds a line to its bead's own file, and undoes what made an earlier attempt's change fail.
if [ -n "$EDITS" ]; then
	mkdir -p work bugs numbers
	echo "$HEDDLE_PEER_ID $(checked_out)" >>"$own"
	rm -f "bugs/$HEDDLE_BEAD_ID" numbers/*".$HEDDLE_BEAD_ID"
	if [ "$ending" = conflict ] || grep -q '^<<<<<<<' contested; then
		echo "$HEDDLE_BEAD_ID" >contested
	fi
	case $ending in
	red) echo bug >"bugs/$HEDDLE_BEAD_ID" ;;
	clash) echo taken >"numbers/$(ls numbers | grep -c .).$HEDDLE_BEAD_ID" ;;
	esac
fi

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
plain | blocker | child | conflict | red | clash) echo "{$work}" ;;
follow-up) echo "{$work, \"followUps\": [$bead]}" ;;
cut-short) echo "{$work, \"followUps\": [$bead]" ;;
unknown-key) echo "{$work, \"followUps\": [$bead], \"accuracy\": 0.9}" ;;
bad-follow-up) echo "{$work, \"followUps\": [$bead, {\"title\": \"$title\", \"dependsOn\": [\"no-such-bead\"]}]}" ;;
met) echo "{$verdict, \"met\": true}" ;;
gap) echo "{$verdict, \"met\": false, \"gaps\": [$bead]}" ;;
no-verdict) echo "{$verdict, \"gaps\": [$bead]}" ;;
esac >"$HEDDLE_RESULT_FILE"
finish $code
