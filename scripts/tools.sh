# shellcheck shell=bash
# Sourced. Gets programs into a cache folder, and touches nothing else of the user's.

tools=${GCGUARD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/gcguard}

# from_conda SPEC... prints the folder that holds these packages' programs, and installs them the first time.
from_conda() {
    local prefix installer
    prefix=$tools/$(IFS=+ && echo "${*//=/-}")
    if [[ ! -e $prefix/.complete ]]; then
        installer=$(type -P micromamba || type -P mamba || type -P conda) || return 1
        echo "Getting $* from conda-forge into $prefix" >&2
        rm -rf "$prefix"
        mkdir -p "$tools"
        "$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return 1
        touch "$prefix/.complete"
    fi
    echo "$prefix/bin"
}

# need_cluster_tools exports where a control plane and Helm 4 are, and exits if they cannot be had.
need_cluster_tools() {
    local advice="or put micromamba, mamba or conda on PATH: https://mamba.readthedocs.io"
    if [[ ! -x ${KUBEBUILDER_ASSETS:-/nonexistent}/kube-controller-manager ]]; then
        KUBEBUILDER_ASSETS=$(from_conda etcd kubernetes-server=1.34 kubernetes-client=1.34) ||
            { echo "Set KUBEBUILDER_ASSETS to a folder with etcd, kube-apiserver, kube-controller-manager and kubectl, $advice" >&2 && exit 1; }
    fi
    if [[ -z ${GCGUARD_HELM4:-} ]]; then
        GCGUARD_HELM4=$(from_conda kubernetes-helm=4.2)/helm || { echo "Set GCGUARD_HELM4 to Helm 4's binary, $advice" >&2 && exit 1; }
    fi
    export KUBEBUILDER_ASSETS GCGUARD_HELM4
}

# from_apt PROGRAM PACKAGE... prints a folder that holds one program, unpacked from the first of these Debian packages
# that has it. Nothing is installed, so it needs no root and starts no service.
from_apt() (
    program=$1 prefix=$tools/$1
    for package in "${@:2}"; do
        if [[ -x $prefix/usr/bin/$program ]] || ! type -P apt-get >/dev/null; then break; fi
        mkdir -p "$prefix" && cd "$prefix" || return 1
        if apt-get download -qq "$package" 2>/dev/null; then
            dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x "./usr/bin/$program" || rm -rf usr
            rm "$package"_*.deb
        fi
    done
    [[ -x $prefix/usr/bin/$program ]] && echo "$prefix/usr/bin"
)
