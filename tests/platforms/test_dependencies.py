"""pyproject.toml agrees with the imports, and the supported systems with the lock file's wheels."""

import ast
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from support import ROOT

CONFIGURATION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = CONFIGURATION["project"]
PACKAGES = [
    ROOT / p for p in CONFIGURATION["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
]
USED_WITHOUT_IMPORT = {
    "fastapi-swagger": "its files are served",
    "psycopg": "SQLAlchemy loads it by the URL",
    "python-multipart": "Starlette parses forms with it",
}

PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]


def _linux(glibc, machine):
    return [f"manylinux_2_{minor}_{machine}" for minor in range(5, glibc + 1)]


# As the manual words them, with their `sys.platform` and the wheels that they take.
SYSTEMS = {
    "Linux on x86-64 | glibc 2.28": ("linux", _linux(28, "x86_64")),
    "Linux on 64-bit ARM | glibc 2.35": ("linux", _linux(35, "aarch64")),
    "macOS on Apple silicon | macOS 12": ("darwin", list(tags.mac_platforms((12, 0), "arm64"))),
    "Windows on x86-64 |": ("win32", ["win_amd64"]),
}


@cache
def imports():
    """Each dotted name that the product imports from a library, with a file that does so."""
    found = {}
    for file in (file for package in PACKAGES for file in package.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name: file for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found |= {f"{node.module}.{alias.name}": file for alias in node.names}
    not_libraries = sys.stdlib_module_names | {package.name for package in PACKAGES}
    return {name: file for name, file in found.items() if name.split(".")[0] not in not_libraries}


def test_the_declared_dependencies_are_the_imported_ones():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    declared = {canonicalize_name(Requirement(x).name) for x in PROJECT["dependencies"] + extras}
    providers, used = packages_distributions(), set(USED_WITHOUT_IMPORT)
    providers = {**providers, "onnxruntime": ["onnxruntime-gpu"]}  # Tests use its CPU build.
    for name, file in imports().items():
        sources = declared & set(map(canonicalize_name, providers[name.split(".")[0]]))
        assert sources, f"{file} imports {name}, which pyproject.toml does not declare"
        used |= sources
    assert declared == used


def test_nothing_private_is_imported_from_a_library():
    assert {name: file for name, file in imports().items() if "._" in name} == {}


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_supported_system_has_a_wheel_of_every_dependency(system):
    manual = (ROOT / "docs" / "systems.md").read_text("utf-8")
    assert f"| {system}" in manual
    assert f"Python {PYTHONS[0]} to {PYTHONS[-1]}" in manual
    _check_wheels(system, PYTHONS, set(PROJECT["optional-dependencies"]) - {"gpu"})


@pytest.mark.parametrize("system", [system for system in SYSTEMS if "macOS" not in system])
def test_the_gpu_extra_has_wheels_too(system):
    _check_wheels(system, PYTHONS[:-1], {"gpu"})


def _check_wheels(system, pythons, extras):
    name, platforms = SYSTEMS[system]
    for python in pythons:
        version = tuple(map(int, python.split(".")))
        abi = f"cp{python.replace('.', '')}"
        usable = {*tags.cpython_tags(version, [abi], platforms)}
        usable |= {*tags.compatible_tags(version, abi, platforms)}
        environment = {"sys_platform": name, "python_full_version": f"{python}.0"}
        # How the lock file tells the extra from the group that it conflicts with.
        environment["extra"] = "extra-9-tagbridge-gpu" if "gpu" in extras else ""
        for package in _locked(environment, extras):
            files = [wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", [])]
            offered = {tag for file in files for tag in parse_wheel_filename(file)[3]}
            assert offered & usable, f"{package['name']} has no wheel for Python {python}"


@cache
def _lock_file():
    return tomllib.loads((ROOT / "uv.lock").read_text("utf-8"))["package"]


def _locked(environment, extras):
    """The packages that an installation with these extras gets."""
    found = {}
    waiting = [{"name": PROJECT["name"], "extra": sorted(extras)}]
    for need in waiting:
        (package,) = [
            package
            for package in _lock_file()
            if package["name"] == need["name"] and need.get("version") in (None, package["version"])
        ]
        found[package["name"]] = package
        extras = [package["optional-dependencies"][extra] for extra in need.get("extra", [])]
        for needs in (package.get("dependencies", []), *extras):
            waiting += [
                more
                for more in needs
                if more not in waiting
                and ("marker" not in more or Marker(more["marker"]).evaluate(environment))
            ]
    return [package for name, package in found.items() if name != PROJECT["name"]]
