import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from angus_oct.deploy import package
from tests.deploy.conftest import assert_same_results

# The packager would otherwise download this list of base images.
ARTIFACTS = {
    "wheel-version": "4.2.0",
    "debian-version": "4.2.0",
    "base-images": {"dgpu": "base-image"},
    "build-images": {"dgpu": {}, "igpu": {}, "cpu": {}},
}

# Stands in for Docker, and keeps the build context that it is given.
DOCKER = """#!/bin/sh
case "$*" in
  "buildx build"*) for context; do :; done; cp -r "$context" "$(dirname "$0")/../context" ;;
  "buildx ls"*) echo '{"Name": "holoscan_app_builder", "Driver": "docker-container"}' ;;
  "buildx inspect"*) echo "Name: holoscan_app_builder" ;;
  "image inspect"*) echo '[{"Id": "image"}]' ;;
esac
"""


def test_the_image_pins_every_dependency():
    lines = (package.HERE / "requirements.txt").read_text().splitlines()
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines if "==" in line)}
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier


def test_the_packaged_app_gives_the_command_lines_results(study, command_line_results, tmp_path, monkeypatch):
    pytest.importorskip("monai.deploy")
    docker = tmp_path / "bin" / "docker"
    docker.parent.mkdir()
    docker.write_text(DOCKER)
    docker.chmod(0o755)
    monkeypatch.setenv("PATH", str(docker.parent), prepend=os.pathsep)
    (tmp_path / "artifacts.json").write_text(json.dumps({"4.2.0": {"holoscan": ARTIFACTS}}))
    assert package.main(["--source", str(tmp_path / "artifacts.json"), "--build-cache", str(tmp_path / "cache")]) == 0

    context = tmp_path / "context"
    assert set(json.loads((context / "map" / "pkg.json").read_bytes())["models"]) == {"angus", "retina"}
    assert "holoscan-cu13==4.2.0" in (context / "pip" / "requirements.txt").read_text()
    assert not list((context / "app").rglob("model.pt"))
    paths = {"INPUT": study, "OUTPUT": tmp_path / "out", "MODEL": context / "models", "CONFIG": context / "app.config"}
    environment = os.environ | {f"HOLOSCAN_{name}_PATH": str(path) for name, path in paths.items()}
    subprocess.run([sys.executable, context / "app"], env=environment, cwd=tmp_path, check=True)
    assert_same_results(tmp_path / "out", command_line_results)
