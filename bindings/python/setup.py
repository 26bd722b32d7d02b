"""Builds the C libraries of this checkout, and puts them and their declarations in the package.

With PERFTAP_BUILD set to a finished CMake build folder, it takes the libraries from there.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import cffi  # type: ignore[import-untyped]
import setuptools  # type: ignore[import-untyped]
from setuptools.command.build_py import build_py  # type: ignore[import-untyped]
from wheel.bdist_wheel import bdist_wheel  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "include/perftap"
FINISHED_BUILD = os.environ.get("PERFTAP_BUILD")
WORK = Path(FINISHED_BUILD or ROOT / "build").resolve() / "python"
LIBRARIES = ["perftap", "perftap-profile"]


def declarations() -> str:
    """Returns the public headers as cffi takes them, without the system's."""
    stubs = WORK / "empty-headers"
    for header in HEADERS.glob("*.h"):
        for name in re.findall(r"#include <(?!perftap/)(.+)>", header.read_text()):
            (stubs / name).parent.mkdir(parents=True, exist_ok=True)
            (stubs / name).touch()
    command = ["cc", "-E", "-P", "-nostdinc", "-D__attribute__(x)=", "-I", str(stubs)]
    command += ["-I", str(HEADERS.parent), str(HEADERS / "profile.h")]
    text = re.sub(r"(?m)^(#|static const ).*", "", subprocess.check_output(command, text=True))
    return "typedef int pid_t; void free(void *);" + text


def build_libraries() -> Path:
    folder = WORK / "libraries"
    options = ["-DPERFTAP_CLI=OFF", "-DPERFTAP_INSTALL=OFF", "-DCMAKE_SKIP_RPATH=ON"]
    options += ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS_NONE=-O2"]
    subprocess.check_call(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options])
    subprocess.check_call(["cmake", "--build", folder, "--target", *LIBRARIES])
    return folder


class BuildWithLibraries(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        package = Path(self.build_lib) / "perftap"
        folder = Path(FINISHED_BUILD) if FINISHED_BUILD else build_libraries()
        for name in LIBRARIES:
            shutil.copy(folder / f"lib{name}.so.1", package)
        ffi = cffi.FFI()
        ffi.cdef(declarations())
        ffi.set_source("perftap._declarations", None)
        ffi.emit_python_code(str(package / "_declarations.py"))


class WheelForAnyPython(bdist_wheel):  # type: ignore[misc]
    """The libraries tie a wheel to the machine, but not to a version of Python."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.root_is_pure = False

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


WORK.mkdir(parents=True, exist_ok=True)
setuptools.setup(
    version=".".join(
        re.findall(r"#define PTAP_VERSION_\w+ (\d+)", (HEADERS / "api.h").read_text())
    ),
    cmdclass={"build_py": BuildWithLibraries, "bdist_wheel": WheelForAnyPython},
    options={"build": {"build_base": str(WORK)}, "egg_info": {"egg_base": str(WORK)}},
)
