# The repository's gate. It records the commit and the files that it was given, waits while its test holds it, and
# records its verdict. It needs no git.
umask 0
own=$RECORDS/gates/$HEDDLE_PEER_ID
mkdir "$own.new"
read -r _ ref <.git/HEAD
echo "$HEDDLE_BEAD_ID $HEDDLE_AGENT_ID $(cat ".git/$ref")" >"$own.new/about"
find . -path ./.git -prune -o ! -type d -print >"$own.new/files"
mv "$own.new" "$own"

while [ -e "$RECORDS/hold" ] && [ ! -e "$own/go" ]; do sleep 0.05; done

fail() {
	echo "FAIL: $1"
	: >"$own/failed"
	exit 1
}
[ ! -e broken ] || fail "$(cat broken)"
[ ! -e left ] || [ ! -e right ] || fail "left and right do not fit together"
[ ! -e "$own/flake" ] || fail "a flake"
: >"$own/passed"
