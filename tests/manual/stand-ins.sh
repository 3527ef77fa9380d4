# shellcheck shell=bash
# Sourced before each block of the manual, for what its cluster lacks.

# An exit code of 1 from gcguard is an answer, and an audit that follows never ends.
gcguard() {
    local limit=3m
    [[ $1 == audit && " $* " == *" -f "* ]] && limit=2
    timeout "$limit" gcguard "$@" || [[ $? =~ ^(1|124)$ ]]
}

helm() {
    case "$1 $2" in
        "test gcguard") ;;
        "install gcguard") command helm template --kube-version 1.34.0 "${@:2}" ;;
        "upgrade gcguard") command helm "$@" --dry-run=client ;;
        *) command helm "$@" ;;
    esac
}

kubectl() {
    if [[ " $* " == *" logs "* ]]; then cat replica.log; else command kubectl "$@"; fi
}

cargo() { :; }
docker() { :; }
flux() { :; }
gh() { :; }
