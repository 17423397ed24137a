#!/bin/sh
# Makes what the demonstration needs: the image named in $1, out of this host's
# own programs, and the repository demo.git. It works in the empty folder that it starts in.
set -eu
example=$(cd "$(dirname "$0")/.." && pwd)

mkdir -p root/bin root/etc root/tmp root/usr/share/git-core/templates
chmod 1777 root/tmp
for name in busybox git jq; do
	program=$(command -v $name) || { echo "This example needs $name." >&2; exit 1; }
	cp "$program" root/bin/
	for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
		cp --parents --dereference "$library" root/
	done
done
for name in $(busybox --list); do [ -e "root/bin/$name" ] || ln -s busybox "root/bin/$name"; done
ln -s git root/bin/git-upload-pack
ln -s git root/bin/git-receive-pack
install -m 755 "$example/work.sh" "$example/validate.sh" "$example/demo/coder.sh" root/bin/
printf '[safe]\n\tdirectory = *\n' >root/etc/gitconfig # the repository's owner is not the container's user
tar -C root --owner=0 --group=0 -cf root.tar .
docker import --change 'ENV PATH=/bin' root.tar "$1"

git init --quiet --initial-branch=main seed
echo 'for test in tests/*; do [ ! -f "$test" ] || sh "$test" || { echo "$test failed"; exit 1; }; done' >seed/test.sh
git -C seed add test.sh
git -C seed -c user.name=Heddle -c user.email=heddle@example.com commit --quiet --message 'Add the test runner'

# Anyone may write to it, since a container's root has no power over others' files.
rm -rf "$example/demo.git"
git init --quiet --bare --shared=0666 --initial-branch=main "$example/demo.git"
git -C seed push --quiet "$example/demo.git" main
