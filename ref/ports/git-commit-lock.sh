#!/usr/bin/env bash
# The commit lock for bash 3.2 and later: the core protocol and re-entry. Ids such as STALE-3 name requirements
# in gcl's spec/commit-lock.md. Forks are slow, so functions answer in _LOCK_* variables, and tools skip their locale.
# Every `return` names its code, because inside a trap a bare one returns the code from before the trap.
# SPDX-License-Identifier: MIT

_LOCK_USAGE='usage: git-commit-lock.sh run [--] COMMAND [ARGUMENT...]
       git-commit-lock.sh capabilities | --help
       source git-commit-lock.sh    (for lock_acquire, lock_release, lock_run COMMAND...)
Runs COMMAND under the commit lock of this checkout and exits with its code, or with 96 (misuse, or the lock
cannot be created), 97 (timed out) or 98 (the lock was lost while COMMAND ran; check git log).
Settings: AGENT_LOCK_PATH, AGENT_LOCK_LOG and, in seconds, AGENT_LOCK_STALE_SECS (300),
AGENT_LOCK_CLAIM_STALE_SECS (60), AGENT_LOCK_POLL_SECS (2) and AGENT_LOCK_MAX_WAIT (420).'
_LOCK_BASH=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))
: "${_LOCK_TOKEN=}" "${_LOCK_LEAKED=}" "${_LOCK_ATTEMPTS=0}" # Sourcing the file again must not forget a hold.

# --- Messages ---

# Sets _LOCK_NOW to the epoch second, and _LOCK_DATE to the local time. An old bash has to fork, at most once a second.
_lock_clock() {
  local format='%s %Y-%m-%d %H:%M:%S' tick=${SECONDS-}
  if ((_LOCK_BASH >= 402)); then printf -v _LOCK_CLOCK "%($format)T" -1
  elif [[ ${tick:-unknown} != "$_LOCK_TICK" ]]; then _LOCK_CLOCK=$(LC_ALL=C exec date "+$format") && _LOCK_TICK=$tick; fi
  _LOCK_NOW=${_LOCK_CLOCK%% *} _LOCK_DATE=${_LOCK_CLOCK#* }
}

# _lock_first_time KEY: true once for each key and acquire.
_lock_first_time() { [[ $_LOCK_SEEN != *" $1 "* ]] && _LOCK_SEEN+=" $1 "; }

_lock_say() { printf 'git-commit-lock: %s\n' "${1//[[:cntrl:]]/?}" >&2 || :; }
_lock_warn() { _lock_say "WARNING: $1" && _lock_log "WARNING: $1"; }

_lock_log() {
  local LC_ALL=C start='' size
  _lock_kind "$_LOCK_LOG"
  [[ $_LOCK_KIND != filled ]] || { IFS= read -r -n 25 start <"$_LOCK_LOG"; } 2>/dev/null
  if [[ $_LOCK_KIND == foreign || ($_LOCK_KIND == filled && $start != ????-??-??' '??:??:??' [pid=' && -s $_LOCK_LOG) ]]; then
    _lock_first_time log && _lock_say "$_LOCK_LOG is not a lock log, so nothing is logged"
    return 0
  fi
  {
    [[ $start ]] && size=$(LC_ALL=C exec wc -c <"$_LOCK_LOG") && ((size > 1048576)) && true >|"$_LOCK_LOG"
    [[ -d ${_LOCK_LOG%/*}/ ]] || mkdir -p "${_LOCK_LOG%/*}"
    _lock_clock && printf '%s [pid=%s] %s\n' "$_LOCK_DATE" "$_LOCK_PID" "${1//[[:cntrl:]]/?}" >>"$_LOCK_LOG"
  } 2>/dev/null || :
}

# --- Settings ---

# _lock_setting NAME DEFAULT FORM: sets _LOCK_MS to the setting in milliseconds, rounded up.
_lock_setting() {
  local LC_ALL=C value=${!1:-$2} whole fraction=000
  if ! [[ $value == "$2" || ($value =~ $3 && $value == *[1-9]*) ]]; then
    _lock_say "ignoring invalid $1='$value'; using the default, $2"
    value=$2
  fi
  whole=${value%.*} && whole=${whole#"${whole%%[1-9]*}"}
  ((${#whole} <= 12)) || whole=999999999999
  [[ $value != *.* ]] || fraction=${value#*.}000
  _LOCK_MS=$((${whole:-0} * 1000 + 10#${fraction:0:3}))
  [[ ${fraction:3} != *[1-9]* ]] || _LOCK_MS=$((_LOCK_MS + 1))
}

# Sets the caller's `dir` without starting git, in an ordinary checkout or linked worktree of our own. It fails where
# git might search otherwise: at a link, a bare repository, or what may be a mount point.
_lock_find_git_dir() {
  local LC_ALL=C top=$PWD head mounts=''
  [[ -z ${GIT_DIR+1}${GIT_COMMON_DIR+1}${GIT_OBJECT_DIRECTORY+1} && $PWD -ef . ]] || return 1
  [[ -e .git || ${GIT_CEILING_DIRECTORIES-} ]] || read -r -d '' mounts </proc/self/mounts
  until [[ -e $top/.git ]]; do
    [[ $mounts && $mounts != *"${top##*[![:alnum:]]} "* && ! -L $top && ! -e $top/HEAD ]] && top=${top%/*} || return 1
  done
  local own=$top/.git common=$top/.git # They differ in a linked worktree.
  [[ -f $own ]] && IFS= read -r own <"$own" && own=${own#gitdir: } && [[ $own == /* && -f $own/commondir ]] && common=${own%/*/*}
  [[ -O $top && -O $top/.git && -O $own && -f $own/HEAD && -d $common/objects && -d $common/refs ]] &&
    IFS= read -r head <"$own/HEAD" && [[ $head == 'ref: refs/'* ]] && dir=$own
}

# _lock_configure run|sourced: reads the settings and resolves the paths. Returns 0 or 96.
_lock_configure() {
  local integer='^[0-9]+$' dir=. absolute='^/' recovery
  _lock_setting AGENT_LOCK_STALE_SECS 300 "$integer" && _LOCK_STALE=$((_LOCK_MS / 1000))
  _lock_setting AGENT_LOCK_CLAIM_STALE_SECS 60 "$integer" && _LOCK_CLAIM_STALE=$((_LOCK_MS / 1000))
  _lock_setting AGENT_LOCK_MAX_WAIT 420 "$integer" && _LOCK_MAX_WAIT=$((_LOCK_MS / 1000))
  _lock_setting AGENT_LOCK_POLL_SECS 2 '^[0-9]*\.?[0-9]*$' && _LOCK_POLL_MS=$_LOCK_MS
  recovery=$((_LOCK_STALE + _LOCK_CLAIM_STALE))
  [[ ${AGENT_LOCK_MAX_WAIT-} ]] || ((_LOCK_MAX_WAIT > recovery)) ||
    _lock_say "warning: waiters may give up before a crash is recovered; raise AGENT_LOCK_MAX_WAIT above $recovery"

  [[ ${AGENT_LOCK_PATH-} && ${AGENT_LOCK_LOG-} ]] || _lock_find_git_dir 2>/dev/null ||
    dir=$(exec git rev-parse --absolute-git-dir 2>/dev/null) || dir=.
  if [[ $dir == . && -z ${AGENT_LOCK_PATH-} ]]; then
    _lock_say "not inside a git repository that git accepts, and AGENT_LOCK_PATH is not set"
    [[ $1 == sourced ]] || return 96
    _lock_say "WARNING: using $PWD/commit.lock"
  fi
  _LOCK_PATH=${AGENT_LOCK_PATH:-$dir/commit.lock} _LOCK_LOG=${AGENT_LOCK_LOG:-$dir/git-commit-lock.log}
  if [[ $OSTYPE == msys || $OSTYPE == cygwin ]]; then
    absolute='^(/|[A-Za-z]:)' _LOCK_PATH=${_LOCK_PATH//\\//} _LOCK_LOG=${_LOCK_LOG//\\//}
  fi
  [[ $_LOCK_PATH =~ $absolute ]] || _LOCK_PATH=$PWD/${_LOCK_PATH#./}
  [[ $_LOCK_LOG =~ $absolute ]] || _LOCK_LOG=$PWD/${_LOCK_LOG#./}
  _LOCK_SHELL=${BASHPID:-$$} # In a subshell $$ names the parent, and bash 3.2 has no BASHPID.
  [[ ${BASHPID-} || $BASH_SUBSHELL == 0 ]] || _LOCK_SHELL=$(exec sh -c 'echo $PPID')
  _LOCK_PID=$_LOCK_SHELL # Git Bash numbers its processes by itself, and others know only the Windows pid.
  [[ ! -r /proc/$_LOCK_SHELL/winpid ]] || IFS= read -r _LOCK_PID <"/proc/$_LOCK_SHELL/winpid" || :
  _LOCK_CLAIM=$_LOCK_PATH.next _LOCK_OWNER="pid=$_LOCK_PID host=${HOSTNAME:-unknown}"
  _LOCK_SEEN='' _LOCK_SIGNAL='' _LOCK_GUEST='' _LOCK_TICK='' _LOCK_CLOCK='' _LOCK_SIGHTED=() _LOCK_SIGHTED_AT=()
}

# --- Records ---

# _lock_kind PATH: sets _LOCK_KIND without opening PATH. Each test is positive, as PATH may come and go meanwhile.
_lock_kind() {
  _LOCK_KIND=absent
  [[ ! -e $1 ]] || _LOCK_KIND=empty
  [[ ! -s $1 ]] || _LOCK_KIND=filled
  ! [[ -L $1 || -d $1 || -p $1 || -S $1 || -b $1 || -c $1 ]] || _LOCK_KIND=foreign
}

# _lock_read PATH: sets _LOCK_CLASS and, for a record, _LOCK_LINE1 and _LOCK_LINE2.
_lock_read() {
  local LC_ALL=C text='' ended=''
  _lock_kind "$1"
  _LOCK_CLASS=$_LOCK_KIND _LOCK_LINE1='' _LOCK_LINE2=''
  [[ $_LOCK_KIND == filled ]] || return 0
  # Stopping at a NUL, which bash would drop, keeps UTF-16 from passing for a record.
  if ! { { IFS= read -r -d '' -n 4096 text || ended=1; } <"$1"; } 2>/dev/null; then
    [[ -e $1 ]] && _LOCK_CLASS=unreadable || _LOCK_CLASS=absent
  elif [ "${text:0:4}" = tok. ]; then # Unlike [[, [ is deaf to the caller's nocasematch.
    text+=$'\n\n'
    _LOCK_CLASS=record _LOCK_LINE1=${text%%$'\n'*} text=${text#*$'\n'}
    _LOCK_LINE1=${_LOCK_LINE1%"${_LOCK_LINE1##*[![:space:]]}"} _LOCK_LINE2=${text%%[$'\r\n']*}
  else
    [[ -z $text && $ended ]] && _LOCK_CLASS=empty || _LOCK_CLASS=foreign
  fi
}

_lock_read_patiently() {
  local delay
  for delay in 0.02 0.04 0.08 0.16 0.32 0.32 0.32 ''; do
    _lock_read "$1"
    [[ $delay && ($_LOCK_CLASS == empty || $_LOCK_CLASS == unreadable) ]] || return 0
    sleep "$delay"
  done
}

# _lock_listed TOKENS: true if the token last read is one of TOKENS.
_lock_listed() { [[ $_LOCK_CLASS == record && " $1 " == *" $_LOCK_LINE1 "* ]]; }

# _lock_warn_foreign PATH lock|claim
_lock_warn_foreign() {
  local what='a socket or device'
  [[ ! -f $1 ]] || what='a file with other content'
  [[ ! -d $1 ]] || what='a directory'
  [[ ! -p $1 ]] || what='a FIFO'
  [[ ! -L $1 ]] || what='a symlink'
  _lock_warn "$1 is not a $2 file (it is $what), so it stays; move it away, or check AGENT_LOCK_PATH"
}

# _lock_is_stale PATH LIMIT: reads PATH, sets _LOCK_AGE, and warns of what would never go stale.
_lock_is_stale() {
  local slot=0 role=lock mtime
  [[ $1 == "$_LOCK_PATH" ]] || slot=1 role=claim
  _lock_read "$1"
  [[ $_LOCK_CLASS == foreign ]] && _lock_first_time "foreign-$role" && _lock_warn_foreign "$1" "$role"
  [[ $_LOCK_CLASS == record || $_LOCK_CLASS == empty ]] || return 1
  { mtime=$(exec stat -c %Y "$1") || mtime=$(exec stat -f %m "$1"); } 2>/dev/null || return 1 # GNU, then BSD.
  ((mtime > 946684800)) || return 1 # STALE-3
  _lock_clock
  if ((mtime > _LOCK_NOW + 1)) && [[ ${_LOCK_SIGHTED[slot]-} != "$mtime $_LOCK_LINE1" ]]; then
    _LOCK_SIGHTED[slot]="$mtime $_LOCK_LINE1" _LOCK_SIGHTED_AT[slot]=$((_LOCK_NOW + 1))
    _lock_first_time "future-$role" && _lock_say "the mtime of $1 is in the future; counting its age from now"
  fi
  [[ ${_LOCK_SIGHTED[slot]-} != "$mtime $_LOCK_LINE1" ]] || mtime=${_LOCK_SIGHTED_AT[slot]}
  (((_LOCK_AGE = _LOCK_NOW - mtime) >= $2))
}

# _lock_write_new PATH: creates PATH exclusively, with the token _LOCK_ATTEMPT.
_lock_write_new() {
  local options=$- opened='' written=''
  set -C
  # One printf would go on to line 2 after failing to write line 1, and leave a foreign file that blocks for ever.
  { opened=1 && printf '%s\n' "$_LOCK_ATTEMPT" && printf '%s\n' "$_LOCK_OWNER" && written=1; } >"$1"
  [[ $options == *C* ]] || set +C
  [[ -z $opened || $written ]] || rm -f "$1" # On a full disk the create succeeds, and would block everyone.
  [[ $written ]]
}

# _lock_create PATH: returns 0, 1 if PATH is taken, or 96.
_lock_create() {
  local try error
  for try in 1 2 3 4 5 6; do
    [[ ! -e $1 && ! -L $1 ]] || return 1
    _lock_clock && _LOCK_ATTEMPT=tok.$_LOCK_PID.$RANDOM$RANDOM.$_LOCK_NOW.$((++_LOCK_ATTEMPTS))
    ((try == 1)) && _lock_write_new "$1" 2>/dev/null && return 0
    # Only the message tells a rival that came and went from a lasting error, and catching it takes a fork.
    error=$(export LC_ALL=C && { mkdir -p "${1%/*}/" && _lock_write_new "$1"; } 2>&1) && return 0
    [[ $error != *': cannot overwrite existing file' && $error != *"$1: File exists" ]] || return 1
    sleep 0.02 # Windows denies access to a name while its deletion is pending.
  done
  _lock_say "cannot create $1: ${error##*: }" && return 96
}

# _lock_delete PATH TOKENS: deletes PATH while it holds one of TOKENS. Fails if it still does after five tries.
_lock_delete() {
  local try
  for try in 1 2 3 4 5; do
    _lock_read_patiently "$1"
    if ! _lock_listed "$2" || LC_ALL=C rm -f "$1" 2>/dev/null; then return 0; fi
    sleep 0.02
  done
  return 1
}

# --- The protocol ---

# Holds the lock if the latest attempt's token is in it.
_lock_read_back() {
  _lock_read_patiently "$_LOCK_PATH"
  _lock_listed "$_LOCK_ATTEMPT" && _LOCK_TOKEN=$_LOCK_ATTEMPT && return 0
  _LOCK_LEAKED+=" $_LOCK_ATTEMPT"
  _lock_warn "acquire verification FAILED: $_LOCK_PATH does not hold our token; still waiting"
  return 1
}

# _lock_discover TOKENS: holds the lock if a rival's late rename has installed a claim of ours.
_lock_discover() {
  _lock_read "$_LOCK_PATH"
  _lock_listed "$1" && _LOCK_TOKEN=$_LOCK_LINE1 || return 1
  _lock_log "DISCOVERY-HOLD: our claim became the lock tok=$_LOCK_TOKEN"
}

# Steps 2 and 5 of a steal. Sets the caller's `why` on failure.
_lock_still_stale() {
  _lock_is_stale "$_LOCK_PATH" "$_LOCK_STALE" && return 0
  case $_LOCK_CLASS in absent) why=gone ;; foreign) why=wrong-type ;; *) why=fresh ;; esac
  return 1
}

# Returns 0 holding the lock, 1 or 96.
_lock_steal() {
  local why=contested stale="age=${_LOCK_AGE}s holder=${_LOCK_LINE2:-?}" replace=-f
  ! mv --version >/dev/null 2>&1 || replace=-fT # Only GNU mv can refuse to move into a directory.
  _lock_create "$_LOCK_CLAIM" || {
    (($? == 1)) || return 96
    _lock_is_stale "$_LOCK_CLAIM" "$_LOCK_CLAIM_STALE" && rm -f "$_LOCK_CLAIM" 2>/dev/null &&
      _lock_log "CLAIM-STALE-CLEARED $_LOCK_CLAIM age=${_LOCK_AGE}s tok=${_LOCK_LINE1:-<empty>}"
    return 1
  }
  _lock_log "STALE ($stale)"
  _lock_log "CLAIM $_LOCK_CLAIM tok=$_LOCK_ATTEMPT by $_LOCK_OWNER"
  if _lock_still_stale &&
    ! _lock_is_stale "$_LOCK_CLAIM" "$_LOCK_CLAIM_STALE" && _lock_listed "$_LOCK_ATTEMPT" &&
    touch -c "$_LOCK_CLAIM" 2>/dev/null &&
    _lock_still_stale && [[ -z $_LOCK_SIGNAL && -e $_LOCK_CLAIM ]] &&
    why=rename-refused && mv "$replace" "$_LOCK_CLAIM" "$_LOCK_PATH" 2>/dev/null; then
    _lock_log "STOLE-BY-CLAIM $_LOCK_PATH ghost=${_LOCK_LINE2:-?} by $_LOCK_OWNER tok=$_LOCK_ATTEMPT"
    _lock_read_back && return 0 || return 1
  fi
  if ! _lock_delete "$_LOCK_CLAIM" "$_LOCK_ATTEMPT" || [[ $_LOCK_CLASS == unreadable ]]; then
    _LOCK_LEAKED+=" $_LOCK_ATTEMPT"
    _lock_log "LEAKED-CLAIM $_LOCK_CLAIM tok=$_LOCK_ATTEMPT"
  fi
  _lock_log "CLAIM-ABORT ($why) tok=$_LOCK_ATTEMPT"
  _lock_discover "$_LOCK_ATTEMPT"
}

# _lock_pause MS: sleeps in growing slices, so that a signal or a release is noticed soon.
_lock_pause() {
  local left=$1 slice=20 seconds
  while ((left > 0)) && [[ -z $_LOCK_SIGNAL && (-e $_LOCK_PATH || -L $_LOCK_PATH) ]]; do
    printf -v seconds 0.%03d "$((slice < left ? slice : left))" && sleep "$seconds"
    left=$((left - slice)) slice=$((slice < 125 ? slice * 2 : 250))
  done
}

# Returns 0 holding the lock, 96, 97, or 128 plus a signal's number. Sets _LOCK_GUEST on re-entry.
_lock_take() {
  _lock_read "$_LOCK_PATH"
  _lock_listed "${AGENT_LOCK_HELD-}" && _LOCK_GUEST=1 _LOCK_TOKEN=$_LOCK_LINE1 && return 0
  _lock_clock && local left deadline=$((_LOCK_NOW + _LOCK_MAX_WAIT))
  while :; do
    [[ -z $_LOCK_SIGNAL ]] || return "$((128 + _LOCK_SIGNAL))"
    _lock_create "$_LOCK_PATH" && _lock_read_back && break
    (($? != 96)) || return 96
    _lock_first_time waiting && _lock_log "WAITING for lock ($_LOCK_OWNER)"
    [[ $_LOCK_LEAKED ]] && _lock_discover "$_LOCK_LEAKED" && break
    _lock_is_stale "$_LOCK_PATH" "$_LOCK_STALE" && _lock_steal && break
    (($? != 96)) || return 96
    _lock_clock
    if (((left = (deadline - _LOCK_NOW) * 1000) <= 0)); then
      _lock_log "TIMEOUT after ${_LOCK_MAX_WAIT}s waiting for lock"
      _lock_read "$_LOCK_PATH"
      _lock_say "timed out after ${_LOCK_MAX_WAIT}s waiting for $_LOCK_PATH (${_LOCK_LINE2:-$_LOCK_CLASS})"
      return 97
    fi
    _lock_pause "$((left < _LOCK_POLL_MS ? left : _LOCK_POLL_MS))"
  done
  _lock_log "ACQUIRED ($_LOCK_OWNER tok=$_LOCK_TOKEN)"
}

# Ends the hold, if any. Returns 0, 1 (leftover), 2 (unverifiable) or 98 (lost).
_lock_give_back() {
  local token=$_LOCK_TOKEN
  [[ $token ]] && _LOCK_TOKEN='' || return 0
  _lock_read_patiently "$_LOCK_PATH"
  [[ $_LOCK_GUEST ]] && _lock_listed "$token" && return 0
  if _lock_listed "$token" && ! _lock_delete "$_LOCK_PATH" "$token"; then
    _lock_warn "cannot delete $_LOCK_PATH; this LEFTOVER blocks others until it is stale"
    return 1
  elif _lock_listed "$token"; then
    _lock_log "RELEASED ($_LOCK_OWNER tok=$token)"
    return 0
  elif [[ -z $_LOCK_GUEST && ($_LOCK_CLASS == empty || $_LOCK_CLASS == unreadable) ]]; then
    _lock_warn "$_LOCK_PATH is $_LOCK_CLASS at release, so the hold is unverifiable; check git log"
    return 2
  fi
  _lock_listed "$_LOCK_LEAKED" && _lock_delete "$_LOCK_PATH" "$_LOCK_LEAKED" # STEAL-12
  _lock_warn "lock LOST: $_LOCK_PATH was stolen or removed, so the work was not serialised; check git log"
  return 98
}

# _lock_verdict COMMAND_CODE RELEASE_CODE: returns what run exits with.
_lock_verdict() { return "$(($2 == 98 ? 98 : $2 == 2 && $1 == 0 ? 1 : $1))"; }

# Tells child processes of the hold (REENTRY-1).
_lock_export() {
  [[ $_LOCK_GUEST ]] || export AGENT_LOCK_HELD=${AGENT_LOCK_HELD:+$AGENT_LOCK_HELD }$_LOCK_TOKEN
  [[ -z ${AGENT_LOCK_PATH-} ]] || export AGENT_LOCK_PATH=$_LOCK_PATH
  [[ -z ${AGENT_LOCK_LOG-} ]] || export AGENT_LOCK_LOG=$_LOCK_LOG
}

# --- Sourced ---

# _lock_swap_trap NUMBER PATTERN ACTION: sets _LOCK_TRAP to the shell's trap, and replaces it if it fits PATTERN.
_lock_swap_trap() {
  local -a words
  trap - KILL # Until a subshell changes a trap, it lists its parent's as if they were its own.
  eval "words=($(trap -p "$1"))"
  _LOCK_TRAP=${words[2]--}
  # shellcheck disable=SC2053,SC2064 # PATTERN is a pattern, and ACTION is the trap's text.
  [[ $_LOCK_TRAP != $2 ]] || trap -- "$3" "$1"
}

# Restores the caller's traps, except those it has replaced since, and raises a signal that was put off.
_lock_disarm() {
  local number
  for number in 0 1 2 15; do _lock_swap_trap "$number" '_lock_on_*' "${_LOCK_CALLER_TRAPS[number]}"; done
  [[ -z $_LOCK_SIGNAL ]] || kill "-$_LOCK_SIGNAL" "$_LOCK_SHELL"
}

# A signal never cuts an acquire or a release short: they look for it themselves.
_lock_on_signal() { _LOCK_SIGNAL=$1 && [[ $_LOCK_BUSY ]] || lock_release || :; }
_lock_on_exit() { _lock_give_back || :; return "$1"; }

lock_acquire() {
  local code=0 number
  [[ -z $_LOCK_TOKEN ]] || { _lock_say "lock_acquire: this shell already holds $_LOCK_PATH" && return 1; }
  _lock_configure sourced || return 96
  _LOCK_BUSY=1 _LOCK_CALLER_SETTINGS=("${AGENT_LOCK_HELD-}" "${AGENT_LOCK_PATH-}" "${AGENT_LOCK_LOG-}")
  # shellcheck disable=SC2016 # The caller's own EXIT trap runs last, and sees the shell's exit code in $?.
  _lock_swap_trap 0 '*' '_lock_on_exit "$?" && :; eval "${_LOCK_CALLER_TRAPS[0]#-}"'
  _LOCK_CALLER_TRAPS=("$_LOCK_TRAP")
  for number in 1 2 15; do # A signal that the caller ignores stays ignored.
    _lock_swap_trap "$number" '?*' "_lock_on_signal $number" && _LOCK_CALLER_TRAPS[number]=$_LOCK_TRAP
  done
  _lock_take || { code=$? && _lock_disarm; return "$code"; }
  _lock_export
  _LOCK_BUSY=''
  [[ -z $_LOCK_SIGNAL ]] || lock_release || :
  [[ $_LOCK_TOKEN ]] || return "$((128 + _LOCK_SIGNAL))"
}

lock_release() {
  local code=0
  [[ $_LOCK_TOKEN ]] || return 0
  _LOCK_BUSY=1
  _lock_give_back || code=$?
  if [[ ${_LOCK_CALLER_SETTINGS[0]} ]]; then AGENT_LOCK_HELD=${_LOCK_CALLER_SETTINGS[0]}; else unset AGENT_LOCK_HELD; fi
  [[ ${AGENT_LOCK_PATH-} != "$_LOCK_PATH" ]] || AGENT_LOCK_PATH=${_LOCK_CALLER_SETTINGS[1]}
  [[ ${AGENT_LOCK_LOG-} != "$_LOCK_LOG" ]] || AGENT_LOCK_LOG=${_LOCK_CALLER_SETTINGS[2]}
  _lock_disarm
  return "$code"
}

# The command runs in the foreground of this shell, so bash puts our traps off until it has ended.
lock_run() {
  local _lock_code=0 _lock_released=0
  [[ ${1-} != -- ]] || shift
  (($#)) || { _lock_say "lock_run: no command" && return 96; }
  lock_acquire || return "$?"
  "$@" || _lock_code=$?
  lock_release || _lock_released=$?
  _lock_verdict "$_lock_code" "$_lock_released"
}

# --- The command line ---

# A background job ignores INT and QUIT, and an old bash cannot undo that without help.
_lock_exec_by_perl() { PERL_BADLANG=0 PERL_SKIP_LOCALE_INIT=1 exec perl -e 'delete @ENV{qw(PERL_BADLANG PERL_SKIP_LOCALE_INIT)};
  $SIG{INT} = $SIG{QUIT} = "DEFAULT"; exec { $ARGV[0] } @ARGV; warn "$ARGV[0]: $!\n"; exit 126' -- "$@"; }

# Starts a command in our process group and on our stdin, but in the background: only then do traps run at once.
_lock_spawn() {
  local -a _lock_via=(exec --)
  ((_LOCK_BASH >= 404)) || ! type -P perl >/dev/null || _lock_via=(_lock_exec_by_perl)
  if declare -F -- "$1" >/dev/null || ! type -P -- "$1" >/dev/null; then _lock_via=(); fi
  { trap - INT QUIT && "${_lock_via[@]}" "$@"; } <&0 &
}

# Sets _LOCK_FAMILY to those of its processes that live, their descendants, and the hold's orphans: processes in our
# group with our token in their environment. A daemon has left the group. A guest's token is not its alone.
_lock_find_family() {
  local mark="AGENT_LOCK_HELD=[^=]*$_LOCK_TOKEN${_LOCK_GUEST:+-never}"
  _LOCK_FAMILY=$(
    trap '' HUP INT TERM
    if [[ -r /proc/$$/stat ]]; then
      cat /proc/[0-9]*/stat | sed 's/ (.*) / /' && grep -l "$mark" /proc/[0-9]*/environ
    else
      ps axeww -o pid= -o stat= -o ppid= -o pgid= -o command=
    fi 2>/dev/null | awk -v self=$$ -v known=" $_LOCK_FAMILY " -v mark="$mark" '
      /^\/proc/ { split($0, path, "/"); marked[path[3]] = 1; next }
      $2 !~ /^Z/ { parent[$1] = $3; group[$1] = $4; if ($0 ~ mark) marked[$1] = 1 }
      END {
        for (pid in parent) for (p = pid; (p in parent) && p + 0 > 1; p = parent[p])
          if (index(known, " " p " ") || (marked[p] && group[p] == group[self])) { printf "%s ", pid; break }
      }'
  )
}

# Ctrl-C reaches the command by itself, and a second INT could cut its clean-up short. So on a terminal we keep
# a witness: an idle process in our group, which dies only of a signal that the command got too.
_lock_start_witness() { { true </dev/tty && _lock_spawn sleep 3600 </dev/null; } >/dev/null 2>&1 && _LOCK_WITNESS=$!; }
_lock_end_witness() { [[ $_LOCK_WITNESS ]] && { kill -KILL "$_LOCK_WITNESS"; wait "$_LOCK_WITNESS"; } 2>/dev/null; }

_lock_forward() {
  _LOCK_SIGNAL=$1 _LOCK_WOKEN=1
  [[ $_LOCK_CHILD ]] || return 0
  _lock_end_witness; local witnessed=$?
  _lock_start_witness
  _lock_find_family
  # shellcheck disable=SC2086 # A list of pids.
  ((witnessed == 128 + $1)) || kill "-$1" ${_LOCK_FAMILY:-$_LOCK_CHILD} 2>/dev/null
}

# Waits for the command and, after a signal, for all that it started. Sets _LOCK_CODE.
_lock_await() {
  _LOCK_WOKEN=1
  while [[ $_LOCK_WOKEN ]]; do _LOCK_WOKEN='' && wait "$_LOCK_CHILD" 2>/dev/null; _LOCK_CODE=$?; done
  # When the signal and the command's death come together, bash can lose the command's code.
  ((_LOCK_SIGNAL && (_LOCK_CODE < 0 || _LOCK_CODE == 127 || _LOCK_CODE == 255))) && _LOCK_CODE=$((128 + _LOCK_SIGNAL))
  while [[ $_LOCK_SIGNAL ]] && _lock_find_family && [[ $_LOCK_FAMILY ]]; do sleep 0.05; done
  _LOCK_CHILD=''
  _lock_end_witness
}

_lock_run_command() {
  _LOCK_TOKEN='' _LOCK_CHILD='' _LOCK_WITNESS=''
  _lock_configure run || return 96
  trap '_lock_forward 1' HUP
  trap '_lock_forward 2' INT
  trap '_lock_forward 15' TERM USR1 USR2 ALRM
  trap : PIPE # A closed stderr must not cost the release.
  _lock_take
  _LOCK_CODE=$((_LOCK_SIGNAL ? 128 + _LOCK_SIGNAL : $?))
  if ((_LOCK_CODE == 0)); then
    _lock_start_witness
    _lock_export
    _lock_spawn "$@"
    export -n AGENT_LOCK_HELD # Or our own helpers would pass for the command's orphans.
    _LOCK_FAMILY=$! _LOCK_CHILD=$!
    [[ -z $_LOCK_SIGNAL ]] || _lock_forward "$_LOCK_SIGNAL"
    _lock_await
  fi
  _lock_give_back
  _lock_verdict "$_LOCK_CODE" $?
  _LOCK_CODE=$?
  trap - HUP INT TERM
  # A command may take INT as a key press and go on, but after HUP or TERM no caller should see success.
  ((_LOCK_SIGNAL && _LOCK_SIGNAL != 2 && _LOCK_CODE == 0)) && _LOCK_CODE=$((128 + _LOCK_SIGNAL))
  # A calling shell stops its loop or script only if we die of the signal.
  ((_LOCK_SIGNAL && _LOCK_CODE == 128 + _LOCK_SIGNAL)) && kill "-$_LOCK_SIGNAL" $$
  return "$_LOCK_CODE"
}

_lock_main() {
  [[ ${FUNCNAME[1]-} != source ]] || return 0
  set +efmu # An exported SHELLOPTS brings the caller's options along.
  case ${1-} in
    --help | -h) echo "$_LOCK_USAGE" && return 0 ;;
    capabilities) echo re-entry && return 0 ;;
    run)
      if [[ ${2-} == -- ]]; then shift 2; else shift; fi
      (($# == 0)) || { _lock_run_command "$@"; return $?; } ;;
  esac
  echo "$_LOCK_USAGE" >&2; return 96
}

_lock_main "$@"
