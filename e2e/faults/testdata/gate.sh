# A gate that appends to the file $RECORDS what it found in its checkout, and its verdict.
note started 0
commit=$(checked_out)
digest=$(find . -name .git -prune -o -type f -exec grep -H '' {} + | LC_ALL=C sort | sha1sum)
nap "0.$((HEDDLE_PEER_ID % 5 + 1))"

# It flakes only on a commit that it has not judged before, so two failures on one commit are never by chance.
if [ -d bugs ] || [ -n "$(ls numbers 2>/dev/null | cut -d . -f 1 | uniq -d)" ]; then
	verdict=failed code=1
elif [ $((HEDDLE_PEER_ID % 11)) = 0 ] && ! grep -q "$commit" "$RECORDS"; then
	verdict=flaked code=1
else
	verdict=passed code=0
fi
trap '' TERM
echo "$commit ${digest%% *} $verdict" >>"$RECORDS"
finish $code
