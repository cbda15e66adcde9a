#!/usr/bin/env pwsh
# The commit lock for PowerShell 7 and Windows PowerShell 5.1: the core protocol and re-entry. Ids such as STALE-3
# name requirements in gcl's spec/commit-lock.md.
# PowerShell compiles each distinct member, operator and conversion at its first use, and seeks a short type name in every
# assembly. So an uncontended run passes strings, indexes its hashtables, spells types in full, and loads no module or regex.
# SPDX-License-Identifier: MIT

# `run` calls this file again with its command, because `exit` ends the nearest script file and no more.
if ($args.Count -eq 1 -and $args[0] -is [scriptblock]) { & $args[0]; return }

function Get-LockUsage {
    'usage: git-commit-lock.ps1 run "<PowerShell text>"
       git-commit-lock.ps1 capabilities | --help
       . git-commit-lock.ps1    (for Lock-Acquire, Lock-Release)
Runs the text under the commit lock of this checkout and exits with its code, or with 96 (misuse, or the lock
cannot be created), 97 (timed out) or 98 (the lock was lost while the text ran; check git log).
Settings: AGENT_LOCK_PATH, AGENT_LOCK_LOG and, in seconds, AGENT_LOCK_STALE_SECS (300),
AGENT_LOCK_CLAIM_STALE_SECS (60), AGENT_LOCK_POLL_SECS (2) and AGENT_LOCK_MAX_WAIT (420).'
}

# --- Files ---

function Read-LockText([string] $Path) {
    [byte[]] $bytes = [byte[]]::new(4096)
    [System.IO.FileStream] $stream = [System.IO.File]::Open($Path, 'Open', 'Read', 'ReadWrite, Delete')
    try { return [System.Text.Encoding]::UTF8.GetString($bytes, 0, $stream.Read($bytes, 0, 4096)) } finally { $stream.Dispose() }
}

# Returns absent, empty, filled or foreign, without opening the file.
function Get-LockFileKind([System.IO.FileInfo] $File) {
    [string] $flags = $File.get_Attributes() # The property would swallow an error.
    if ($flags -eq '-1') { return 'absent' }
    if ($flags.Contains('Directory') -or $flags.Contains('Device') -or $flags.Contains('ReparsePoint')) { return 'foreign' }
    if ($File.Length -gt 0) { return 'filled' }
    if ($GitCommitLock.Posix) { # To .NET a FIFO, socket or device is an empty file.
        [object] $item = Get-Item -LiteralPath $File.FullName -Force -ErrorAction Ignore
        if ($null -ne $item -and $null -ne $item.UnixStat -and $item.UnixStat.ItemType -ne 'File') { return 'foreign' }
    }
    return 'empty'
}

# Returns the class of what is at the path and, for a record, its first two lines.
function Read-LockRecord([string] $Path) {
    try {
        [string] $class = Get-LockFileKind $Path
        if ($class -eq 'filled') {
            [string] $text = Read-LockText $Path
            if ($text.StartsWith('tok.', 'Ordinal')) {
                [string[]] $lines = "$text`n".Split("`n")
                return @{ Class = 'record'; Token = $lines[0].TrimEnd(" `t`r"); Owner = $lines[1].TrimEnd(" `t`r") }
            }
            $class = if ($text) { 'foreign' } else { 'empty' }
        }
    } catch [System.IO.FileNotFoundException], [System.IO.DirectoryNotFoundException] { $class = 'absent' }
    catch { $class = 'unreadable' }
    return @{ Class = $class; Token = ''; Owner = '' }
}

function Read-LockPatiently([string] $Path) {
    foreach ($delay in 20, 40, 80, 160, 320, 320, 320, 0) {
        [hashtable] $record = Read-LockRecord $Path
        if ($record['Token'] -or $record.Class -notin 'empty', 'unreadable' -or $delay -eq 0) { return $record }
        [System.Threading.Thread]::Sleep($delay)
    }
}

# PowerShell's own comparisons skip characters that the culture ignores.
function Test-LockToken([hashtable] $Record, [string] $List) {
    return $Record['Token'] -and " $List ".Contains(" $($Record['Token']) ")
}

# Creates the file exclusively, with a new token. Returns created, taken or failed.
function New-LockRecord([string] $Path) {
    [string] $cause = ''
    foreach ($try in 1..6) {
        [System.IO.FileStream] $stream = $null
        try {
            if ((Get-LockFileKind $Path) -ne 'absent') { return 'taken' }
            if ($cause) { $null = [System.IO.Directory]::CreateDirectory([System.IO.Path]::GetDirectoryName($Path)) }
            [string] $random = "$([System.IO.Path]::GetRandomFileName()).$([System.IO.Path]::GetRandomFileName())"
            $GitCommitLock['Attempt'] = "tok.ps.$PID.$random"
            [byte[]] $bytes = [System.Text.Encoding]::UTF8.GetBytes("$($GitCommitLock['Attempt'])`n$($GitCommitLock['Owner'])`n")
            $stream = [System.IO.File]::Open($Path, 'CreateNew', 'Write', 'ReadWrite, Delete')
            try { $stream.Write($bytes, 0, $bytes.Length) } finally { $stream.Dispose() }
            return 'created'
        } catch {
            [System.Exception] $failure = $_.Exception.GetBaseException()
            $cause = $failure.Message
            # On a full disk the create succeeds, and its empty file would block everyone.
            if ($null -ne $stream) { $null = Remove-LockFile $Path; break }
            # EEXIST or ERROR_FILE_EXISTS: a rival got there first, though it may be gone again.
            if (($failure.HResult -band 65535) -in 17, 80 -and
                [System.IO.Directory]::Exists([System.IO.Path]::GetDirectoryName($Path))) { return 'taken' }
            [System.Threading.Thread]::Sleep(20) # Windows denies access to a name while its deletion is pending.
        }
    }
    Write-LockNote "cannot create ${Path}: $cause"
    return 'failed'
}

function Remove-LockFile([string] $Path) { try { [System.IO.File]::Delete($Path); return $true } catch { return $false } }

# Deletes the file while it holds the token. Returns deleted, stuck, or the class of what is there instead.
function Remove-LockRecord([string] $Path, [string] $Token) {
    foreach ($try in 1..5) {
        [hashtable] $record = Read-LockPatiently $Path
        if (-not (Test-LockToken $record $Token)) { return $record.Class }
        if (Remove-LockFile $Path) { return 'deleted' }
        [System.Threading.Thread]::Sleep(20)
    }
    return 'stuck'
}

# --- Messages ---

function Format-LockLine([string] $Text) { return $Text -replace '\p{Cc}', '?' }
function Write-LockNote([string] $Text) { [System.Console]::Error.WriteLine("git-commit-lock: $(Format-LockLine $Text)") }
function Write-LockLog([string] $Text) { Add-LockEvent (Format-LockLine $Text) }
function Write-LockWarning([string] $Text) { Write-LockNote "WARNING: $Text"; Write-LockLog "WARNING: $Text" }

function Add-LockLineOnWindows([string] $Path, [string] $Line) {
    [System.Security.AccessControl.FileSystemRights] $rights = 'AppendData, Synchronize'
    [System.IO.FileShare] $share = 'ReadWrite, Delete'
    [System.IO.FileStream] $stream = if ($PSVersionTable.PSVersion.Major -lt 6) {
        [System.IO.FileStream]::new($Path, [System.IO.FileMode]::Append, $rights, $share, 1, [System.IO.FileOptions]::None)
    } else {
        [System.IO.FileSystemAclExtensions]::Create([System.IO.FileInfo] $Path, 'Append', $rights, $share, 1, 'None', $null)
    }
    [byte[]] $bytes = [System.Text.Encoding]::UTF8.GetBytes($Line)
    try { $stream.Write($bytes, 0, $bytes.Length) } finally { $stream.Dispose() }
}

# Logs text that has no control characters.
function Add-LockEvent([string] $Text) {
    try {
        [string] $path = $GitCommitLock['Log']
        [System.IO.FileInfo] $file = $path
        [string] $kind = Get-LockFileKind $file
        [string] $start = if ($kind -eq 'filled') { Read-LockText $path } else { '' }
        if ($kind -eq 'foreign' -or ($start -and $start -cnotlike '????-??-?? ??:??:?? `[pid=*')) {
            if (Test-LockFirstTime 'log') { Write-LockNote "$path is not a lock log, so nothing is logged" }
            return
        }
        if ($kind -eq 'absent') { $file.Directory.Create() }
        if ($start -and $file.Length -gt 1MB) { $file.Open('Truncate', 'Write', 'ReadWrite, Delete').Dispose() }
        [string] $line = "$(('{0:s}' -f [datetime]::Now).Replace('T', ' ')) [pid=$PID] $Text`n"
        # .NET's append mode writes where the end was at the time of opening, and so overwrites rivals' lines (LOG-12).
        if ($GitCommitLock['Posix']) {
            [string[]] $arguments = '-c', 'exec 2>&-; printf %s "$1" >>"$0"', $path, $line
            [System.Diagnostics.Process]::Start('/bin/sh', $arguments).WaitForExit()
        } else { Add-LockLineOnWindows $path $line }
    } catch { return } # LOG-9
}

# True once for each key and acquire.
function Test-LockFirstTime([string] $Key) { return -not $GitCommitLock.Seen[$Key] -and ($GitCommitLock.Seen[$Key] = $true) }

# --- Settings ---

# Replaces the defaults with the valid settings.
function Update-LockLimit([hashtable] $Limits) {
    foreach ($name in 'STALE_SECS', 'CLAIM_STALE_SECS', 'MAX_WAIT', 'POLL_SECS') {
        [string] $value = [System.Environment]::GetEnvironmentVariable("AGENT_LOCK_$name")
        [string] $form = if ($name -eq 'POLL_SECS') { '[0-9]*\.?[0-9]*' } else { '[0-9]+' }
        if ($value -match "^(?=.*[1-9])$form\z") {
            $Limits[$name] = if ($value -match '^0*[1-9][0-9]{12}') { 1e12 } else { [double] $value }
        } elseif ($value) { Write-LockNote "ignoring invalid AGENT_LOCK_$name=$value; using the default, $($Limits[$name])" }
    }
    [double] $recovery = $Limits['STALE_SECS'] + $Limits['CLAIM_STALE_SECS']
    if ($env:AGENT_LOCK_MAX_WAIT -or $Limits['MAX_WAIT'] -gt $recovery) { return }
    Write-LockNote "warning: waiters may give up before a crash is recovered; raise AGENT_LOCK_MAX_WAIT above $recovery"
}

# True at the top of an ordinary checkout, where there is no need to start git.
function Test-LockAtTop([string] $Directory) {
    if ($env:GIT_DIR -or $env:GIT_COMMON_DIR -or $env:GIT_OBJECT_DIRECTORY) { return $false }
    foreach ($name in 'objects', 'refs') { if (-not [System.IO.Directory]::Exists("$Directory/.git/$name")) { return $false } }
    try { return (Read-LockText "$Directory/.git/HEAD").StartsWith('ref: refs/', 'Ordinal') } catch { return $false }
}

# Returns the git dir of a directory, or ''.
function Get-LockGitDir([string] $Directory) {
    try {
        [System.Diagnostics.Process] $git = [System.Diagnostics.Process]::Start([System.Diagnostics.ProcessStartInfo] @{
            # Given a bare name, .NET would prefer a program in the current directory.
            FileName = $ExecutionContext.InvokeCommand.GetCommand('git', 'Application').Path
            Arguments = 'rev-parse --absolute-git-dir'; WorkingDirectory = $Directory; UseShellExecute = $false
            RedirectStandardOutput = $true; RedirectStandardError = $true; StandardOutputEncoding = [System.Text.Encoding]::UTF8
        })
        $git.BeginErrorReadLine()
        return $git.StandardOutput.ReadToEnd().TrimEnd("`n")
    } catch { return '' }
}

# Reads the settings for `run` or a `session`. Returns false if there is no place for the lock.
function Initialize-Lock([string] $Caller) {
    [hashtable] $state = $GitCommitLock
    $state['Limits'] = @{ STALE_SECS = 300; CLAIM_STALE_SECS = 60; MAX_WAIT = 420; POLL_SECS = 2 }
    if ($env:AGENT_LOCK_STALE_SECS -or $env:AGENT_LOCK_CLAIM_STALE_SECS -or $env:AGENT_LOCK_MAX_WAIT -or
        $env:AGENT_LOCK_POLL_SECS) { Update-LockLimit $state['Limits'] }

    # Set-Location does not move the directory against which .NET resolves paths.
    [string] $here = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
    [string] $dir = if ($env:AGENT_LOCK_PATH -and $env:AGENT_LOCK_LOG) { $here }
    elseif (Test-LockAtTop $here) { "$here/.git" } else { Get-LockGitDir $here }
    if ($dir -eq '' -and -not $env:AGENT_LOCK_PATH) {
        Write-LockNote 'not inside a git repository that git accepts, and AGENT_LOCK_PATH is not set'
        if ($Caller -eq 'run') { return $false }
        Write-LockNote "WARNING: using commit.lock in $here"
    }
    if ($dir -eq '') { $dir = $here }
    $state['Path'] = "$dir/commit.lock"
    $state['Log'] = "$dir/git-commit-lock.log"
    if ($env:AGENT_LOCK_PATH) { $state['Path'] = [System.IO.Path]::Combine($here, $env:AGENT_LOCK_PATH) }
    if ($env:AGENT_LOCK_LOG) { $state['Log'] = [System.IO.Path]::Combine($here, $env:AGENT_LOCK_LOG) }
    $state['Claim'] = "$($state['Path']).next"
    $state['Owner'] = "pid=$PID host=$([System.Environment]::MachineName)"
    $state['Seen'] = @{}
    return $true
}

# --- The protocol ---

# Reads the path, adds Age and Stale to the record, and warns of what will never go stale by itself.
function Measure-LockRecord([string] $Path, [double] $Limit) {
    [hashtable] $record = (Read-LockRecord $Path) + @{ Stale = $false; Age = [long] 0 }
    if ($record.Class -eq 'foreign' -and (Test-LockFirstTime "foreign $Path")) {
        [string] $role = if ($Path -ceq $GitCommitLock.Path) { 'lock' } else { 'claim' }
        [System.IO.FileInfo] $file = $Path
        [string] $what = if ($file.Attributes -band [System.IO.FileAttributes]::ReparsePoint) { 'a symlink' }
        elseif (-not $file.Exists) { 'a directory' }
        elseif ($file.Length) { 'a file with other content' } else { 'a FIFO, socket or device' }
        Write-LockWarning "$Path is not a $role file (it is $what), so it stays; move it away, or check AGENT_LOCK_PATH"
    }
    if ($record.Class -notin 'record', 'empty') { return $record }
    try { [datetime] $mtime = [System.IO.File]::GetLastWriteTimeUtc($Path) } catch { return $record }
    if ($mtime -lt [datetime]::new(2000, 1, 1, 0, 0, 1)) { return $record } # STALE-3; also what a missing file gives.

    [datetime] $now = [datetime]::UtcNow
    [string] $sighting = "$Path $($mtime.Ticks) $($record.Token)"
    if ($mtime -gt $now.AddSeconds(1) -and -not $GitCommitLock.Seen[$sighting]) {
        $GitCommitLock.Seen[$sighting] = $now
        if (Test-LockFirstTime "future $Path") { Write-LockNote "the mtime of $Path is in the future; counting its age from now" }
    }
    if ($GitCommitLock.Seen[$sighting]) { $mtime = $GitCommitLock.Seen[$sighting] }
    $record.Age = [long] [System.Math]::Floor(($now - $mtime).TotalSeconds)
    $record.Stale = $record.Age -ge $Limit
    return $record
}

# Holds the lock if the latest attempt's token is in it.
function Confirm-LockAttempt {
    [string] $token = $GitCommitLock['Attempt']
    if (Test-LockToken (Read-LockPatiently $GitCommitLock['Path']) $token) { $GitCommitLock['Token'] = $token; return }
    $GitCommitLock.Leaked += " $token"
    Write-LockWarning "acquire verification FAILED: $($GitCommitLock.Path) does not hold our token; still waiting"
}

# Holds the lock if a rival's late rename has installed a claim of ours.
function Find-LockHold([string] $Tokens) {
    [hashtable] $record = Read-LockRecord $GitCommitLock.Path
    if (-not (Test-LockToken $record $Tokens)) { return }
    $GitCommitLock.Token = $record.Token
    Write-LockLog "DISCOVERY-HOLD: our claim became the lock tok=$($record.Token)"
}

# Steps 2 and 5 of a steal. Returns why to abort, or ''.
function Get-LockObjection {
    [hashtable] $record = Measure-LockRecord $GitCommitLock.Path $GitCommitLock.Limits.STALE_SECS
    if ($record.Stale) { return '' }
    switch ($record.Class) { 'absent' { 'gone' } 'foreign' { 'wrong-type' } default { 'fresh' } }
}

# Steps 2 to 6 of a steal. Returns why it was aborted, or ''.
function Install-LockClaim {
    [hashtable] $state = $GitCommitLock
    [string] $why = Get-LockObjection
    if ($why) { return $why }
    [hashtable] $claim = Measure-LockRecord $state.Claim $state.Limits.CLAIM_STALE_SECS
    if ($claim.Stale -or -not (Test-LockToken $claim $state.Attempt)) { return 'contested' }
    try { [System.IO.File]::SetLastWriteTimeUtc($state.Claim, [datetime]::UtcNow) } catch { return 'contested' }
    $why = Get-LockObjection
    if ($why) { return $why }
    try {
        if ($PSVersionTable.PSVersion.Major -ge 7) {
            [System.IO.File]::Move($state.Claim, $state.Path, $true)
        } else {
            [System.IO.File]::Delete($state.Path)
            [System.IO.File]::Move($state.Claim, $state.Path)
        }
        return ''
    } catch [System.IO.FileNotFoundException] { return 'contested' } catch { return 'rename-refused' }
}

# Returns false if the claim can never be created.
function Invoke-LockSteal([hashtable] $Ghost) {
    [hashtable] $state = $GitCommitLock
    [string] $created = New-LockRecord $state.Claim
    if ($created -eq 'failed') { return $false }
    if ($created -eq 'taken') {
        [hashtable] $claim = Measure-LockRecord $state.Claim $state.Limits.CLAIM_STALE_SECS
        if ($claim.Stale -and (Remove-LockFile $state.Claim)) {
            Write-LockLog "CLAIM-STALE-CLEARED $($state.Claim) age=$($claim.Age)s tok=$($claim.Token)"
        }
        return $true
    }
    Write-LockLog "STALE (age=$($Ghost.Age)s holder=$($Ghost.Owner))"
    Write-LockLog "CLAIM $($state.Claim) tok=$($state.Attempt) by $($state.Owner)"
    [string] $why = Install-LockClaim
    if (-not $why) {
        Write-LockLog "STOLE-BY-CLAIM $($state.Path) ghost=$($Ghost.Owner) by $($state.Owner) tok=$($state.Attempt)"
        Confirm-LockAttempt
        return $true
    }
    if ((Remove-LockRecord $state.Claim $state.Attempt) -in 'stuck', 'unreadable') {
        $state.Leaked += " $($state.Attempt)"
        Write-LockLog "LEAKED-CLAIM $($state.Claim) tok=$($state.Attempt)"
    }
    Write-LockLog "CLAIM-ABORT ($why) tok=$($state.Attempt)"
    Find-LockHold $state.Attempt
    return $true
}

# Sleeps in slices, so that Ctrl-C or a release is noticed soon.
function Wait-LockPoll([string] $Path, [double] $Seconds) {
    for ([double] $left = $Seconds * 1000; $left -gt 0; $left -= 25) {
        [System.Threading.Thread]::Sleep([int] [System.Math]::Ceiling([System.Math]::Min($left, 25.0)))
        if (-not ([System.IO.File]::Exists($Path) -or [System.IO.Directory]::Exists($Path))) { return }
    }
}

# Tries to create the lock. Returns false if it can never be created.
function Request-LockHold {
    [string] $created = New-LockRecord $GitCommitLock['Path']
    if ($created -eq 'created') { Confirm-LockAttempt }
    return $created -ne 'failed'
}

# Goes on after a first attempt that found the lock taken. Returns held, failed or timeout.
function Wait-LockHold {
    [hashtable] $state = $GitCommitLock
    [System.Diagnostics.Stopwatch] $waited = [System.Diagnostics.Stopwatch]::StartNew()
    Write-LockLog "WAITING for lock ($($state.Owner))"
    while (-not $state.Token) {
        if ($state.Leaked) { Find-LockHold $state.Leaked }
        if ($state.Token) { break }
        [hashtable] $record = Measure-LockRecord $state.Path $state.Limits.STALE_SECS
        if ($record.Stale -and -not (Invoke-LockSteal $record)) { return 'failed' }
        if ($state.Token) { break }
        [double] $left = $state.Limits.MAX_WAIT - $waited.Elapsed.TotalSeconds
        if ($left -le 0) {
            Write-LockLog "TIMEOUT after $($state.Limits.MAX_WAIT)s waiting for lock"
            $record = Read-LockRecord $state.Path # A rival may have won the steal since.
            [string] $holder = if ($record.Owner) { $record.Owner } else { $record.Class }
            Write-LockNote "timed out after $($state.Limits.MAX_WAIT)s waiting for $($state.Path) ($holder)"
            return 'timeout'
        }
        Wait-LockPoll $state.Path ([System.Math]::Min($left, [double] $state.Limits.POLL_SECS))
        if (-not (Request-LockHold)) { return 'failed' }
    }
    return 'held'
}

# Acquires or re-enters, and tells child processes of the hold (REENTRY-1). Returns held, failed or timeout.
function Enter-LockHold {
    [hashtable] $state = $GitCommitLock
    $state['Attempt'] = $state['Guest'] = ''
    $state['Caller'] = @{ Held = $env:AGENT_LOCK_HELD; Path = $env:AGENT_LOCK_PATH; Log = $env:AGENT_LOCK_LOG }
    if ($env:AGENT_LOCK_HELD) {
        [hashtable] $record = Read-LockRecord $state['Path']
        if (Test-LockToken $record $env:AGENT_LOCK_HELD) { $state['Token'] = $state['Guest'] = $record['Token'] }
    }
    if ($state['Guest'] -eq '') {
        [string] $outcome = ''
        try {
            $outcome = if (-not (Request-LockHold)) { 'failed' } elseif ($state['Token']) { 'held' } else { Wait-LockHold }
            if ($outcome -ne 'held') { return $outcome }
            Add-LockEvent "ACQUIRED ($($state['Owner']) tok=$($state['Token']))"
        } finally {
            if ($outcome -eq '' -and $state.Attempt) { # Ctrl-C can stop us between any two statements (STEAL-11).
                $state.Token = ''
                $null = Remove-LockRecord $state.Claim $state.Attempt
                $null = Remove-LockRecord $state.Path $state.Attempt
            }
        }
        $env:AGENT_LOCK_HELD = if ($env:AGENT_LOCK_HELD) { "$env:AGENT_LOCK_HELD $($state['Token'])" } else { $state['Token'] }
    }
    if ($env:AGENT_LOCK_PATH) { $env:AGENT_LOCK_PATH = $state['Path'] }
    if ($env:AGENT_LOCK_LOG) { $env:AGENT_LOCK_LOG = $state['Log'] }
    return 'held'
}

# Ends the hold. Returns ok, stolen, unreadable or leftover.
function Exit-LockHold {
    [hashtable] $state = $GitCommitLock
    [string] $token = $state['Token']
    $env:AGENT_LOCK_HELD = $state['Caller']['Held']
    if ($env:AGENT_LOCK_PATH -and $env:AGENT_LOCK_PATH -ceq $state['Path']) { $env:AGENT_LOCK_PATH = $state['Caller']['Path'] }
    if ($env:AGENT_LOCK_LOG -and $env:AGENT_LOCK_LOG -ceq $state['Log']) { $env:AGENT_LOCK_LOG = $state['Caller']['Log'] }

    [string] $found = if ($state['Guest'] -eq '') { Remove-LockRecord $state['Path'] $token }
    elseif (Test-LockToken (Read-LockPatiently $state['Path']) $token) { 'kept' } else { 'lost' }
    $state['Token'] = '' # Not before, so that a release that Ctrl-C cut short can be repeated.
    if ($found -eq 'deleted') { Add-LockEvent "RELEASED ($($state['Owner']) tok=$token)" }
    if ($found -eq 'deleted' -or $found -eq 'kept') { return 'ok' }
    return Resolve-LockFailedRelease $found
}

# Warns of what a release found. Returns stolen, unreadable or leftover.
function Resolve-LockFailedRelease([string] $Found) {
    [string] $path = $GitCommitLock.Path
    if ($Found -eq 'stuck') {
        Write-LockWarning "cannot delete $path; this LEFTOVER blocks others until it is stale"
        return 'leftover'
    }
    if ($Found -in 'empty', 'unreadable') {
        Write-LockWarning "$path is $Found at release, so the hold is unverifiable; check git log"
        return 'unreadable'
    }
    if ($GitCommitLock.Leaked) { $null = Remove-LockRecord $path $GitCommitLock.Leaked }
    Write-LockWarning "lock LOST: $path was stolen or removed, so the work was not serialised; check git log"
    return 'stolen'
}

# --- Dot-sourced ---

function Lock-Acquire {
    [OutputType([bool])] param()
    if ($GitCommitLock.Token) { Write-LockNote "Lock-Acquire: this session already holds $($GitCommitLock.Path)"; return $false }
    return (Initialize-Lock 'session') -and (Enter-LockHold) -eq 'held'
}

function Lock-Release {
    [OutputType([bool])] param()
    if (-not $GitCommitLock.Token) { return $true }
    $script:LockReleaseStatus = Exit-LockHold
    return $script:LockReleaseStatus -eq 'ok'
}

# --- The command line ---

# A POSIX shell script that passes the signal $0 on to our descendants and to the hold's orphans: processes in our
# group with our token in their environment. A daemon has left the group. The first relay ($1 is 1) awaits their end.
# The witness $2 dies of a Ctrl-C, which the command then got too; a second INT could cut its clean-up short.
function Get-LockRelay {
    @'
trap '' HUP INT TERM
unset AGENT_LOCK_HELD
mark="AGENT_LOCK_HELD=[^=]*tok[.]ps[.]$PPID[.]" family=
find_family() {
  family=$(
    if [ -r /proc/$$/stat ]; then
      cat /proc/[0-9]*/stat | sed 's/ (.*) / /' && grep -l "$mark" /proc/[0-9]*/environ
    else
      ps axeww -o pid= -o stat= -o ppid= -o pgid= -o command=
    fi | awk -v top=$PPID -v self=$$ -v witness="$witness" -v known=" $family " -v mark="$mark" '
      /^\/proc/ { split($0, path, "/"); marked[path[3]] = 1; next }
      $2 !~ /^Z/ && $1 != witness { parent[$1] = $3; group[$1] = $4; if ($0 ~ mark) marked[$1] = 1 }
      END {
        for (pid in parent) {
          ours = 0
          for (p = pid; (p in parent) && p != self && p != top && p + 0 > 1; p = parent[p])
            if (parent[p] == top || index(known, " " p " ") || (marked[p] && group[p] == group[top])) ours = 1
          if (ours && p != self) printf "%s ", pid
        }
      }')
}
exec 2>/dev/null
witness=$2
find_family
if [ "$0" != SIGINT ] || [ -z "$witness" ] || { sleep 0.1 && kill -0 "$witness"; }; then kill -s "${0#SIG}" $family; fi
while [ "$1" = 1 ] && [ -n "$family" ]; do sleep 0.05; find_family; done
'@
}

# Calls a factory method of Expression. One call site serves all, given operands of mixed types and a result in an array.
function New-LockNode([string] $Factory, [object[]] $Operands) {
    , [System.Linq.Expressions.Expression].InvokeMember($Factory, 'InvokeMethod, Public, Static', $null, $null, $Operands)
}
function New-LockConstant([object] $Value, [type] $Type) { , (New-LockNode Constant $Value, $Type) }

# PowerShell cannot send a signal, nor run a script block on the thread that receives one. So the handler is an
# expression tree. It stops the text from going on to its next statement, and starts a relay.
function Register-LockSignal {
    [hashtable] $state = $GitCommitLock
    [string] $witness = ''
    if (-not ([System.Console]::IsInputRedirected -and [System.Console]::IsErrorRedirected)) {
        $state['Witness'] = [System.Diagnostics.Process]::Start([System.Diagnostics.ProcessStartInfo] @{
            FileName = '/bin/sh'; Arguments = '-c "read -r line"'; RedirectStandardInput = $true # So it ends with us.
        })
        $witness = $state['Witness'].Id
    }
    [type] $process = [System.Diagnostics.Process]
    [type] $queue = [System.Collections.Concurrent.ConcurrentQueue`1[string]]
    [type] $collection = [System.Collections.Concurrent.BlockingCollection`1[System.Diagnostics.Process]]
    [type] $action = [System.Action`1[System.Runtime.InteropServices.PosixSignalContext]]
    $state['Relay'] = @{ Signals = $queue::new(); Started = $collection::new(); First = $null }

    [object] $context = New-LockNode Parameter ([System.Runtime.InteropServices.PosixSignalContext]), 'context'
    [object] $signals = New-LockConstant $state['Relay']['Signals'] $queue
    [object] $name = New-LockNode Call (New-LockNode Property $context, 'Signal'), 'ToString', $null
    [object] $count = New-LockNode Call (New-LockNode Property $signals, 'Count'), 'ToString', $null
    [object] $arguments = New-LockNode NewArrayInit ([string]), (New-LockConstant '-c' string),
        (New-LockConstant (Get-LockRelay) string), $name, $count, (New-LockConstant $witness string)
    [object] $relay = New-LockNode Call $process, 'Start', $null, (New-LockConstant '/bin/sh' string), $arguments
    [object] $body = New-LockNode Block (
        (New-LockNode Assign (New-LockNode Property $context, 'Cancel'), (New-LockConstant $true bool)),
        (New-LockNode Call $signals, 'Enqueue', $null, $name),
        (New-LockNode Call (New-LockConstant ([runspace]::DefaultRunspace) runspace), 'CloseAsync', $null),
        (New-LockNode Call (New-LockConstant $state['Relay']['Started'] $collection), 'Add', $null, $relay))
    [object] $handler = (New-LockNode Lambda $action, $body, $context).Compile()
    foreach ($signal in 'SIGHUP', 'SIGINT', 'SIGTERM') { # A registration lasts as long as a reference to it.
        $state['Relay'][$signal] = [System.Runtime.InteropServices.PosixSignalRegistration]::Create($signal, $handler)
    }
}

# After a signal, waits until all that the text started has ended, and sets the exit code.
function Wait-LockRelay([hashtable] $Relay) {
    # A signal to the whole group can end the text before our handler has run.
    if ($GitCommitLock['Code'] -and $GitCommitLock.Code -in 129, 130, 143) {
        foreach ($try in 1..100) { if ($Relay.Signals.IsEmpty) { [System.Threading.Thread]::Sleep(20) } }
    }
    if ($Relay['Signals'].IsEmpty) { return }
    $GitCommitLock.Code = @{ SIGHUP = 129; SIGINT = 130; SIGTERM = 143 }[$Relay.Signals.ToArray()[0]]
    if ($null -eq $Relay.First) { $Relay.First = $Relay.Started.Take() }
    $Relay.First.WaitForExit()
}

# Runs the text. Its output passes straight through, so its exit code goes into the state.
function Invoke-LockText {
    [hashtable] $GitCommitLockRun = $GitCommitLock # The text may dot-source this file, and so get a state of its own.
    try {
        $null = [scriptblock]::Create($GitCommitLock['Text']) # A syntax error must not swallow the line that we add.
        $global:LASTEXITCODE = 0
        do {
            & $PSCommandPath ([scriptblock]::Create("$($GitCommitLock['Text'])`n`$GitCommitLockRun['Failed'] = -not `$?"))
        } while ($false) # A stray break ends here.
        $GitCommitLock['Code'] = $global:LASTEXITCODE
    } catch {
        Write-LockNote "the command failed: $($_.Exception.GetBaseException().Message -replace '\s*\n\s*', ' ')"
        $GitCommitLock['Code'] = 1
    }
    if ($GitCommitLock['Code'] -eq 0 -and $GitCommitLock['Failed']) {
        Write-LockNote 'the final statement of the command failed without a native exit code'
        $GitCommitLock['Code'] = 1
    }
}

# Ends the hold and settles the exit code. If a signal cuts it short, it can be called again.
function Complete-LockRun {
    if ($GitCommitLock['Relay']) { Wait-LockRelay $GitCommitLock['Relay'] }
    if ($GitCommitLock['Token']) { $GitCommitLock['Status'] = Exit-LockHold }
    if ($GitCommitLock['Status'] -eq 'stolen') { $GitCommitLock['Code'] = 98 }
    if ($GitCommitLock['Status'] -eq 'unreadable' -and $GitCommitLock['Code'] -eq 0) { $GitCommitLock['Code'] = 1 }
    $GitCommitLock['Completed'] = $true
}

# Dot-sourcing the file again must not forget a hold.
if ($MyInvocation.InvocationName -ne '.' -or -not $ExecutionContext.SessionState.PSVariable.GetValue('GitCommitLock') -or
    $GitCommitLock['Text']) {
    [hashtable] $GitCommitLock = @{
        Posix = [System.Environment]::NewLine -eq "`n"; File = $PSCommandPath; Token = ''; Leaked = ''; Text = ''; Status = ''
        Code = 130; Failed = $false; Completed = $false; Relay = $null
    }
    if ($MyInvocation.InvocationName -eq '.') {
        # The session may end while it holds the lock, and by then these functions may be out of scope.
        $ExecutionContext.Events.SubscribeEvent($null, $null, 'PowerShell.Exiting', $null, {
                if ($GitCommitLock['Token']) { . $GitCommitLock['File']; $null = Lock-Release }
            }, $true, $false).Action.Module.SessionState.PSVariable.Set('GitCommitLock', $GitCommitLock)
    }
}
if ($MyInvocation.InvocationName -eq '.') { return }

if ($args.Count -eq 1 -and $args[0] -in '--help', '-h', '-?') { Get-LockUsage; exit 0 }
if ($args.Count -eq 1 -and $args[0] -eq 'capabilities') { 're-entry'; exit 0 }
if ($args.Count -gt 1 -and $args[0] -eq 'run') {
    $GitCommitLock['Text'] = ($args -join ' ').Substring($(if ('--' -eq $args[1]) { 6 } else { 4 }))
}
if ($GitCommitLock['Text'].TrimEnd(" `t`r`n") -eq '') { [System.Console]::Error.WriteLine((Get-LockUsage)); exit 96 }
if (-not (Initialize-Lock 'run')) { exit 96 }

# Only a process that was started to run this file is ours to take signals for, and to end.
$GitCommitLock['OwnsProcess'] = -not $MyInvocation.Line
try {
    if ($GitCommitLock['OwnsProcess'] -and $GitCommitLock['Posix']) {
        $null = [System.GC]::TryStartNoGCRegion(12MB) # Or a short run spends a tenth of its time in one garbage collection.
        Register-LockSignal
    }
    $GitCommitLock['Outcome'] = Enter-LockHold
    if ($GitCommitLock['Outcome'] -eq 'held') { Invoke-LockText }
    else { $GitCommitLock['Code'] = @{ failed = 96; timeout = 97 }[$GitCommitLock['Outcome']] }
    Complete-LockRun
} finally {
    if (-not $GitCommitLock['Completed']) {
        Complete-LockRun
        if ($GitCommitLock['OwnsProcess']) { [System.Environment]::Exit($GitCommitLock['Code']) } # A stopped script would exit 0.
    }
}
exit $GitCommitLock['Code']
