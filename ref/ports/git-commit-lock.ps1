#!/usr/bin/env pwsh
# The commit lock for PowerShell 7 and Windows PowerShell 5.1: the core protocol and re-entry. Ids such as STALE-3
# name requirements in gcl's spec/commit-lock.md.
# PowerShell compiles each function, and each member, operator and conversion for each type, at its first use. So an uncontended
# run keeps to strings, indexes its hashtables, loads no module or regex, and leaves what is rare to other functions. One private
# variable in a function spares PowerShell generating a class for all of its locals.
# SPDX-License-Identifier: MIT

# Answers a command line that has no text to run, and ends the script.
function Exit-LockWithHelp([string] $Line) {
    [string] $usage = 'usage: git-commit-lock.ps1 run "<PowerShell text>"
       git-commit-lock.ps1 capabilities | --help
       . git-commit-lock.ps1    (for Lock-Acquire, Lock-Release)
Runs the text under the commit lock of this checkout and exits with its code, or with 96 (misuse, or the lock
cannot be created), 97 (timed out) or 98 (the lock was lost while the text ran; check git log).
Settings: AGENT_LOCK_PATH, AGENT_LOCK_LOG and, in seconds, AGENT_LOCK_STALE_SECS (300),
AGENT_LOCK_CLAIM_STALE_SECS (60), AGENT_LOCK_POLL_SECS (2) and AGENT_LOCK_MAX_WAIT (420).'
    if ($Line -in '--help', '-h', '-?') { $usage; exit 0 }
    if ($Line -eq 'capabilities') { 're-entry'; exit 0 }
    [System.Console]::Error.WriteLine($usage); exit 96
}

# --- Files ---

function Read-LockText([string] $Path) {
    [System.IO.FileStream] $private:stream = [System.IO.File]::Open($Path, 'Open', 'Read', 'ReadWrite, Delete')
    try { [System.Text.Encoding]::UTF8.GetString([System.IO.BinaryReader]::new($stream).ReadBytes(4096)) }
    finally { $stream.Dispose() }
}

# Returns absent, empty, filled or foreign, without opening the file.
function Get-LockFileKind([System.IO.FileInfo] $File) {
    [string] $private:flags = $File.get_Attributes() # The property would swallow an error.
    if ($flags -eq '-1') { return 'absent' }
    if ($flags -like '*Directory*' -or $flags -like '*Device*' -or $flags -like '*ReparsePoint*') { return 'foreign' }
    if ($File.Length -gt 0) { 'filled' } elseif (Test-LockSpecialFile $File) { 'foreign' } else { 'empty' }
}

# To .NET a FIFO, socket or device is an empty file.
function Test-LockSpecialFile([System.IO.FileInfo] $File) {
    [object] $item = if ($GitCommitLock.Posix) { Get-Item -LiteralPath $File.FullName -Force -ErrorAction Ignore }
    return $null -ne $item -and $null -ne $item.UnixStat -and $item.UnixStat.ItemType -ne 'File'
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

# Returns ours if the file holds one of the tokens, or else its class. A single token, as we wrote it, needs no parsing.
function Compare-LockRecord([string] $Path, [string] $Tokens) {
    [string] $private:text = ''
    try { if ((Get-LockFileKind $Path) -eq 'filled') { $text = Read-LockText $Path } } catch { $text = '' }
    if ($text.StartsWith("$Tokens`n", 'Ordinal')) { 'ours' } else { Compare-LockPatiently $Path $Tokens }
}

function Compare-LockPatiently([string] $Path, [string] $Tokens) {
    foreach ($delay in 20, 40, 80, 160, 320, 320, 320, 0) {
        [hashtable] $record = Read-LockRecord $Path
        if (Test-LockToken $record $Tokens) { return 'ours' }
        if ($record.Class -notin 'empty', 'unreadable' -or $delay -eq 0) { return $record.Class }
        [System.Threading.Thread]::Sleep($delay)
    }
}

# PowerShell's own comparisons skip characters that the culture ignores.
function Test-LockToken([hashtable] $Record, [string] $List) {
    return $Record['Token'] -and " $List ".Contains(" $($Record['Token']) ")
}

# Creates the file exclusively, with a new token. Returns created, taken or failed, perhaps through the next function.
function New-LockRecord([string] $Path, [int] $Retried) {
    [System.IO.FileStream] $private:stream = $null
    try {
        if ((Get-LockFileKind $Path) -ne 'absent') { return 'taken' }
        [string] $token = "tok.ps.$PID.$([System.IO.Path]::GetRandomFileName()).$([System.IO.Path]::GetRandomFileName())"
        $GitCommitLock['Attempt'] = $token
        [byte[]] $bytes = [System.Text.Encoding]::UTF8.GetBytes("$token`n$($GitCommitLock['Owner'])`n")
        $stream = [System.IO.File]::Open($Path, 'CreateNew', 'Write', 'ReadWrite, Delete')
        try { $stream.Write($bytes, 0, $bytes.Length) } finally { $stream.Dispose() }
        return 'created'
    } catch { return Resolve-LockFailedCreate $Path $Retried $_ $stream }
}

function Resolve-LockFailedCreate([string] $Path, [int] $Retried, [object] $Failure, [System.IO.FileStream] $Opened) {
    [string] $dir = try { [System.IO.Path]::GetDirectoryName($Path) } catch { '' } # 5.1 refuses a long path.
    [bool] $existed = ($Failure.Exception.GetBaseException().HResult -band 65535) -in 17, 80 # EEXIST, ERROR_FILE_EXISTS
    if ($null -ne $Opened) { $null = Remove-LockFile $Path } # On a full disk, the empty file would block everyone.
    elseif ($existed -and [System.IO.Directory]::Exists($dir)) { return 'taken' } # The rival may be gone again.
    elseif ($Retried -lt 5) {
        [System.Threading.Thread]::Sleep(20) # Windows denies access to a name while its deletion is pending.
        try { $null = [System.IO.Directory]::CreateDirectory($dir); return New-LockRecord $Path ($Retried + 1) }
        catch { return Resolve-LockFailedCreate $Path ($Retried + 1) $_ $null }
    }
    Write-LockNote "cannot create ${Path}: $($Failure.Exception.GetBaseException().Message)"
    return 'failed'
}

function Remove-LockFile([string] $Path) { try { [System.IO.File]::Delete($Path); return $true } catch { return $false } }

# Deletes the file while it holds one of the tokens. Returns deleted, stuck, or the class of what is there instead.
function Remove-LockRecord([string] $Path, [string] $Tokens, [int] $Retried) {
    [string] $private:found = Compare-LockRecord $Path $Tokens
    if ($found -ne 'ours') { return $found }
    try { [System.IO.File]::Delete($Path); return 'deleted' } catch { [System.Threading.Thread]::Sleep(20) }
    if ($Retried -lt 4) { Remove-LockRecord $Path $Tokens ($Retried + 1) } else { 'stuck' }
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

# Readies a log that is absent, empty or, if its kind is log, too long. Returns false for a foreign file.
function Reset-LockLog([System.IO.FileInfo] $File, [string] $Kind) {
    if ($Kind -eq 'absent') { $File.Directory.Create() }
    if ($Kind -eq 'log') { $File.Open('Truncate', 'Write', 'ReadWrite, Delete').Dispose() }
    if ($Kind -eq 'foreign' -and (Test-LockFirstTime 'log')) { Write-LockNote "$File is not a lock log, so nothing is logged" }
    return $Kind -ne 'foreign'
}

# Logs text that has no control characters.
function Add-LockEvent([string] $Text) {
    try {
        [System.IO.FileInfo] $private:file = $GitCommitLock['Log']
        [string] $kind = Get-LockFileKind $file
        [string] $start = if ($kind -eq 'filled') { Read-LockText $GitCommitLock['Log'] } else { '' }
        if ($start) { $kind = if ($start -clike '????-??-?? ??:??:?? `[pid=*') { 'log' } else { 'foreign' } }
        if (($kind -ne 'log' -or $file.Length -gt 1MB) -and -not (Reset-LockLog $file $kind)) { return }
        [string] $now = '{0:u}' -f [datetime]::Now
        [string] $line = "$($now.TrimEnd('Z')) [pid=$PID] $Text`n"
        # .NET's append mode writes where the end was at the time of opening, and so overwrites rivals' lines (LOG-12).
        [string[]] $arguments = '-c', 'exec 2>&-; printf %s "$1" >>"$0"', $GitCommitLock['Log'], $line
        if ($GitCommitLock['Posix']) { [System.Diagnostics.Process]::Start('/bin/sh', $arguments).WaitForExit() }
        else { Add-LockLineOnWindows $GitCommitLock['Log'] $line }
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

# Returns the git dir without starting git, at the top of an ordinary checkout or linked worktree. Elsewhere it returns nothing.
function Get-LockGitDir([string] $Directory) {
    if ($env:GIT_DIR -or $env:GIT_COMMON_DIR -or $env:GIT_OBJECT_DIRECTORY) { return }
    [string] $private:own = [string] $common = "$Directory/.git" # They differ in a linked worktree.
    try {
        [string] $pointer = if ((Get-LockFileKind $own) -eq 'filled') { Read-LockText $own } else { '' }
        if ($pointer -clike 'gitdir: /*/worktrees/*') { $own = $pointer.Substring(8).TrimEnd("`r`n"); $common = "$own/../.." }
        if ((Get-LockFileKind "$common/objects") -eq 'foreign' -and (Get-LockFileKind "$common/refs") -eq 'foreign' -and
            (Read-LockText "$own/HEAD").StartsWith('ref: refs/', 'Ordinal')) { $own }
    } catch { return }
}

# Returns the directory for the paths that are not set, as a rule the git dir, or '' if there is no place for the lock.
function Find-LockDirectory([string] $Here, [string] $Caller) {
    if ($env:AGENT_LOCK_PATH -and $env:AGENT_LOCK_LOG) { return $Here }
    [string] $private:words = 'rev-parse --absolute-git-dir'
    try {
        [string] $program = '/bin/sh' # Given git's bare name, .NET would prefer a program in the current directory.
        if ($GitCommitLock['Posix']) { $words = "-c `"exec git $words 2>/dev/null`"" }
        else { $program = $ExecutionContext.InvokeCommand.GetCommand('git', 'Application').Path }
        [System.Diagnostics.Process] $git = [System.Diagnostics.Process]::Start([System.Diagnostics.ProcessStartInfo] @{
            FileName = $program; Arguments = $words; WorkingDirectory = $Here; UseShellExecute = $false
            RedirectStandardOutput = $true; RedirectStandardError = $true; StandardOutputEncoding = [System.Text.Encoding]::UTF8
        })
        if (-not $GitCommitLock['Posix']) { $git.BeginErrorReadLine() }
        [string] $dir = $git.StandardOutput.ReadToEnd().TrimEnd("`n")
    } catch { [string] $dir = '' }
    if ($dir) { return $dir } elseif ($env:AGENT_LOCK_PATH) { return $Here }
    Write-LockNote 'not inside a git repository that git accepts, and AGENT_LOCK_PATH is not set'
    if ($Caller -eq 'run') { '' } else { Write-LockNote "WARNING: using commit.lock in $Here"; $Here }
}

# Reads the settings for `run` or a `session`. Returns false if there is no place for the lock.
function Initialize-Lock([string] $Caller) {
    [hashtable] $private:state = $GitCommitLock
    $state['Limits'] = @{ STALE_SECS = 300; CLAIM_STALE_SECS = 60; MAX_WAIT = 420; POLL_SECS = 2 }
    if ($env:AGENT_LOCK_STALE_SECS -or $env:AGENT_LOCK_CLAIM_STALE_SECS -or $env:AGENT_LOCK_MAX_WAIT -or
        $env:AGENT_LOCK_POLL_SECS) { Update-LockLimit $state['Limits'] }
    [string] $here = $PWD # Cheap, but a session may have overwritten $PWD, or be on a drive that .NET does not know.
    if (-not $state['OwnsProcess'] -or $here -notlike '/*') {
        $here = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
    }
    [string] $dir = Get-LockGitDir $here
    if ($dir -eq '') { $dir = Find-LockDirectory $here $Caller }
    if ($dir -eq '') { return $false }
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
    [string] $private:token = $GitCommitLock['Attempt']
    if ((Compare-LockRecord $GitCommitLock['Path'] $token) -eq 'ours') { $GitCommitLock['Token'] = $token; return }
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
        if ($PSVersionTable.PSVersion.Major -ge 7) { [System.IO.File]::Move($state.Claim, $state.Path, $true); return '' }
        [System.IO.File]::Delete($state.Path)
        [System.IO.File]::Move($state.Claim, $state.Path)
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
    [string] $private:created = New-LockRecord $GitCommitLock['Path']
    if ($created -eq 'created') { Confirm-LockAttempt }
    return $created -ne 'failed'
}

# Goes on after a first attempt that found the lock taken. Returns held, failed or timeout.
function Wait-LockHold {
    [hashtable] $state = $GitCommitLock
    [System.Diagnostics.Stopwatch] $waited = [System.Diagnostics.Stopwatch]::StartNew()
    Write-LockLog "WAITING for lock ($($state.Owner))"
    while (-not $state.Token) {
        if ($state.Leaked) { Find-LockHold $state.Leaked; if ($state.Token) { break } }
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
    [hashtable] $private:state = $GitCommitLock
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
    [hashtable] $private:state = $GitCommitLock
    [string] $token = $state['Token']
    $env:AGENT_LOCK_HELD = $state['Caller']['Held']
    if ($env:AGENT_LOCK_PATH -and $env:AGENT_LOCK_PATH -ceq $state['Path']) { $env:AGENT_LOCK_PATH = $state['Caller']['Path'] }
    if ($env:AGENT_LOCK_LOG -and $env:AGENT_LOCK_LOG -ceq $state['Log']) { $env:AGENT_LOCK_LOG = $state['Caller']['Log'] }

    [string] $found = if ($state['Guest'] -eq '') { Remove-LockRecord $state['Path'] $token }
    elseif ((Compare-LockRecord $state['Path'] $token) -eq 'ours') { 'kept' } else { 'lost' }
    $state['Token'] = '' # Not before, so that a release that Ctrl-C cut short can be repeated.
    if ($found -eq 'deleted') { Add-LockEvent "RELEASED ($($state['Owner']) tok=$token)" }
    if ($found -eq 'deleted' -or $found -eq 'kept') { 'ok' } else { Resolve-LockFailedRelease $found }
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

# The session may end while it holds the lock, and by then these functions may be out of scope.
function Register-LockExit {
    $ExecutionContext.Events.SubscribeEvent($null, $null, 'PowerShell.Exiting', $null, {
            if ($GitCommitLock['Token']) { . $GitCommitLock['File']; $null = Lock-Release }
        }, $true, $false).Action.Module.SessionState.PSVariable.Set('GitCommitLock', $GitCommitLock)
}

# --- The command line ---

# Calls a factory method of Expression. One call site serves all, given operands of mixed types and a result in an array.
function New-LockNode([string] $Factory, [object[]] $Operands) {
    [type] $private:class = [System.Linq.Expressions.Expression]
    , $class.InvokeMember($Factory, 'InvokeMethod, Public, Static', $null, $null, $Operands)
}

# Returns the id of a process that dies of a Ctrl-C at the terminal, and otherwise ends with us.
function Start-LockWitness {
    $GitCommitLock.Witness = [System.Diagnostics.Process]::Start([System.Diagnostics.ProcessStartInfo] @{
        FileName = '/bin/sh'; Arguments = '-c "read -r line"'; RedirectStandardInput = $true })
    return $GitCommitLock.Witness.Id
}

# Returns registrations, which last as long as a reference to them. PowerShell cannot send a signal, nor run a script block on the
# thread that receives one. So the handler is an expression tree. It stops the text before its next statement, and starts a relay.
function Register-LockSignal {
    # The relay passes the signal $0 on to our descendants and to the hold's orphans: processes in our group with our
    # token in their environment. A daemon has left the group. The first relay ($1 is 1) awaits their end.
    # If the witness $2 is dead, the command got the Ctrl-C too; a second INT could cut its clean-up short.
    [string] $private:script = @'
trap '' HUP INT TERM; unset AGENT_LOCK_HELD; exec 2>/dev/null
mark="AGENT_LOCK_HELD=[^=]*tok[.]ps[.]$PPID[.]" witness=$2 family=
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
find_family
if [ "$0" != SIGINT ] || [ -z "$witness" ] || { sleep 0.1 && kill -0 "$witness"; }; then kill -s "${0#SIG}" $family; fi
while [ "$1" = 1 ] && [ -n "$family" ]; do sleep 0.05; find_family; done
'@
    [string] $witness = if ([Console]::IsInputRedirected -and [Console]::IsErrorRedirected) { '' } else { Start-LockWitness }
    [type] $collection = [System.Collections.Concurrent.BlockingCollection`1[object]]
    [type] $action = [System.Action`1[System.Runtime.InteropServices.PosixSignalContext]]
    $GitCommitLock['Relay'] = @{ Signals = $collection::new(); Started = $collection::new(); First = $null }
    [object] $context = New-LockNode Parameter ([System.Runtime.InteropServices.PosixSignalContext]), 'context'
    [object] $signals = New-LockNode Constant $GitCommitLock['Relay']['Signals'], $collection
    [object] $name = New-LockNode Call (New-LockNode Property $context, 'Signal'), 'ToString', $null
    [object] $count = New-LockNode Call (New-LockNode Property $signals, 'Count'), 'ToString', $null
    [object] $arguments = New-LockNode NewArrayInit ([string]), (New-LockNode Constant '-c', ([string])),
        (New-LockNode Constant $script, ([string])), $name, $count, (New-LockNode Constant $witness, ([string]))
    [object] $shell = New-LockNode Constant '/bin/sh', ([string])
    [object] $relay = New-LockNode Call ([System.Diagnostics.Process]), 'Start', $null, $shell, $arguments
    [object] $body = New-LockNode Block (
        (New-LockNode Assign (New-LockNode Property $context, 'Cancel'), (New-LockNode Constant $true, ([bool]))),
        (New-LockNode Call $signals, 'Add', $null, $name),
        (New-LockNode Call (New-LockNode Constant ([runspace]::DefaultRunspace), ([runspace])), 'CloseAsync', $null),
        (New-LockNode Call (New-LockNode Constant $GitCommitLock['Relay']['Started'], $collection), 'Add', $null, $relay))
    [object] $handler = (New-LockNode Lambda $action, $body, $context).Compile()
    foreach ($signal in 'SIGHUP', 'SIGINT', 'SIGTERM') {
        , [System.Runtime.InteropServices.PosixSignalRegistration]::Create($signal, $handler)
    }
}

# After a signal, waits until all that the text started has ended, and sets the exit code.
function Wait-LockRelay([hashtable] $Relay) {
    # A signal to the whole group can end the text before our handler has run.
    if ($null -ne $Relay.Started -and $GitCommitLock.Code -in 129, 130, 143) {
        foreach ($try in 1..100) { if ($Relay.Signals.Count -eq 0) { [System.Threading.Thread]::Sleep(20) } }
    }
    if ($Relay.Signals.Count -eq 0) { return }
    $GitCommitLock.Code = @{ SIGHUP = 129; SIGINT = 130; SIGTERM = 143 }[$Relay.Signals.ToArray()[0]]
    if ($null -eq $Relay.First) { $Relay.First = $Relay.Started.Take() }
    $Relay.First.WaitForExit()
}

# Runs the text. Its output passes straight through, so its exit code goes into the state.
function Invoke-LockText {
    [hashtable] $GitCommitLockRun = $GitCommitLock # The text may dot-source this file, and so get a state of its own.
    [string] $GitCommitLockText = '' # Hides that of an outer run.
    # `exit` ends the nearest script. This block counts as one when called through its command info, which it first returns.
    [object] $private:script = & {
        if ($GitCommitLockText) { & ([scriptblock]::Create($GitCommitLockText)) } else { $MyInvocation.MyCommand }
    }
    try {
        $null = [scriptblock]::Create($GitCommitLock['Text']) # A syntax error must not swallow the line that we add.
        $GitCommitLockText = "$($GitCommitLock['Text'])`nif (`$?) {} else { `$GitCommitLockRun['Failed'] = `$true }"
        $global:LASTEXITCODE = 0
        do { & $script } while ($false) # A stray break ends here.
        $GitCommitLock['Code'] = "$global:LASTEXITCODE"
    } catch {
        Write-LockNote "the command failed: $($_.Exception.GetBaseException().Message -replace '\s*\n\s*', ' ')"
        $GitCommitLock['Code'] = 1
    }
    if ($GitCommitLock['Failed'] -and $GitCommitLock['Code'] -eq 0) {
        Write-LockNote 'the final statement of the command failed without a native exit code'
        $GitCommitLock['Code'] = 1
    }
}

# Ends the hold and settles the exit code. If a signal cuts it short, it can be called again.
function Complete-LockRun {
    [string] $private:signals = $GitCommitLock['Relay']['Signals'] # Their names, or ''.
    if ($signals -or $GitCommitLock['Code'] -ne '0') { Wait-LockRelay $GitCommitLock['Relay'] }
    if ($GitCommitLock['Token']) { $GitCommitLock['Status'] = Exit-LockHold }
    if ($GitCommitLock['Status'] -eq 'stolen') { $GitCommitLock['Code'] = 98 }
    if ($GitCommitLock['Status'] -eq 'unreadable' -and $GitCommitLock['Code'] -eq 0) { $GitCommitLock['Code'] = 1 }
}

# Ends a run that was cut short. A stopped script would exit 0.
function Stop-LockRun { Complete-LockRun; if ($GitCommitLock.OwnsProcess) { [System.Environment]::Exit($GitCommitLock.Code) } }

# Dot-sourcing the file again must not forget a hold.
if ($MyInvocation.InvocationName -eq '.' -and $ExecutionContext.SessionState.PSVariable.GetValue('GitCommitLock') -and
    $GitCommitLock['Text'] -eq '') { return }
[hashtable] $GitCommitLock = @{
    Posix = [System.Environment]::NewLine -like "`n"; File = $PSCommandPath; Token = ''; Leaked = ''; Text = ''; Status = ''
    Outcome = ''; Code = 130; Failed = $false; Relay = @{ Signals = @(); Started = $null }
    # Only a process that was started to run this file is ours to take signals for, and to end.
    OwnsProcess = $MyInvocation.Line -eq ''
}
if ($MyInvocation.InvocationName -eq '.') { Register-LockExit; return }

[string] $GitCommitLockLine = $args -join ' ' # Under `pwsh -File` variables here are global, hence their names.
if ("$GitCommitLockLine " -like 'run -- *') { $GitCommitLock['Text'] = $GitCommitLockLine.Substring(6) }
elseif ($GitCommitLockLine -like 'run *') { $GitCommitLock['Text'] = $GitCommitLockLine.Substring(4) }
if ($GitCommitLock['Text'].TrimEnd(" `t`r`n") -eq '') { Exit-LockWithHelp $GitCommitLockLine }
if (-not (Initialize-Lock 'run')) { exit 96 }
try {
    [object[]] $GitCommitLockHandlers = if ($GitCommitLock['OwnsProcess'] -and $GitCommitLock['Posix']) { Register-LockSignal }
    $GitCommitLock['Outcome'] = Enter-LockHold
    if ($GitCommitLock['Outcome'] -eq 'held') { Invoke-LockText }
    else { $GitCommitLock['Code'] = if ($GitCommitLock['Outcome'] -eq 'timeout') { 97 } else { 96 } }
    Complete-LockRun
    $GitCommitLock['Outcome'] = 'completed'
} finally { if ($GitCommitLock['Outcome'] -ne 'completed') { Stop-LockRun } }
exit $GitCommitLock['Code']
