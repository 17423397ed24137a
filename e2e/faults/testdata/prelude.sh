# Every peer's script begins with this. A peer appends its start and its end to the file $HISTORY.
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

finish() {
	trap '' TERM
	note ended "$1"
	exit "$1"
}

# A container has no git, so this reads git's files.
checked_out() { read -r _ ref <.git/HEAD && cat ".git/$ref"; }
