# A reviewer. One in eight fails, after it has written its answer.
note started 0 ",\"ending\":\"$ending\""
case $ending in
approve) echo '{"approve": true}' ;;
object) echo '{"approve": false, "findings": ["not like this"]}' ;;
esac >"$HEDDLE_RESULT_FILE"
finish $((HEDDLE_PEER_ID % 8 == 0))
