#!/bin/sh
# The core of the commit lock (spec/commit-lock.md) in POSIX sh: the worked example of docs/porting.md.
#
# Every variable starts with an underscore. Assigning to a name that the caller has exported would change the command's
# environment, and sh has no local variables.

_LF='
'
_token='' _attempts=0 _leaked='' _warned='' _future='' _future_since=0 _line='' _signal='' _child=''

say() { printf 'git-commit-lock: %s\n' "$1" >&2; }
fail() { say "$2"; exit "$1"; }
usage() { echo "usage: git-commit-lock.sh run [--] COMMAND [ARGUMENT...]"; }

# Succeeds the first time that it is called with a topic.
once() {
  case $_warned in *"<$1>"*) return 1 ;; esac
  _warned="$_warned<$1>"
}

# Asks for each type in turn: "exists and is not regular" is also true of a lock released between the two tests.
is_special() { [ -L "$1" ] || [ -d "$1" ] || [ -p "$1" ] || [ -S "$1" ] || [ -c "$1" ] || [ -b "$1" ]; }

# --- Settings (section 4)

# setting NAME VALUE DEFAULT [.] sets _value. The dot allows a decimal.
setting() {
  _value=$3
  case $2 in
    '') return ;;
    *[!0123456789${4-}]* | *.*.*) ;;
    *[1-9]*)
      _value=${2#"${2%%[!0]*}"} # Arithmetic would read 010 as octal.
      case ${_value%.*} in ??????????*) _value=999999999 ;; esac
      return
      ;;
  esac
  say "$1 is not a valid number of seconds; using $3"
}

configure() {
  setting AGENT_LOCK_STALE_SECS "${AGENT_LOCK_STALE_SECS-}" 300; _stale=$_value
  setting AGENT_LOCK_CLAIM_STALE_SECS "${AGENT_LOCK_CLAIM_STALE_SECS-}" 60; _claim_stale=$_value
  setting AGENT_LOCK_POLL_SECS "${AGENT_LOCK_POLL_SECS-}" 2 .; _poll=$_value
  setting AGENT_LOCK_MAX_WAIT "${AGENT_LOCK_MAX_WAIT-}" 420; _max_wait=$_value
  if [ -z "${AGENT_LOCK_MAX_WAIT-}" ] && [ "$_max_wait" -le $((_stale + _claim_stale)) ]; then
    say "raise AGENT_LOCK_MAX_WAIT: after ${_max_wait}s a crashed holder's lock may not be stale yet"
  fi

  _lock=${AGENT_LOCK_PATH-} _log=${AGENT_LOCK_LOG-}
  if [ -z "$_lock" ]; then
    _git_dir=$(git rev-parse --absolute-git-dir) || fail 96 "no git repository, and AGENT_LOCK_PATH is not set"
  elif [ -z "$_log" ]; then
    _git_dir=$(git rev-parse --absolute-git-dir 2>/dev/null) || _git_dir=$PWD
  fi
  _lock=${_lock:-$_git_dir/commit.lock} _log=${_log:-$_git_dir/git-commit-lock.log}
  case $_lock in /* | ?:[/\\]*) ;; *) _lock=$PWD/$_lock ;; esac
  _claim=$_lock.next

  # Linux gives both without a fork. The random part matters: two sandboxes can have the same pid.
  { read -r _host </proc/sys/kernel/hostname; } 2>/dev/null || _host=$(uname -n)
  { read -r _random </proc/sys/kernel/random/uuid; } 2>/dev/null ||
    _random=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  _me="pid=$$ host=$_host"
}

# --- The log (section 9)

log_is_ours() {
  is_special "$_log" && return 1
  [ -s "$_log" ] || return 0
  IFS= read -r _line <"$_log"
  case $_line in [0-9][0-9][0-9][0-9]-??-??' '??:??:??' [pid='*) ;; *) [ ! -s "$_log" ]; return ;; esac
  # "true", because a failed redirection on ":" would end the shell.
  if [ "$(wc -c <"$_log")" -gt 1048576 ]; then true >"$_log"; fi
}

# Cuts the event at a control character, which a path can contain.
log() {
  if log_is_ours 2>/dev/null; then
    _stamp=$(date '+%Y-%m-%d %H:%M:%S') || return 0
    printf '%s [pid=%s] %s\n' "$_stamp" $$ "${1%%[[:cntrl:]]*}" 2>/dev/null >>"$_log"
  elif once log; then
    say "$_log is not a log; leaving it alone"
  fi
  return 0
}

warn() { say "$1"; log "WARNING: $1"; }

# --- Records (section 3)

# look PATH sets _class, and for a record _found and _owner to its first two lines.
look() {
  _found='' _owner=''
  if is_special "$1"; then _class=foreign; return; fi
  if [ ! -f "$1" ]; then _class=absent; return; fi
  # The shell would drop NUL bytes, so tr replaces them. The dot keeps trailing line ends.
  _text=$(head -c 4096 "$1" 2>/dev/null | LC_ALL=C tr '\r\t\000-\010\013\014\016-\037\177-\377' '  ?'; echo .)
  case $_text in
    '' | .) if [ -r "$1" ] && [ ! -s "$1" ]; then _class=empty; else _class=unreadable; fi ;;
    tok.*.)
      _class=record _text=${_text%.}$_LF
      _found=${_text%%"$_LF"*} _text=${_text#*"$_LF"}
      _found=${_found%"${_found##*[! ]}"} _owner=${_text%%"$_LF"*}
      ;;
    *) _class=foreign ;;
  esac
}

look_patiently() {
  for _pause in 0.02 0.04 0.08 0.16 0.32 0.32 0.32; do
    look "$1"
    case $_class in empty | unreadable) sleep "$_pause" ;; *) return ;; esac
  done
  look "$1"
}

# create PATH writes a record with a new token. It fails if the path is taken, and exits 96 on any other error.
create() {
  is_special "$1" && return 1
  _attempts=$((_attempts + 1))
  _token=tok.$$.$_random.$_attempts
  _error=$(
    exec 2>&1
    trap '' HUP INT TERM
    LC_ALL=C
    set -C
    exec >"$1" || exit
    printf '%s\n%s\n' "$_token" "$_me" || { rm -f "$1"; exit 1; }
  ) && return
  # The message is the only trace of errno, and the file may have gone again by now.
  case $_error in *'File exists' | *'existing file') return 1 ;; esac
  is_special "$1" || [ -e "$1" ] || fail 96 "cannot create $1: $_error"
  return 1
}

# --- Staleness (section 6)

# measure PATH sets _now, _mtime and _age, and fails if the mtime cannot be believed.
measure() {
  _now=$(date +%s) && _mtime=$(date -r "$1" +%s 2>/dev/null) && [ "$_mtime" -gt 946684800 ] && _age=$((_now - _mtime))
}

# is_stale PATH SECONDS
is_stale() {
  look "$1"
  case $_class in record | empty) measure "$1" || return 1 ;; *) return 1 ;; esac
  if [ "$_age" -lt -5 ] && [ "$1" = "$_lock" ]; then
    once future && say "the mtime of $_lock is in the future"
    [ "$_future" = "$_found $_mtime" ] || _future="$_found $_mtime" _future_since=$_now
    _age=$((_now - _future_since - 1))
  fi
  [ "$_age" -ge "$2" ]
}

# --- Stealing (section 7)

found_leaked() { [ -n "$_found" ] && case "$_leaked " in *" $_found "*) ;; *) false ;; esac; }

read_back() {
  look_patiently "$_lock"
  [ "$_found" = "$_token" ] && return
  log "WARNING: $_lock does not have the token just written"
  return 1
}

# abort WHY succeeds if a rival's late rename has made our claim the lock.
abort() {
  log "CLAIM-ABORT ($1) tok=$_token"
  look_patiently "$_claim"
  if [ "$_class" = unreadable ] || { [ "$_found" = "$_token" ] && ! rm -f "$_claim" 2>/dev/null; }; then
    _leaked="$_leaked $_token"
    log "LEAKED-CLAIM tok=$_token"
  fi
  look "$_lock"
  [ "$_found" = "$_token" ] || return 1
  log "DISCOVERY-HOLD tok=$_token"
}

# Steps 2 and 5. Sets _why when it fails.
lock_is_still_stale() {
  is_stale "$_lock" "$_stale" && return
  case $_class in absent) _why=gone ;; foreign) _why=wrong-type ;; *) _why=fresh ;; esac
  return 1
}

# Steps 2 to 6. Sets _why when it fails.
install_claim() {
  # Without -T, mv would put the claim inside a directory that took the lock's place after step 5.
  case $(mv --help 2>&1) in *-T*) _mv_flags=-fT ;; *) _mv_flags=-f ;; esac
  _why=contested
  lock_is_still_stale || return
  look_patiently "$_claim"
  [ "$_found" = "$_token" ] && measure "$_claim" && [ "$_age" -lt "$_claim_stale" ] || return
  touch -c "$_claim" 2>/dev/null || return
  lock_is_still_stale && [ -z "$_signal" ] || return
  _ghost=$_owner
  mv "$_mv_flags" "$_claim" "$_lock" 2>/dev/null && return
  [ ! -e "$_claim" ] || _why=rename-refused
  return 1
}

clear_stale_claim() {
  if is_stale "$_claim" "$_claim_stale"; then
    rm -f "$_claim" 2>/dev/null && log "CLAIM-STALE-CLEARED $_claim age=${_age}s tok=$_found"
  elif [ "$_class" = foreign ] && once claim; then
    warn "$_claim is not a claim, so the stale lock cannot be stolen"
  fi
}

steal() {
  if ! create "$_claim"; then clear_stale_claim; return 1; fi
  log "STALE (age=${_age}s holder=$_owner)"
  log "CLAIM $_claim tok=$_token by $_me"
  if ! install_claim; then abort "$_why"; return; fi
  log "STOLE-BY-CLAIM $_lock ghost=$_ghost by $_me tok=$_token"
  read_back
}

# --- Acquiring (section 5)

acquire() {
  [ -d "${_lock%/*}/" ] || mkdir -p "${_lock%/*}" || fail 96 "cannot create $_lock"
  _start=''
  while [ -z "$_signal" ]; do
    [ ! -e "$_lock" ] && create "$_lock" && read_back && return
    if once waiting; then log "WAITING for lock ($_me)"; fi
    if is_stale "$_lock" "$_stale"; then
      steal && return
    elif found_leaked; then
      _token=$_found
      log "DISCOVERY-HOLD tok=$_token"
      return 0
    elif [ "$_class" = foreign ] && once lock; then
      warn "$_lock is not a lock; waiting for it to be removed"
    fi
    _now=$(date +%s) || continue
    if [ $((_now - ${_start:=$_now})) -ge "$_max_wait" ]; then
      log "TIMEOUT after ${_max_wait}s waiting for lock"
      fail 97 "timed out after ${_max_wait}s waiting for $_lock"
    fi
    sleep "$_poll" &
    await TERM 2>/dev/null
  done
  exit $((128 + _signal))
}

# --- Releasing (section 8)

# Turns _code into the exit code of run.
release() {
  for _try in 1 2 3 4 5; do
    look_patiently "$_lock"
    [ "$_found" = "$_token" ] || break
    if rm -f "$_lock" 2>/dev/null; then log "RELEASED ($_me tok=$_token)"; return; fi
    [ "$_try" = 5 ] || sleep 0.02
  done
  if [ "$_found" = "$_token" ]; then
    warn "cannot delete $_lock; it blocks others until it is stale"
  elif [ "$_class" = empty ] || [ "$_class" = unreadable ]; then
    warn "cannot tell whether the lock was held throughout: $_lock is $_class"
    [ "$_code" -ne 0 ] || _code=1
  else
    if found_leaked; then rm -f "$_lock"; fi
    warn "lost $_lock while the command ran; check what it committed"
    _code=98
  fi
}

# --- The command line and signals (section 10)

forward() {
  [ -z "$_child" ] || [ -z "$_signal" ] || kill -s "${_instead:-$(kill -l "$_signal")}" "$_child" 2>/dev/null
}

# await [SIGNAL] waits for the last background process to end, and sets _code. It gets SIGNAL in place of any other.
# Traps run during "wait", but not during a foreground command.
await() {
  _instead=${1-} _child=$!
  forward
  while _interrupted=''; wait "$_child"; _code=$?; [ -n "$_interrupted" ]; do :; done
  _child=''
}

run() {
  configure
  # "&" makes the command ignore INT and QUIT, and dash cannot undo that. Where env cannot either, TERM has to do.
  if env --default-signal=INT true 2>/dev/null; then
    _stop_with=''
    set -- env --default-signal=INT,QUIT /bin/sh -c 'exec "$@"' git-commit-lock "$@"
  else
    _stop_with=TERM
  fi
  # "&" also takes stdin away, so it travels on descriptor 9, and for that it has to be open.
  { true 9<&0; } 2>/dev/null || exec </dev/null
  # A trap only notes its signal and passes it on, so that no step of the protocol is cut in two.
  trap '_signal=1 _interrupted=1; forward' HUP
  trap '_signal=2 _interrupted=1; forward' INT
  trap '_signal=15 _interrupted=1; forward' TERM

  acquire
  log "ACQUIRED ($_me tok=$_token)"
  if [ -z "$_signal" ]; then
    { exec "$@" <&9 9<&- & } 9<&0
    await "$_stop_with"
  fi
  [ -z "$_signal" ] || _code=$((128 + _signal))
  trap '' HUP INT TERM # Inherited, so that a second Ctrl-C cannot kill the tools that release.
  release
  exit "$_code"
}

case ${1-} in
  --help | -h) usage; exit 0 ;;
  capabilities) exit 0 ;;
  run)
    shift
    case ${1-} in --) shift ;; -*) set -- ;; esac
    [ $# -eq 0 ] || run "$@"
    ;;
esac
usage >&2
exit 96
