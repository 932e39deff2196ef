"""Build the app's container image. Options not listed here go to `monai-deploy package`."""

import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import angus_oct
import angus_transforms
from angus_oct.errors import InputError

HERE = Path(__file__).parent


def stage(folder: Path, *, model: Path | None = None) -> None:
    """Lay out `folder/app` and `folder/models` for the packager.

    It installs the requirements before it copies the app, so our own packages have to travel inside the app.
    """
    from angus_oct.pipeline.export import export_model

    export_model(folder / "models", model=model)
    ignored = shutil.ignore_patterns("__pycache__", "bundles")
    for package in (angus_oct, angus_transforms):
        shutil.copytree(package.__path__[0], folder / "app" / package.__name__, ignore=ignored)
    for name in ("__main__.py", "requirements.txt"):
        shutil.copyfile(HERE / name, folder / "app" / name)


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="python -m angus_oct.deploy.package", description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", type=Path, metavar="RUN", help="a trained run or bundle (default: the shipped one)")
    parser.add_argument("-t", "--tag", default="angus-oct", help="of the image (default: angus-oct)")
    parser.add_argument("--platform", default="x86_64", help="(default: x86_64)")
    parser.add_argument("-c", "--config", type=Path, default=HERE / "app.yaml", help="your own copy of app.yaml")
    args, passed_on = parser.parse_known_args(argv)
    packager = shutil.which("monai-deploy", path=Path(sys.executable).parent)
    if packager is None:
        parser.exit(1, "angus: packaging needs monai-deploy; install angus-oct with the extra 'deploy'\n")
    with TemporaryDirectory() as folder:
        try:
            stage(Path(folder), model=args.model)
        except (InputError, OSError) as error:
            parser.exit(1, f"angus: {error}\n")
        chosen = ["--config", args.config, "--tag", args.tag, "--platform", args.platform, *passed_on]
        return subprocess.call([packager, "package", Path(folder, "app"), "--models", Path(folder, "models"), *chosen])


if __name__ == "__main__":
    sys.exit(main())
