#!/bin/bash
# Images and Podman's settings, for the tests and the benchmark.

# make_archive NAME [MIB [JQ FILTER]]: NAME.tar has busybox and so much noise, as localhost/NAME:1. The filter
# changes its configuration. Prints the image's id.
make_archive() {
    local work layer id
    work=$(mktemp -d -p "$LAB")
    mkdir -p "$work/root/bin"
    cp /bin/busybox "$work/root/bin"
    ln -s busybox "$work/root/bin/sh"
    head -c "$((${2:-0} * 1024 * 1024 + 16))" /dev/urandom >"$work/root/noise"
    tar -C "$work/root" --owner=0 --group=0 -cf "$work/layer.tar" .
    layer=$(sha256sum <"$work/layer.tar")
    jq -n --arg layer "sha256:${layer%% *}" --arg architecture "$(dpkg --print-architecture)" \
        '{$architecture, os: "linux", config: {Cmd: ["/bin/sh", "-c", "echo inside"]},
          rootfs: {type: "layers", diff_ids: [$layer]}} | '"${3:-.}" >"$work/config"
    id=$(sha256sum <"$work/config")
    id=${id%% *}
    mv "$work/config" "$work/$id.json"
    jq -n --arg config "$id.json" --arg name "localhost/$1:1" \
        '[{Config: $config, RepoTags: [$name], Layers: ["layer.tar"]}]' >"$work/manifest.json"
    tar -C "$work" -cf "$1.tar" "$id.json" manifest.json layer.tar
    rm -r "$work"
    echo "$id"
}

# make_storage FOLDER: settings that keep all of Podman's state there, for whoever owns it. The private cluster
# has no cgroups, no journal and no route to anywhere.
make_storage() {
    local run
    # Podman refuses a runroot of more than 50 characters.
    run=$(mktemp -d "$LAB/XXXX")
    printf '[storage]\ndriver = "overlay"\nrootless_storage_path = "%s"\nrunroot = "%s"\n' "$1/graph" "$run/containers" \
        >"$1/storage.conf"
    printf '[[registry]]\nlocation = "127.0.0.1:5000"\ninsecure = true\n' >"$1/registries.conf"
    cat >"$1/containers.conf" <<SETTINGS
[containers]
netns = "host"
cgroups = "disabled"
[engine]
runtime = "crun"
cgroup_manager = "cgroupfs"
events_logger = "none"
SETTINGS
    chown -R --reference="$1" "$1" "$run"
    cat >"$1/environment" <<VARIABLES
export XDG_RUNTIME_DIR=$run CONTAINERS_CONF=$1/containers.conf PODMAN_IGNORE_CGROUPSV1_WARNING=1
export CONTAINERS_STORAGE_CONF=$1/storage.conf CONTAINERS_REGISTRIES_CONF=$1/registries.conf
VARIABLES
}
