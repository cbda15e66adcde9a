#!/usr/bin/env bash
# Puts git-commit-lock.sh and git-commit-lock.ps1 in a folder, as symbolic links or else as copies.
# SPDX-License-Identifier: MIT
set -euo pipefail

usage='usage: install.sh [FOLDER]    (default: ~/.local/bin)'

say() { printf 'install.sh: %s\n' "$1" >&2; }

# The last line of a copy: proof that we made it, and that nobody has edited it since.
seal() { printf "# Copied by gcl's install.sh; cksum %s\n" "$(cksum)"; }

# replaceable SOURCE TARGET: true if TARGET is absent, or provably ours.
replaceable() {
  if [[ -L $2 ]]; then
    # A link into another checkout of ours, or into one that has moved.
    [[ $2 -ef $1 || $(readlink "$2") == */ref/ports/"${1##*/}" ]]
  elif [[ -f $2 ]]; then
    cmp -s "$1" "$2" || [[ $(tail -n 1 "$2") == "$(sed '$d' "$2" | seal)" ]]
  else
    [[ ! -e $2 ]]
  fi
}

# place SOURCE TARGET: builds the new file beside TARGET and renames it, so that a running agent never misses it.
place() {
  local new=$staging/${1##*/}
  # Without this setting, Git Bash's ln makes a copy and calls it a link.
  if MSYS=winsymlinks:nativestrict ln -s "$1" "$new" 2>/dev/null && [[ -L $new ]]; then
    mv -f "$new" "$2"
    echo "linked $2 -> $1"
  else
    cp "$1" "$new"
    seal <"$1" >>"$new"
    chmod +x "$new"
    mv -f "$new" "$2"
    echo "copied $2 (a copy does not follow updates: run install.sh again after each one)"
  fi
}

case $#:${1-} in
  1:--help | 1:-h) echo "$usage" && exit 0 ;;
  0: | 1:[!-]*) ;;
  *) echo "$usage" >&2 && exit 2 ;;
esac

unset CDPATH
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
folder=${1:-$HOME/.local/bin}
mkdir -p "$folder"
folder=$(cd "$folder" && pwd)
if [[ $folder -ef $here ]]; then
  say "$folder is where the scripts come from; name another folder"
  exit 2
fi
staging=$(mktemp -d "$folder/.gcl-install.XXXXXX")
trap 'rm -rf "$staging"' EXIT

code=0
for name in git-commit-lock.sh git-commit-lock.ps1; do
  if [[ ! -f $here/$name ]]; then
    say "$here/$name is missing"
    code=1
  elif replaceable "$here/$name" "$folder/$name"; then
    place "$here/$name" "$folder/$name"
  else
    say "$folder/$name was not installed by this script, or has been edited; move it away and run install.sh again"
    code=1
  fi
done

IFS=: read -r -a entries <<<"$PATH"
for entry in "${entries[@]}"; do
  [[ ! $entry -ef $folder ]] || exit "$code"
done
say "warning: $folder is not on PATH"
exit "$code"
