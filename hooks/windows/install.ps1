<#
.SYNOPSIS
Install or upgrade deja from this clone, for this user alone.

.DESCRIPTION
Builds a new environment beside the old one in ~\.local\lib\deja, so that a failed build changes nothing, and then runs
`deja install`, whose options this takes. Set DEJA_PYTHON to choose the Python that deja runs on.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File hooks\windows\install.ps1 --agent claude
#>

$clone = Split-Path (Split-Path $PSScriptRoot)
$lib = Join-Path $HOME '.local/lib/deja'
$uv = Get-Command uv -CommandType Application -ErrorAction Ignore | Select-Object -First 1

function Stop-Install([string[]] $Lines) {
    [Console]::Error.WriteLine('Error: ' + ($Lines -join [Environment]::NewLine))
    exit 2
}

# Exits 0 on a Python that will do. orjson has no wheel for a free-threaded one. Windows PowerShell drops double quotes.
$examine = @'
import ensurepip, sqlite3, sys, sysconfig, venv
sqlite3.connect(':memory:').execute('CREATE VIRTUAL TABLE proof USING fts5(words)')
sys.exit(sys.version_info < (3, 10) or bool(sysconfig.get_config_var('Py_GIL_DISABLED')))
'@.Replace("`r", '').Replace("`n", '; ')

function Find-Python {
    $names = if ($env:DEJA_PYTHON) { @($env:DEJA_PYTHON) } else { @('py', 'python', 'python3') }
    foreach ($command in Get-Command $names -CommandType Application -ErrorAction Ignore) {
        & $command.Source -I -c $examine 2>$null | Out-Null
        if ($LASTEXITCODE -eq 0) { return $command.Source }
    }
    if ($uv -and -not $env:DEJA_PYTHON) {
        $env:UV_PYTHON_PREFERENCE = 'only-managed'
        return '>=3.10'
    }
}

$python = Find-Python
if (-not $python) {
    Stop-Install 'deja needs Python 3.10 or newer, with FTS5 in its SQLite, and not a free-threaded build.',
        'Install one from python.org, or uv, or set DEJA_PYTHON.'
}

$name = (Get-Date -Format yyyyMMdd) + '.' + [Guid]::NewGuid().ToString('N').Substring(0, 6)
$parent = if ($args -contains '--dry-run') { [IO.Path]::GetTempPath() } else { Join-Path $lib 'envs' }
$new = Join-Path $parent $name
$inside = Join-Path $new $(if ($env:OS -eq 'Windows_NT') { 'Scripts/python.exe' } else { 'bin/python' })

Write-Output "Building deja's environment, on Python $python..."
try {
    if ($uv) {
        & $uv.Source venv --quiet --no-project --python $python $new
        if ($LASTEXITCODE -eq 0) {
            & $uv.Source pip install --quiet --reinstall-package deja-recall --python $inside $clone
        }
    } else {
        & $python -I -m venv $new
        if ($LASTEXITCODE -eq 0) { & $inside -I -m pip install --quiet --disable-pip-version-check --no-user $clone }
    }
    if ($LASTEXITCODE -eq 0) { & $inside -I -c 'import deja.hook.main, deja.ingest.worker' }
    if ($LASTEXITCODE -ne 0) {
        Stop-Install 'the environment could not be built, and nothing was changed.',
            'The cause is above. Building needs to reach a Python package index.'
    }
    & $inside -I -c 'from deja.cli import main; main()' install @args
    exit $LASTEXITCODE
} finally {
    # An environment that was never switched to is of no use.
    $launchers = Get-ChildItem -LiteralPath $lib -File -ErrorAction Ignore
    if (-not ($launchers | Select-String -SimpleMatch "/envs/$name/" -Quiet | Where-Object { $_ })) {
        Remove-Item -LiteralPath $new -Recurse -Force -ErrorAction Ignore
    }
}
