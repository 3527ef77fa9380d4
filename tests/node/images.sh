#!/usr/bin/env bash
# Builds gcguard.tar and pause.tar in WORK with no registry, leaving nothing outside WORK and CACHE.
# Usage: images.sh WORK CACHE [BINARY]. With BINARY, that takes the place of the Dockerfile's build stage.
set -euo pipefail
work=$1 cache=$2 binary=${3:-}
cd "$(dirname "$0")/../.."

mkdir -p "$cache"
# buildah keeps its cache mounts below TMPDIR, and its blob cache below /var/lib whatever it is told.
export TMPDIR=$cache BUILDAH_ISOLATION=chroot
cargo fetch --locked
toolchain=$(rustc --print sysroot)
mount -t tmpfs tmpfs /var/lib
printf '[network]\nnetwork_config_dir = "%s"\n' "$work/networks" >"$work/containers.conf"
export CONTAINERS_CONF=$work/containers.conf
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }

# image NAME FOLDER [CONFIG...] makes an image of one folder.
image() {
    local container
    container=$(buildah from scratch)
    buildah copy --quiet "$container" "$2" /
    buildah config "${@:3}" "$container"
    buildah commit --quiet --rm "$container" "$1" >/dev/null
}

install -D "$(type -P busybox)" "$work/pause/sleep"
ln -s sleep "$work/pause/sh"
image localhost/pause:1 "$work/pause" --entrypoint '["/sleep", "infinity"]'
buildah push --quiet localhost/pause:1 "docker-archive:$work/pause.tar:localhost/pause:1"

if [[ -n $binary ]]; then
    install -D "$binary" "$work/wrapped/gcguard"
    for library in $(ldd "$binary" | grep -o '/[^ ]*'); do install -D "$library" "$work/wrapped$library"; done
    image gcguard "$work/wrapped" --entrypoint '["/gcguard"]' --user 65532:65532
else
    # The stand-in for the Rust image is a skeleton, on which this machine's compilers are mounted. It builds
    # with no optimization, which saves minutes and only makes the program larger and slower.
    mkdir -p "$work/rust/usr"
    install -d -m 1777 "$work/rust/tmp"
    for folder in bin lib lib64; do ln -s "usr/$folder" "$work/rust/$folder"; done
    image "$(awk '/^FROM .* AS build$/ { print $2 }' Dockerfile)" "$work/rust" \
        --env PATH=/toolchain/bin:/usr/bin --env CARGO_HOME=/cargo --env CARGO_NET_OFFLINE=true \
        --env CARGO_PROFILE_RELEASE_LTO=off --env CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 --env CARGO_PROFILE_RELEASE_OPT_LEVEL=0
    buildah build --pull-never --tag gcguard --volume /usr:/usr:ro --volume /etc/alternatives:/etc/alternatives:ro \
        --volume "$toolchain:/toolchain:ro" --volume "${CARGO_HOME:-$HOME/.cargo}:/cargo" .
fi

version=$(awk '/^appVersion:/ { print $2 }' charts/gcguard/Chart.yaml)
buildah push --quiet gcguard "docker-archive:$work/gcguard.tar:gcguard:$version"
buildah inspect --type image --format '{{.OCIv1.Config.User}}' gcguard >"$work/gcguard.user"
(cd "$(buildah mount "$(buildah from --pull-never gcguard)")" && find . -type f -printf '%P\n' | sort) >"$work/gcguard.files"
