# A worker that appends its start and its end to the file $HISTORY.
note() { echo "{\"what\":\"$1\",\"peer\":$HEDDLE_PEER_ID,\"agent\":\"$HEDDLE_AGENT_ID\",\"code\":$2}" >>"$HISTORY"; }
nap() { sleep "$1" >/dev/null 2>&1 & wait; }

# It exits 0 when it is stopped, which must not count as done.
trap 'note ended 143; exit 0' TERM
note started 0

# A run's peer stays until it is stopped, or the test's folder is gone.
while [ -z "$HEDDLE_BEAD_ID" ] && [ -d "$FOLDER" ]; do nap 5; done
while [ -e "$FOLDER/hold" ]; do nap 1; done

code=0
case $((HEDDLE_PEER_ID % 12)) in
0) code=1 ;;
1) nap "$LONGEST" ;;
*) nap "0.$((HEDDLE_PEER_ID % 9 + 1))" ;;
esac
echo "{\"reason\": \"done by $HEDDLE_PEER_ID\"}" >"$HEDDLE_RESULT_FILE"
trap '' TERM
note ended $code
exit $code
