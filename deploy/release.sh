#!/usr/bin/env bash
# deploy/release.sh v1.2.3 fills dist/ with an archive for each platform, the chart and their checksums.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-}
[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || {
	echo "usage: deploy/release.sh v1.2.3" >&2
	exit 2
}

rm -rf dist
helm package helm/sdgate --version "${version#v}" --app-version "$version" --destination dist
for os in linux darwin; do
	for arch in amd64 arm64; do
		CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.stamped=$version" -o dist/sdgate ./cmd/sdgate
		deploy/archive.sh dist/sdgate "dist/sdgate_${version#v}_${os}_$arch.tar.gz"
		rm dist/sdgate
	done
done
cd dist
shasum -a 256 sdgate* >SHA256SUMS
