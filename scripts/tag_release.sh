#!/usr/bin/env bash
# Usage: scripts/tag_release.sh vX.Y.Z IMAGE@sha256:DIGEST
# Tags a commit on top of HEAD in which action.yml runs that image, and moves the major tag there.
# The commit gets a branch of its own, releases/vX.Y.Z. Every other branch still builds its Dockerfile.
set -euo pipefail
tag=$1 image=$2

[[ $tag =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]] || { echo "$tag is not of the form vX.Y.Z." >&2; exit 1; }
[[ $image =~ ^[a-z0-9./:_-]+@sha256:[0-9a-f]{64}$ ]] || { echo "$image is not pinned by a digest." >&2; exit 1; }

git switch --quiet --create "releases/$tag"
pinned=$(sed "s|^  image: Dockerfile$|  image: docker://$image|" action.yml)
echo "$pinned" >action.yml
git add action.yml
# A job's token may not push a commit whose workflows differ from every branch's, as after a merge during the release.
git rm --quiet -r .github/workflows
git commit --quiet --message "Run the prebuilt image of $tag"
git tag "$tag"
git tag --force "${tag%%.*}"
