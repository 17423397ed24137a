package controllertest

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

// Migrated makes databases with Heddle's schema, each an installation of its own.
var Migrated = pgtest.Template{
	SetUp: func(url string) error {
		_, err := migrations.Up(context.Background(), url)
		return err
	},
	Renew: "UPDATE installation SET id = left(md5(gen_random_uuid()::text), 12), token_key = sha256(uuid_send(gen_random_uuid()))",
}

// Connect opens a connection to the cluster's database, for what the API cannot do: to move a time, or hold a lock.
func (c *Cluster) Connect() *pgx.Conn {
	conn := testkit.Must(pgx.Connect(c.tb.Context(), c.DatabaseURL))
	c.tb.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}
