#!/usr/bin/env bash
# Runs the agent's Windows tests under Wine, on a display and in a prefix of their own.
#
#   scripts/test-under-wine.sh FOLDER [pytest options]
#
# FOLDER keeps a Windows Python and the Wine prefix (about 1 GB) for the next run. That Python is
# 3.13, or else PYTHON_VERSION.
# Needs Wine 8 or later, Xvfb with xvfb-run, micromamba and pip.
set -euo pipefail

folder=$(realpath -m "${1:?usage: $0 FOLDER [pytest options]}")
shift
version=${PYTHON_VERSION:-3.13}
cd "$(dirname "$0")/.."

if [ ! -e "$folder/python/python.exe" ]; then
    micromamba create -q -y -p "$folder/python" --platform win-64 -c conda-forge python="$version"
fi
# Python does without this, and Wine 8 crashes in it.
rm -f "$folder/python/DLLs/_wmi.pyd"
if [ ! -d "$folder/packages" ]; then
    # Only what the agent imports: a run also shows that it needs no pandas. Later NumPy and Typer
    # releases need system libraries that Wine 8 lacks.
    python -m pip install -q --target "$folder/packages" --platform win_amd64 \
        --python-version "$version" --only-binary :all: --no-deps "pynput>=1.8.2,<1.9" six
    python -m pip install -q --target "$folder/packages" --platform win_amd64 \
        --python-version "$version" --only-binary :all: \
        "numpy==2.1.*" colorama comtypes filelock lazy_loader platformdirs pytest pytest-xdist rich \
        truststore zlib-ng "typer==0.16.*" "click==8.2.*"
fi
# A path file, because the agent's processes ignore the current folder.
printf 'Z:%s\n' "$folder/packages" "$PWD" > "$folder/python/Lib/site-packages/wildpoint.pth"

export WINEPREFIX="$folder/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
export WINEPATH="Z:$folder/python/Library/bin" PYTHONPYCACHEPREFIX="Z:$folder/cache"
xvfb-run -a -s "-screen 0 1280x800x24" bash -c '
    trap "wineserver -k" EXIT  # only the server of this prefix
    [ -d "$WINEPREFIX" ] || wineboot -i
    wine "$0" -m pytest -n 0 -p no:cacheprovider tests/agent/test_windows.py "$@" </dev/null 2>&1 | cat
    exit "${PIPESTATUS[0]}"
' "$folder/python/python.exe" "$@"
