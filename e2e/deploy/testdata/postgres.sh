#!/bin/sh
# Stands in for the entrypoint of PostgreSQL's image: it honours POSTGRES_USER
# and POSTGRES_PASSWORD, makes a database of the user's name, and keeps its data in the same place.
set -eu
export PGDATA=/var/lib/postgresql/data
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
