#!/bin/sh
# Builds the release archives, and SHA256SUMS for them.
#
#   deploy/release.sh VERSION [FOLDER]     the folder is dist unless given
#   TARGETS=linux/arm64 deploy/release.sh VERSION
set -eu

version=${1:-}
if ! printf '%s\n' "$version" | grep -Eqx 'v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?'; then
	echo "usage: $0 VERSION [FOLDER], with a version such as v1.2.3 or v1.2.3-rc.1" >&2
	exit 2
fi
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${2:-$root/dist}"
out=$(cd "${2:-$root/dist}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# build GOOS GOARCH OUTPUT PACKAGES
build() {
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go -C "$root" build -trimpath \
		-ldflags "-s -w -X github.com/heddle-run/heddle.version=$version" -o "$3" "$4"
}

set --
for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	os=${target%/*} arch=${target#*/}
	name=heddle_${version}_${os}_$arch
	build "$os" "$arch" "$stage/$name/" ./cmd/...
	cp -R "$root/LICENSE" "$root/README.md" "$root/CHANGELOG.md" "$root/CONTRIBUTING.md" "$root/schemas" "$root/docs" "$root/openapi.yaml" "$stage/$name/"
	mkdir "$stage/$name/client"
	cp "$root/client/example_test.go" "$stage/$name/client/" # the manual links to it
	if [ "$os" = linux ]; then
		cp "$root/deploy/systemd/agentd.service" "$stage/$name/"
	else
		build linux "$arch" "$stage/$name/heddle-linux-$arch" ./cmd/heddle # coders' containers get it as bd
	fi
	tar -C "$stage" --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
	echo "$out/$name.tar.gz"
	set -- "$@" "$name.tar.gz"
done

cd "$out"
if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi >SHA256SUMS
