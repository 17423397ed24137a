#!/bin/sh
# Makes the repository demo.git, with the files of demo/ on its branch main.
# It works in the empty folder that it starts in.
set -eu
example=$(cd "$(dirname "$0")" && pwd)

cp -R "$example/demo" seed
git -C seed init --quiet --initial-branch=main
git -C seed add --all --force
git -C seed -c user.name=Heddle -c user.email=heddle@example.com -c commit.gpgSign=false \
	commit --quiet --no-verify --message 'Add the test runner and the agents'

rm -rf "$example/demo.git"
git clone --quiet --bare seed "$example/demo.git"
