#!/bin/sh
# Stands in for the entrypoint of PostgreSQL's image: it honours POSTGRES_USER
# and POSTGRES_PASSWORD, makes a database of the user's name, and keeps its data in PGDATA.
# Like that of version 18, it refuses a volume at the older versions' path unless PGDATA is given.
set -eu
if [ -z "${PGDATA:-}" ] && grep -q ' /var/lib/postgresql/data ' /proc/mounts; then
	echo 'a volume is mounted at /var/lib/postgresql/data, and PGDATA does not name it' >&2
	exit 1
fi
export PGDATA=${PGDATA:-/var/lib/postgresql/18/docker}
if [ "$(id -u)" = 0 ]; then
	mkdir -p $PGDATA /var/run/postgresql
	chown 999:999 $PGDATA /var/run/postgresql
	chmod 700 $PGDATA
	exec su -p postgres -c "PATH=$PATH exec $0"
fi
if [ ! -f $PGDATA/PG_VERSION ]; then
	echo "$POSTGRES_PASSWORD" >/tmp/password
	initdb --username "$POSTGRES_USER" --pwfile /tmp/password --auth-local trust --encoding UTF8 --no-locale --no-sync
	echo 'host all all all scram-sha-256' >>$PGDATA/pg_hba.conf
	echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
fi
exec postgres -c 'listen_addresses=*'
