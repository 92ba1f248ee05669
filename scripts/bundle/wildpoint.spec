# What goes into the bundle. build.py runs this, with the icon and the signing identity.
#
# It is a folder, not one file: that would unpack itself anew for each of the agent's processes.

import re
import sys
from fnmatch import fnmatch
from importlib.metadata import distribution
from pathlib import Path

import wildpoint
from wildpoint.agent.autostart import BUNDLE_ID

icon, identity = sys.argv[1:]
here, package = Path(SPECPATH), Path(wildpoint.__file__).parent

# Analysis, the report and the server, and what their libraries would drag in. pandas and Arrow
# stay, for `export`.
LEFT_OUT = """
    numba llvmlite scipy sklearn statsmodels matplotlib jinja2 joblib dask distributed
    starlette uvicorn cryptography
    PIL openpyxl yaml markupsafe psutil pytest mypy setuptools tkinter readline
    IPython ipykernel jedi PySide6.QtNetwork PySide6.QtDBus
""".split()
# Parts of Qt and of Arrow.
UNUSED = """
    */translations/* */imageformats/* */iconengines/* */generic/* */egldeviceintegrations/*
    */xcbglintegrations/* *ayland* *Qt6WlShell* *eglfs* *EglFS* *EglFs* *linuxfb* *qvnc* *vkkhr*
    *qminimal* *irtual[Kk]eyboard* *Qt6Network* *Qt6OpenGL* *Qt6Svg* *Qt6Pdf* *Qt6Qml* *Qt6Quick*
    *opengl32sw*
    *arrow*flight* *arrow*_s3* *arrow*_gcs* *arrow*_azure* *arrow*tests* pyarrow/include/*
""".split()
# Every Linux desktop has X11, fonts, D-Bus and GLib, and its theme works only with its own copies.
# These others may be missing there, or of another version.
LINUX_LIBRARIES = """
    libssl* libcrypto* libsqlite3* libffi* libbz2* liblzma* libexpat* libuuid* libmpdec*
    libxcb-cursor* libxcb-icccm* libxcb-image* libxcb-keysyms* libxcb-render-util* libxcb-util*
    libxcb-shape* libxcb-xkb* libxkbcommon*
""".split()

# The package loads its parts by name, so PyInstaller cannot find them by itself.
modules = [
    ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in package.rglob("*.py")
]
analysis = Analysis(
    [str(here / "entry.py")],
    pathex=[str(package.parent)],
    hiddenimports=modules,
    datas=[
        (str(package / "__init__.pyi"), "wildpoint"),
        (str(package / "classifier" / "shipped.json"), "wildpoint/classifier"),
        (str(package / "agent" / "gnome" / "extension.js"), "wildpoint/agent/gnome"),
    ],
    excludes=LEFT_OUT + ["pynput"] * (sys.platform == "linux"),
)
if sys.platform == "linux":
    analysis.exclude_system_libraries(LINUX_LIBRARIES)


def used(files):
    return [file for file in files if not any(fnmatch(file[0], unused) for unused in UNUSED)]


def oldest_macos():
    """The oldest release that all the compiled libraries were built for."""
    wheels = ("PySide6-Essentials", "numpy", "pandas", "pyarrow")
    tags = "".join(distribution(name).read_text("WHEEL") or "" for name in wheels)
    versions = [(int(a), int(b)) for a, b in re.findall(r"macosx_(\d+)_(\d+)", tags)]
    return "{}.{}".format(*max([(13, 0), *versions]))


program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="wildpoint",
    console=sys.platform == "linux",
    icon=None if sys.platform == "linux" else icon,
    codesign_identity=identity or None,
    entitlements_file=str(here / "entitlements.plist") if identity else None,
)
folder = COLLECT(program, used(analysis.binaries), used(analysis.datas), name="wildpoint")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="wildpoint.app",
        icon=icon,
        bundle_identifier=BUNDLE_ID,
        version=wildpoint.__version__,
        info_plist={
            "LSUIElement": True,  # or each of the agent's processes would put an icon in the Dock
            "LSMinimumSystemVersion": oldest_macos(),
            "NSLocalNetworkUsageDescription": "wildpoint sends your recording to your study's "
            "server, which may be on this network.",
        },
    )
