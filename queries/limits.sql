-- name: CommentTotals :one
SELECT count(*)::int AS comments, coalesce(sum(octet_length(text)), 0)::int AS bytes FROM comments WHERE bead_id = @bead_id AND project_id = @project_id;
