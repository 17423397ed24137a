package controllertest

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/internal/testkit"
)

// Connect opens a connection to the cluster's database, for what the API cannot do: to move a time, or hold a lock.
func (c *Cluster) Connect() *pgx.Conn {
	conn := testkit.Must(pgx.Connect(c.tb.Context(), c.DatabaseURL))
	c.tb.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}
