#!/usr/bin/env bash
# The commit lock for bash 3.2 and later: the core protocol and re-entry.
# Run it with --help, or source it for lock_acquire, lock_release and lock_run.
# Ids such as ACQ-1 name requirements in gcl's spec/commit-lock.md.
#
# A fork costs more than all the rest, so functions answer in _LOCK_* variables rather than on stdout.
# SPDX-License-Identifier: MIT

# Sourcing the file again must not forget a hold.
: "${_LOCK_TOKEN=}" "${_LOCK_LEAKED=}" "${_LOCK_ATTEMPTS=0}" "${_LOCK_SIGNAL=}" "${_LOCK_BUSY=}"

_lock_usage() {
  printf '%s\n' 'usage: git-commit-lock.sh run [--] COMMAND [ARGUMENT...]
       git-commit-lock.sh capabilities | --help
       source git-commit-lock.sh    (lock_acquire, lock_release, lock_run COMMAND...)

Runs COMMAND under the commit lock of this checkout and exits with its code, or with
  96  misuse, or the lock cannot be created; COMMAND was not run
  97  timed out; COMMAND was not run
  98  the lock was lost while COMMAND ran; check git log

Settings, with their defaults:
  AGENT_LOCK_PATH        <git dir>/commit.lock   AGENT_LOCK_LOG  <git dir>/git-commit-lock.log
  AGENT_LOCK_STALE_SECS  300                     AGENT_LOCK_CLAIM_STALE_SECS  60
  AGENT_LOCK_MAX_WAIT    420                     AGENT_LOCK_POLL_SECS         2'
}

# --- Messages ---

# _lock_clock FORMAT: sets _LOCK_NOW to the local time.
_lock_clock() {
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 402)); then
    printf -v _LOCK_NOW "%($1)T" -1
  else
    _LOCK_NOW=$(exec date "+$1")
  fi
}

_lock_say() { printf 'git-commit-lock: %s\n' "${1//[[:cntrl:]]/?}" >&2 || :; }

_lock_warn() {
  _lock_say "WARNING: $1"
  _lock_log "WARNING: $1"
}

# _lock_first_time KEY: true once for each key and acquire.
_lock_first_time() {
  [[ $_LOCK_SEEN != *" $1 "* ]] && _LOCK_SEEN+=" $1 "
}

_lock_log() {
  local LC_ALL=C start='' size shape='^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8} \[pid='
  if [[ -f $_LOCK_LOG && ! -L $_LOCK_LOG ]]; then
    if [[ -s $_LOCK_LOG ]]; then
      { IFS= read -r -d '' -n 25 start <"$_LOCK_LOG"; } 2>/dev/null
      [[ $start =~ $shape ]] || [[ ! -s $_LOCK_LOG ]] || start=foreign
    fi
  elif [[ -e $_LOCK_LOG || -L $_LOCK_LOG ]]; then
    start=foreign
  fi
  if [[ $start == foreign ]]; then
    _lock_first_time log && _lock_say "$_LOCK_LOG is not a lock log, so nothing is logged"
    return 0
  fi
  {
    [[ $start ]] && size=$(exec wc -c <"$_LOCK_LOG") && ((size > 1048576)) && true >|"$_LOCK_LOG"
    [[ -d ${_LOCK_LOG%/*}/ ]] || mkdir -p "${_LOCK_LOG%/*}"
    _lock_clock '%Y-%m-%d %H:%M:%S'
    printf '%s [pid=%s] %s\n' "$_LOCK_NOW" "$_LOCK_PID" "${1//[[:cntrl:]]/?}" >>"$_LOCK_LOG"
  } 2>/dev/null || :
}

# --- Settings ---

# _lock_setting NAME DEFAULT FORM: sets _LOCK_MS to the setting in milliseconds, rounded up.
_lock_setting() {
  local LC_ALL=C value=${!1:-$2} whole fraction=000
  if ! [[ $value =~ $3 && $value == *[1-9]* ]]; then
    _lock_say "ignoring invalid $1=$value; using the default, $2"
    value=$2
  fi
  whole=${value%.*}
  whole=${whole#"${whole%%[1-9]*}"}
  ((${#whole} <= 12)) || whole=999999999999
  [[ $value != *.* ]] || fraction=${value#*.}000
  _LOCK_MS=$((${whole:-0} * 1000 + 10#${fraction:0:3}))
  [[ ${fraction:3} != *[1-9]* ]] || _LOCK_MS=$((_LOCK_MS + 1))
}

# _lock_resolve VARIABLE PATH: sets VARIABLE to the absolute form of PATH.
_lock_resolve() {
  case $OSTYPE:$2 in
    "$OSTYPE":/*) printf -v "$1" %s "$2" ;;
    msys:[A-Za-z]:* | cygwin:[A-Za-z]:* | msys:\\* | cygwin:\\*) printf -v "$1" %s "${2//\\//}" ;;
    *) printf -v "$1" %s "$PWD/$2" ;;
  esac
}

# _lock_configure run|sourced
_lock_configure() {
  local integer='^[0-9]+$' dir=.
  _lock_setting AGENT_LOCK_STALE_SECS 300 "$integer" && _LOCK_STALE=$((_LOCK_MS / 1000))
  _lock_setting AGENT_LOCK_CLAIM_STALE_SECS 60 "$integer" && _LOCK_CLAIM_STALE=$((_LOCK_MS / 1000))
  _lock_setting AGENT_LOCK_MAX_WAIT 420 "$integer" && _LOCK_MAX_WAIT=$((_LOCK_MS / 1000))
  _lock_setting AGENT_LOCK_POLL_SECS 2 '^[0-9]*\.?[0-9]*$' && _LOCK_POLL_MS=$_LOCK_MS
  if [[ -z ${AGENT_LOCK_MAX_WAIT-} ]] && ((_LOCK_MAX_WAIT <= _LOCK_STALE + _LOCK_CLAIM_STALE)); then
    _lock_say "warning: waiters may give up before a crash is recovered; raise AGENT_LOCK_MAX_WAIT above $((_LOCK_STALE + _LOCK_CLAIM_STALE))"
  fi

  if [[ -z ${AGENT_LOCK_PATH-} || -z ${AGENT_LOCK_LOG-} ]]; then
    dir=$(exec git rev-parse --absolute-git-dir 2>/dev/null) || dir=.
  fi
  if [[ $dir == . && -z ${AGENT_LOCK_PATH-} ]]; then
    _lock_say "not inside a git repository that git accepts, and AGENT_LOCK_PATH is not set"
    [[ $1 == sourced ]] || return 96
    _lock_say "WARNING: using $PWD/commit.lock"
  fi
  _lock_resolve _LOCK_PATH "${AGENT_LOCK_PATH:-$dir/commit.lock}"
  _lock_resolve _LOCK_LOG "${AGENT_LOCK_LOG:-$dir/git-commit-lock.log}"
  _LOCK_CLAIM=$_LOCK_PATH.next _LOCK_SEEN='' _LOCK_SIGHTINGS=()

  # $$ names the parent in a subshell, and bash 3.2 has no BASHPID.
  _LOCK_PID=${BASHPID:-$$}
  [[ ${BASHPID-} || $BASH_SUBSHELL == 0 ]] || _LOCK_PID=$(exec sh -c 'echo $PPID')
  _LOCK_OWNER="pid=$_LOCK_PID host=${HOSTNAME:-unknown}"
}

# --- Records ---

# _lock_read PATH: sets _LOCK_CLASS and, for a record, _LOCK_LINE1 and _LOCK_LINE2.
_lock_read() {
  local LC_ALL=C text='' opened=''
  _LOCK_CLASS=absent _LOCK_LINE1='' _LOCK_LINE2=''
  if [[ -L $1 || -d $1 || -p $1 || -S $1 || -b $1 || -c $1 ]]; then
    _LOCK_CLASS=foreign
  elif [[ -s $1 ]]; then
    # Stopping at a NUL, which bash would drop, keeps UTF-16 from passing for a record.
    { { opened=1 && IFS= read -r -d '' -n 4096 text; } <"$1"; } 2>/dev/null
    if [[ -z $opened ]]; then
      [[ ! -e $1 ]] || _LOCK_CLASS=unreadable
    elif [ "${text:0:4}" = tok. ]; then # Unlike [[, [ is deaf to the caller's nocasematch.
      text+=$'\n\n'
      _LOCK_CLASS=record _LOCK_LINE1=${text%%$'\n'*} text=${text#*$'\n'}
      _LOCK_LINE1=${_LOCK_LINE1%"${_LOCK_LINE1##*[!$' \t\r']}"}
      _LOCK_LINE2=${text%%[$'\r\n']*}
    elif [[ -z $text ]] && ! { IFS= read -r -d '' -n 1 text <"$1" && [[ -z $text ]]; } 2>/dev/null; then
      _LOCK_CLASS=empty # No leading NUL, so we opened a successor that is not yet written.
    else
      _LOCK_CLASS=foreign
    fi
  elif [[ -e $1 ]]; then
    _LOCK_CLASS=empty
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

# _lock_listed LIST: true if the token last read is in LIST.
_lock_listed() { [[ $_LOCK_CLASS == record && " $1 " == *" $_LOCK_LINE1 "* ]]; }

# _lock_age PATH: sets _LOCK_MTIME and _LOCK_AGE. Fails if the mtime cannot be trusted (STALE-3).
_lock_age() {
  _LOCK_MTIME=$(exec stat -c %Y "$1" 2>/dev/null) || _LOCK_MTIME=$(exec stat -f %m "$1" 2>/dev/null) || return
  _lock_clock %s
  _LOCK_AGE=$((_LOCK_NOW - _LOCK_MTIME))
  ((_LOCK_MTIME > 946684800))
}

# _lock_is_stale PATH LIMIT: reads PATH, and warns of what will never go stale by itself.
_lock_is_stale() {
  local slot=0
  [[ $1 == "$_LOCK_PATH" ]] || slot=2
  _lock_read "$1"
  if [[ $_LOCK_CLASS == foreign ]] && _lock_first_time "foreign$slot"; then
    _lock_warn "$1 is not a lock file and will never be removed; move it away, or check AGENT_LOCK_PATH"
  fi
  [[ $_LOCK_CLASS == record || $_LOCK_CLASS == empty ]] && _lock_age "$1" || return
  if ((_LOCK_AGE < -1)) && [[ ${_LOCK_SIGHTINGS[slot]-} != "$_LOCK_MTIME $_LOCK_LINE1" ]]; then
    _LOCK_SIGHTINGS[slot]="$_LOCK_MTIME $_LOCK_LINE1" _LOCK_SIGHTINGS[slot + 1]=$((_LOCK_NOW + 1))
    _lock_first_time "future$slot" && _lock_say "the mtime of $1 is in the future; counting its age from now"
  fi
  if [[ ${_LOCK_SIGHTINGS[slot]-} == "$_LOCK_MTIME $_LOCK_LINE1" ]]; then
    _LOCK_AGE=$((_LOCK_NOW - _LOCK_SIGHTINGS[slot + 1]))
  fi
  ((_LOCK_AGE >= $2))
}

# _lock_write_new PATH: creates PATH exclusively, with the token _LOCK_ATTEMPT.
_lock_write_new() {
  local options=$- opened='' written=''
  set -C
  { opened=1 && printf '%s\n%s\n' "$_LOCK_ATTEMPT" "$_LOCK_OWNER" && written=1; } >"$1"
  [[ $options == *C* ]] || set +C
  # On a full disk the create succeeds, and its empty file would block everyone.
  [[ -z $opened || $written || -s $1 ]] || rm -f "$1"
  [[ $written ]]
}

# _lock_create PATH: returns 0, 1 if PATH is taken, or 96.
_lock_create() {
  local try error
  for try in 1 2 3 4 5 6; do
    [[ ! -e $1 && ! -L $1 ]] || return 1
    _lock_clock %s
    _LOCK_ATTEMPT=tok.$_LOCK_PID.$RANDOM$RANDOM.$_LOCK_NOW.$((++_LOCK_ATTEMPTS))
    if ((try == 1)); then
      _lock_write_new "$1" 2>/dev/null && return 0
    else
      # Only the message tells a rival that came and went from a lasting error, and reading it takes a fork.
      error=$(export LC_ALL=C && { mkdir -p "${1%/*}/" && _lock_write_new "$1"; } 2>&1) && return 0
      [[ $error != *': cannot overwrite existing file' && $error != *"$1: File exists" ]] || return 1
      sleep 0.02 # Windows denies access to a name while its deletion is pending.
    fi
  done
  _lock_say "cannot create $1: ${error##*: }"
  return 96
}

# _lock_delete PATH TOKEN: deletes PATH while it holds TOKEN. Fails if it still does after five tries.
_lock_delete() {
  local try
  for try in 1 2 3 4 5; do
    _lock_read_patiently "$1"
    _lock_listed "$2" || return 0
    rm -f "$1" 2>/dev/null && return 0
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

# Holds the lock if a rival's late rename has installed a claim of ours.
_lock_discover() {
  _lock_read "$_LOCK_PATH"
  _lock_listed "$1" || return
  _LOCK_TOKEN=$_LOCK_LINE1
  _lock_log "DISCOVERY-HOLD: our claim became the lock tok=$_LOCK_TOKEN"
}

# Steps 2 and 5 of a steal. Sets the caller's `why` on failure.
_lock_still_stale() {
  _lock_is_stale "$_LOCK_PATH" "$_LOCK_STALE" && return 0
  case $_LOCK_CLASS in
    absent) why=gone ;;
    foreign) why=wrong-type ;;
    *) why=fresh ;;
  esac
  return 1
}

# Steps 2 to 6 of a steal. Sets the caller's `why` on failure.
_lock_install_claim() {
  local flags=-f
  ! mv --version >/dev/null 2>&1 || flags=-fT # Only GNU mv can refuse to move into a directory.
  why=contested
  _lock_still_stale || return
  _lock_read_patiently "$_LOCK_CLAIM"
  _lock_listed "$_LOCK_ATTEMPT" && _lock_age "$_LOCK_CLAIM" && ((_LOCK_AGE < _LOCK_CLAIM_STALE)) || return
  touch -c "$_LOCK_CLAIM" 2>/dev/null && _lock_still_stale && [[ -z $_LOCK_SIGNAL && -e $_LOCK_CLAIM ]] || return
  why=rename-refused
  [[ ! -d $_LOCK_PATH ]] && mv "$flags" "$_LOCK_CLAIM" "$_LOCK_PATH" 2>/dev/null
}

# Returns 0 holding the lock, 1 or 96.
_lock_steal() {
  local why age=$_LOCK_AGE ghost=${_LOCK_LINE2:-?}
  _lock_create "$_LOCK_CLAIM" || {
    (($? == 1)) || return 96
    if _lock_is_stale "$_LOCK_CLAIM" "$_LOCK_CLAIM_STALE" && rm "$_LOCK_CLAIM" </dev/null 2>/dev/null; then
      _lock_log "CLAIM-STALE-CLEARED $_LOCK_CLAIM age=${_LOCK_AGE}s tok=${_LOCK_LINE1:-<empty>}"
    fi
    return 1
  }
  _lock_log "STALE (age=${age}s holder=$ghost)"
  _lock_log "CLAIM $_LOCK_CLAIM tok=$_LOCK_ATTEMPT by $_LOCK_OWNER"
  if _lock_install_claim; then
    _lock_log "STOLE-BY-CLAIM $_LOCK_PATH ghost=${_LOCK_LINE2:-?} by $_LOCK_OWNER tok=$_LOCK_ATTEMPT"
    _lock_read_back
    return
  fi
  if ! _lock_delete "$_LOCK_CLAIM" "$_LOCK_ATTEMPT" || [[ $_LOCK_CLASS == unreadable ]]; then
    _LOCK_LEAKED+=" $_LOCK_ATTEMPT"
    _lock_log "LEAKED-CLAIM $_LOCK_CLAIM tok=$_LOCK_ATTEMPT"
  fi
  _lock_log "CLAIM-ABORT ($why) tok=$_LOCK_ATTEMPT"
  _lock_discover "$_LOCK_ATTEMPT"
}

# _lock_pause MS: sleeps in slices, so that a signal or a release is noticed soon.
_lock_pause() {
  local left=$1 slice=20 seconds
  while ((left > 0)) && [[ -z $_LOCK_SIGNAL ]]; do
    ((slice <= left)) || slice=$left
    printf -v seconds 0.%03d "$slice"
    sleep "$seconds"
    [[ -e $_LOCK_PATH || -L $_LOCK_PATH ]] || break
    left=$((left - slice)) slice=$((slice < 125 ? slice * 2 : 250))
  done
}

# Returns 0 holding the lock, 96, 97, or 1 after a signal. Sets _LOCK_GUEST on re-entry.
_lock_take() {
  local deadline left
  _LOCK_GUEST=''
  _lock_read "$_LOCK_PATH"
  _lock_listed "${AGENT_LOCK_HELD-}" && _LOCK_GUEST=1 _LOCK_TOKEN=$_LOCK_LINE1 && return 0
  _lock_clock %s
  deadline=$((_LOCK_NOW + _LOCK_MAX_WAIT))
  while :; do
    [[ -z $_LOCK_SIGNAL ]] || return 1
    _lock_create "$_LOCK_PATH" && _lock_read_back && break
    (($? == 1)) || return 96
    _lock_first_time waiting && _lock_log "WAITING for lock ($_LOCK_OWNER)"
    [[ $_LOCK_LEAKED ]] && _lock_discover "$_LOCK_LEAKED" && break
    if _lock_is_stale "$_LOCK_PATH" "$_LOCK_STALE"; then
      _lock_steal && break
      (($? == 1)) || return 96
    fi
    _lock_clock %s
    left=$(((deadline - _LOCK_NOW) * 1000))
    if ((left <= 0)); then
      _lock_log "TIMEOUT after ${_LOCK_MAX_WAIT}s waiting for lock"
      _lock_read "$_LOCK_PATH"
      _lock_say "timed out after ${_LOCK_MAX_WAIT}s waiting for $_LOCK_PATH (${_LOCK_LINE2:-$_LOCK_CLASS})"
      return 97
    fi
    _lock_pause $((left < _LOCK_POLL_MS ? left : _LOCK_POLL_MS))
  done
  _lock_log "ACQUIRED ($_LOCK_OWNER tok=$_LOCK_TOKEN)"
}

# Ends the hold, if any. Returns 0, 1 (leftover), 2 (unverifiable) or 98 (lost).
_lock_give_back() {
  local token=$_LOCK_TOKEN
  [[ $token ]] || return 0
  _LOCK_TOKEN=''
  _lock_read_patiently "$_LOCK_PATH"
  if _lock_listed "$token"; then
    [[ -z $_LOCK_GUEST ]] || return 0
    if ! _lock_delete "$_LOCK_PATH" "$token"; then
      _lock_warn "cannot delete $_LOCK_PATH; this LEFTOVER blocks others until it is stale"
      return 1
    fi
    _lock_listed "$token" && _lock_log "RELEASED ($_LOCK_OWNER tok=$token)" && return 0
  fi
  if [[ -z $_LOCK_GUEST && ($_LOCK_CLASS == empty || $_LOCK_CLASS == unreadable) ]]; then
    _lock_warn "$_LOCK_PATH is $_LOCK_CLASS at release, so the hold is unverifiable; check git log"
    return 2
  fi
  _lock_listed "$_LOCK_LEAKED" && _lock_delete "$_LOCK_PATH" "$_LOCK_LINE1"
  _lock_warn "lock LOST: $_LOCK_PATH was stolen or removed, so the work was not serialised; check git log"
  return 98
}

# _lock_verdict COMMAND_CODE RELEASE_CODE: returns what run exits with.
_lock_verdict() { return $(($2 == 98 ? 98 : $2 == 2 && $1 == 0 ? 1 : $1)); }

# Tells child processes of the hold (REENTRY-1).
_lock_export() {
  [[ $_LOCK_GUEST ]] || export AGENT_LOCK_HELD=${AGENT_LOCK_HELD:+$AGENT_LOCK_HELD }$_LOCK_TOKEN
  [[ -z ${AGENT_LOCK_PATH-} ]] || export AGENT_LOCK_PATH=$_LOCK_PATH
  [[ -z ${AGENT_LOCK_LOG-} ]] || export AGENT_LOCK_LOG=$_LOCK_LOG
}

# --- Sourced ---

# Sets _LOCK_TRAPS, indexed by signal number, to the shell's traps.
_lock_list_traps() {
  trap - KILL # Until a subshell changes a trap, it lists its parent's as if they were its own.
  eval "set -- $(trap -p 0 1 2 15)"
  _LOCK_TRAPS=(- - - [15]=-)
  while (($# >= 4)); do
    case $4 in EXIT) _LOCK_TRAPS[0]=$3 ;; *HUP) _LOCK_TRAPS[1]=$3 ;; *INT) _LOCK_TRAPS[2]=$3 ;; *) _LOCK_TRAPS[15]=$3 ;; esac
    shift 4
  done
}

# shellcheck disable=SC2064 # The signal's number is meant to expand now.
_lock_arm() {
  local number
  _lock_list_traps
  for number in 0 1 2 15; do _LOCK_CALLER_TRAPS[number]=${_LOCK_TRAPS[number]}; done
  for number in 1 2 15; do [[ -z ${_LOCK_TRAPS[number]} ]] || trap "_lock_on_signal $number" "$number"; done
  trap '_lock_on_exit && :; eval "$_LOCK_EXIT_TRAP"' EXIT
  _LOCK_EXIT_TRAP=${_LOCK_TRAPS[0]#-} _LOCK_SIGNAL=''
}

# Restores the caller's traps, except those it has replaced since, and raises a signal that was put off.
_lock_disarm() {
  local number
  _lock_list_traps
  for number in 0 1 2 15; do
    # shellcheck disable=SC2064 # The saved text is the trap.
    [[ ${_LOCK_TRAPS[number]} != _lock_on_* ]] || trap -- "${_LOCK_CALLER_TRAPS[number]}" "$number"
  done
  number=$_LOCK_SIGNAL _LOCK_SIGNAL='' _LOCK_BUSY=''
  [[ -z $number ]] || kill "-$number" "$_LOCK_PID"
}

# A signal never cuts a step of the protocol short: the step ends, and then the signal is acted on.
_lock_on_signal() {
  _LOCK_SIGNAL=$1
  [[ $_LOCK_BUSY ]] || lock_release || :
}

_lock_on_exit() {
  local code=$?
  _lock_give_back || :
  return "$code"
}

lock_acquire() {
  local code=0
  if [[ $_LOCK_TOKEN ]]; then
    _lock_say "lock_acquire: this shell already holds $_LOCK_PATH"
    return 1
  fi
  _lock_configure sourced || return
  _LOCK_BUSY=1
  _lock_arm
  _lock_take || code=$?
  if ((code != 0)); then
    _lock_disarm
    return "$code"
  fi
  _LOCK_CALLER_SETTINGS=("${AGENT_LOCK_HELD-}" "${AGENT_LOCK_PATH-}" "${AGENT_LOCK_LOG-}")
  _lock_export
  _LOCK_BUSY=''
  [[ -z $_LOCK_SIGNAL ]] || lock_release || :
  [[ $_LOCK_TOKEN ]]
}

lock_release() {
  local code=0
  [[ $_LOCK_TOKEN ]] || return 0
  _LOCK_BUSY=1
  _lock_give_back || code=$?
  AGENT_LOCK_HELD=${_LOCK_CALLER_SETTINGS[0]}
  [[ $AGENT_LOCK_HELD ]] || unset AGENT_LOCK_HELD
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
  lock_acquire || return
  "$@" || _lock_code=$?
  lock_release || _lock_released=$?
  _lock_verdict "$_lock_code" "$_lock_released"
}

# --- The command line ---

# Starts a command in our process group and on our stdin, but in the background: only then do traps run at once.
_lock_spawn() {
  if declare -F -- "$1" >/dev/null || ! type -P -- "$1" >/dev/null; then
    { trap - INT QUIT && "$@"; } <&0 &
  else
    { trap - INT QUIT && exec -- "$@"; } <&0 &
  fi
}

# Sets _LOCK_FAMILY to the live ones among its processes, their descendants, and the orphans of the hold:
# processes in our group with our token in their environment. A daemon has left the group, and so is spared.
_lock_find_family() {
  local mark=$_LOCK_TOKEN
  [[ -z $_LOCK_GUEST ]] || mark=no.$RANDOM.mark # The holder's token is not ours alone.
  _LOCK_FAMILY=$(
    trap '' HUP INT TERM
    if [[ -r /proc/$$/stat ]]; then
      cat /proc/[0-9]*/stat | sed 's/ (.*) / /' && grep -lF "$mark" /proc/[0-9]*/environ
    else
      ps axeww -o pid= -o stat= -o ppid= -o pgid= -o command=
    fi 2>/dev/null | awk -v self=$$ -v known=" $_LOCK_FAMILY " -v mark="$mark" '
      /^\/proc/ { split($0, path, "/"); marked[path[3]] = 1; next }
      $2 !~ /^Z/ { parent[$1] = $3; group[$1] = $4; if ($0 ~ "AGENT_LOCK_HELD=[^=]*" mark) marked[$1] = 1 }
      END {
        for (pid in parent) for (p = pid; p in parent && p != self && p > 1; p = parent[p])
          if (index(known, " " p " ") || (marked[p] && group[p] == group[self])) { printf "%s ", pid; break }
      }'
  )
}

# Ctrl-C has reached the command already, and a second INT could cut its clean-up short. The witness tells
# the two apart: it is an idle process in our group, which only a signal to the whole group ends.
_lock_start_witness() {
  _LOCK_WITNESS=''
  { true </dev/tty; } 2>/dev/null || return 0
  _lock_spawn sleep 3600 </dev/null >/dev/null 2>&1
  _LOCK_WITNESS=$!
}

_lock_end_witness() { [[ $_LOCK_WITNESS ]] && { kill -KILL "$_LOCK_WITNESS"; wait "$_LOCK_WITNESS"; } 2>/dev/null; }

_lock_forward() {
  local witnessed=0
  _LOCK_SIGNAL=$1 _LOCK_WOKEN=1
  [[ $_LOCK_CHILD ]] || return 0
  _lock_end_witness || witnessed=$?
  _lock_start_witness
  _lock_find_family
  # shellcheck disable=SC2086 # A list of pids.
  ((witnessed == 128 + $1)) || kill "-$1" ${_LOCK_FAMILY:-$_LOCK_CHILD} 2>/dev/null
}

# Waits for the command and, after a signal, for all it started. Sets _LOCK_CODE.
_lock_await() {
  _LOCK_WOKEN=1
  while [[ $_LOCK_WOKEN ]]; do
    _LOCK_WOKEN=''
    wait "$_LOCK_CHILD" 2>/dev/null
    _LOCK_CODE=$?
  done
  while [[ $_LOCK_SIGNAL ]] && _lock_find_family && [[ $_LOCK_FAMILY ]]; do sleep 0.05; done
  _LOCK_CHILD=''
  _lock_end_witness
}

_lock_run_command() {
  _LOCK_TOKEN='' _LOCK_SIGNAL='' _LOCK_CHILD='' _LOCK_FAMILY='' _LOCK_CODE=1
  _lock_configure run || return
  trap '_lock_forward 1' HUP
  trap '_lock_forward 2' INT
  trap '_lock_forward 15' TERM
  # Any other signal that ends bash comes through here.
  trap '[[ -z $_LOCK_CHILD ]] || { _lock_forward 15; _lock_await; }; _lock_give_back' EXIT
  _lock_take || _LOCK_CODE=$?
  if [[ $_LOCK_TOKEN && -z $_LOCK_SIGNAL ]]; then
    _lock_start_witness
    _lock_export
    _lock_spawn "$@"
    export -n AGENT_LOCK_HELD
    _LOCK_FAMILY=$! _LOCK_CHILD=$!
    [[ -z $_LOCK_SIGNAL ]] || _lock_forward "$_LOCK_SIGNAL"
    _lock_await
  elif [[ $_LOCK_SIGNAL ]]; then
    _LOCK_CODE=$((128 + _LOCK_SIGNAL))
  fi
  _lock_give_back
  _lock_verdict "$_LOCK_CODE" $?
  _LOCK_CODE=$?
  trap - EXIT HUP INT TERM
  # A calling shell stops its loop or script only if we die of the signal.
  [[ $_LOCK_SIGNAL ]] && ((_LOCK_CODE == 128 + _LOCK_SIGNAL)) && kill "-$_LOCK_SIGNAL" $$
  return "$_LOCK_CODE"
}

_lock_main() {
  [[ ${FUNCNAME[1]-} != source ]] || return 0
  set +eu # An exported SHELLOPTS brings the caller's options along.
  case ${1-} in
    --help | -h) _lock_usage && return ;;
    capabilities) echo re-entry && return ;;
    run)
      shift
      [[ ${1-} != -- ]] || shift
      (($# == 0)) || { _lock_run_command "$@"; return; }
      ;;
  esac
  _lock_usage >&2
  return 96
}

_lock_main "$@"
