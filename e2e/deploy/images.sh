#!/bin/sh
# Makes the images that this folder's tests need, with no registry. It imports
# stand-ins for Go's, Alpine's, PostgreSQL's, HAProxy's and Prometheus's out of this
# Debian host's own programs, and builds the Dockerfile on the first two. It builds
# the last release too, from the commit in testdata/last-release.
#
#   e2e/deploy/images.sh          needs Debian's busybox-static, git, openssh-client, postgresql, haproxy and prometheus
#   e2e/deploy/images.sh remove
set -eu
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin

if [ "${1:-}" = remove ]; then
	docker image prune --all --force --filter label=run.heddle.deploy-test
	exit
fi

root=$(mktemp -d) last=$(mktemp -d)
trap 'chmod -R u+w "$root"; rm -rf "$root" "$last"' EXIT
git archive "$(cat e2e/deploy/testdata/last-release)" | tar -C "$last" -x

# begin starts a file system that has a shell.
begin() {
	chmod -R u+w "$root"
	rm -rf "${root:?}"/*
	mkdir -p "$root/bin" "$root/etc" "$root/tmp"
	chmod 755 "$root"
	chmod 1777 "$root/tmp"
	cp "$(command -v busybox)" "$root/bin/"
	for name in $(busybox --list); do [ -e "$root/bin/$name" ] || ln -s busybox "$root/bin/$name"; done
}

# add copies files and folders in, with the libraries that the programs among them need.
add() {
	find "$@" -type f \( -perm -u+x -o -name '*.so' \) -exec ldd {} + 2>/dev/null |
		sed -n 's|^\t[^/]*\(/[^ ]*\) .*|\1|p' | sort -u | xargs -r cp --parents --dereference -t "$root"
	cp --parents --dereference -R "$@" "$root"
}

# finish imports it under a name, with Dockerfile instructions.
finish() {
	tag=$1
	shift
	for change; do set -- "$@" --change "$change" && shift; done
	tar -C "$root" --owner=0 --group=0 -c . | docker import --change 'LABEL run.heddle.deploy-test=1' "$@" - "$tag"
}

absent() { ! docker image inspect "$1" >/dev/null 2>&1; }

if absent heddle-test-postgres:2; then
	bin=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -n 1)
	major=$(basename "$(dirname "$bin")")
	begin
	add "$bin/postgres" "$bin/initdb" "$bin/pg_isready" "$bin/pg_dump" "$bin/pg_restore" "$bin/psql" \
		"$bin/../lib/plpgsql.so" "$bin/../lib/dict_snowball.so" "/usr/share/postgresql/$major" /usr/share/zoneinfo/UTC
	printf 'root:x:0:0::/:/bin/sh\npostgres:x:999:999::/tmp:/bin/sh\n' >"$root/etc/passwd"
	install -m 755 e2e/deploy/testdata/postgres.sh "$root/bin/"
	finish heddle-test-postgres:2 "ENV PATH=/bin:$bin" 'CMD ["postgres.sh"]'
fi

# Before version 18, PostgreSQL's image set PGDATA itself.
printf 'FROM heddle-test-postgres:2\nENV PGDATA=/var/lib/postgresql/data\n' | docker build --quiet --force-rm --tag heddle-test-postgres:1 -

if absent heddle-test-haproxy:1; then
	begin
	add "$(command -v haproxy)"
	finish heddle-test-haproxy:1 'ENV PATH=/bin:/usr/sbin' 'USER 99:99' \
		'CMD ["haproxy", "-W", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg"]'
fi

if absent heddle-test-prometheus:1; then
	begin
	add "$(command -v prometheus)"
	finish heddle-test-prometheus:1 'ENV PATH=/bin:/usr/bin' \
		'CMD ["prometheus", "--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/tmp/data"]'
fi

# Alpine's stand-in has the packages that the Dockerfile asks for, so its apk has nothing to do.
if absent heddle-test-alpine:1; then
	begin
	add "$(command -v git)" "$(command -v ssh)" "$(git --exec-path)/git-remote-http" /etc/ssl/certs/ca-certificates.crt
	ln -s git-remote-http "$root$(git --exec-path)/git-remote-https"
	printf 'root:x:0:0::/root:/bin/sh\n' >"$root/etc/passwd"
	printf '#!/bin/sh\n' | install -m 755 /dev/stdin "$root/bin/apk"
	finish heddle-test-alpine:1 "ENV PATH=/bin:/usr/bin:$(dirname "$(command -v git)")"
fi

# Go's image carries the modules, so that the build needs no network, and a build cache, so that it is short.
go_image=heddle-test-go:$({ go version && cat go.sum "$last/go.sum"; } | cksum | cut -d ' ' -f 1)
if absent "$go_image"; then
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/heddle-images
	GOCACHE=$cache CGO_ENABLED=0 go build -trimpath ./cmd/...
	begin
	mkdir -p "$root/usr/local" "$root/go"
	cp -RL "$(go env GOROOT)" "$root/usr/local/go"
	cp -R "$cache" "$root/cache"
	cp --parents /etc/ssl/certs/ca-certificates.crt "$root"
	for source in . "$last"; do
		go -C "$source" mod download
		GOPROXY=file://$(go env GOMODCACHE)/cache/download GOMODCACHE=$root/go/pkg/mod go -C "$source" mod download
	done
	finish "$go_image" 'ENV PATH=/bin:/usr/local/go/bin GOPATH=/go GOCACHE=/cache GOPROXY=off'
fi

# build VERSION SOURCE
build() {
	for target in controller agentd; do
		docker build --network none --force-rm --label run.heddle.deploy-test=1 --target $target \
			--build-arg GO_IMAGE="$go_image" --build-arg ALPINE_IMAGE=heddle-test-alpine:1 \
			--build-arg VERSION="$1" --tag "heddle-test-$target:$1" "$2"
	done
}

build v0.0.0 "$last"
# This source is built as two versions, for a rolling upgrade from one to the other.
build v0.0.1 .
build v0.0.2 .
