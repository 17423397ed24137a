# A worker that does what its test tells it. It announces itself with a folder under $RECORDS, runs each N.sh that
# appears there, and ends with last.sh. It needs no git, and gives up when the test's folder is gone.
umask 0
own=$RECORDS/workers/$HEDDLE_PEER_ID
mkdir "$own.new"
cat "$HEDDLE_BEAD_FILE" >"$own.new/bead.json"
echo "$HEDDLE_AGENT_ID" >"$own.new/host"
mv "$own.new" "$own"
umask 022

step=1
while [ -d "$own" ]; do
	if [ -e "$own/$step.sh" ]; then
		sh -e "$own/$step.sh" >"$own/$step.out" 2>&1
		echo $? >"$own/code"
		mv "$own/code" "$own/$step.code"
		step=$((step + 1))
	elif [ -e "$own/last.sh" ]; then
		exec sh -e "$own/last.sh"
	else
		sleep 0.05
	fi
done
exit 1
