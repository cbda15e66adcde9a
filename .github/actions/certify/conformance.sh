#!/usr/bin/env bash
# Builds the runner and gcl from this checkout, runs the suite on each implementation, then runs them all against each
# other and ours. The action, the workflow and `make conformance` all come here. It runs in bash 3.2 and Git Bash.
set -eo pipefail

usage='usage: conformance.sh [IMPL[=KNOWN-FAILING-FILE]]...
  GCL_PROFILE    commit-lock (the default), dibs, guard or mutex
  REPORTS        the directory for the reports (default: reports/ in this checkout)
  BIN            the absolute directory for what is built (default: bin/ in this checkout)
  SUITE_ON_OURS  false to run the suite on the given implementations only
  INTEROP_FLAGS  further flags for gcl-conformance interop, separated by blanks'

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
profile=${GCL_PROFILE:-commit-lock}
reports=${REPORTS:-$root/reports}
# What is built stays, because the reports give commands that rerun a case.
bin=${BIN:-$root/bin}
impls=() lists=() failed=()

misuse() {
  printf 'conformance.sh: %s\n%s\n' "$1" "$usage" >&2
  exit 2
}

on_windows() { [[ $OS == Windows_NT ]]; }

# add IMPL LIST. On Windows a PowerShell script counts twice: in PowerShell 7, and through an adapter in 5.1.
add() {
  impls+=("$1") lists+=("$2")
  if on_windows && [[ $1 == *.[pP][sS]1 ]]; then
    local adapter=$bin/powershell-5.1-${#impls[@]}.toml
    # A Windows path with forward slashes has nothing that TOML would need escaped.
    printf 'name = "%s-5.1"\nprogram = "%s"\ninterpreter = ["powershell"]\n' "${1##*[/\\]}" "$(cygpath -am "$1")" >"$adapter"
    impls+=("$adapter") lists+=("$2")
  fi
}

add_given() {
  local impl=$1 list=
  if [[ ! -e $impl && $impl == *=* ]]; then
    impl=${1%=*} list=${1##*=}
    [[ -f $list ]] || misuse "no known-failing file $(printf %q "$list")"
  fi
  [[ -f $impl ]] || misuse "no implementation at $(printf %q "$impl")"
  add "$impl" "$list"
}

# judge NAME SUBCOMMAND ARGUMENT... goes on after a failure, so that every report is written.
judge() {
  local stem=$reports/$prefix$1 subcommand=$2
  shift 2
  rm -f -- "$stem".{xml,json,html,md}
  "$bin/gcl-conformance$exe" "$subcommand" --profile "$profile" --junit "$stem.xml" --json "$stem.json" \
    --html "$stem.html" --markdown "$stem.md" "$@" || failed+=("${stem##*/}")
  if [[ -n $GITHUB_STEP_SUMMARY && -f $stem.md ]]; then
    cat -- "$stem.md" >>"$GITHUB_STEP_SUMMARY"
  fi
  echo
}

mkdir -p -- "$bin"
trap 'exit 130' INT
exe=
if on_windows; then exe=.exe; fi

add "$bin/gcl$exe" ''
case $profile in
  commit-lock)
    prefix=
    add "$root/ref/ports/git-commit-lock.sh" ''
    add "$root/ref/ports/git-commit-lock.ps1" ''
    ;;
  dibs | guard | mutex) prefix=$profile- ;;
  *) misuse "no profile $(printf %q "$profile")" ;;
esac
case ${SUITE_ON_OURS:-true} in
  true) first=0 ;;
  false) first=${#impls[@]} ;;
  *) misuse 'SUITE_ON_OURS must be true or false' ;;
esac
for given; do add_given "$given"; done
((first < ${#impls[@]})) || misuse 'no implementation was given'
IFS=$' \t\r\n' read -r -d '' -a interop_flags <<<"${INTEROP_FLAGS:-}" || true # It reports the end of its input.

CGO_ENABLED=0 GOWORK=off go build -C "$root" -buildvcs=false -trimpath -ldflags='-s -w' -o "$bin" \
  ./cmd/gcl ./cmd/gcl-mutex ./cmd/gcl-conformance

for ((i = first; i < ${#impls[@]}; i++)); do
  name=${impls[i]##*[/\\]}
  judge "suite-$((i + 1))-${name//[^A-Za-z0-9.-]/_}" run ${lists[i]:+--known-failing "${lists[i]}"} -- "${impls[i]}"
done
# With nobody else to play, gcl plays itself.
if ((${#impls[@]} == 1)); then impls+=("${impls[0]}"); fi
if [[ $profile == commit-lock ]]; then interop_flags=(--work-dir "$reports/failed" "${interop_flags[@]}"); fi
judge interop interop "${interop_flags[@]}" -- "${impls[@]}"

echo "The reports are in $reports"
if ((${#failed[@]})); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
