"""Made each made-by-VERSION.zip. Run it with that release installed: python make.py ARCHIVE"""

import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import angus_oct
from angus_oct.cli import main

NETWORK = {"_target_": "angus_oct.ResidualUNet", "out_channels": 4, "channels": [4, 4], "stride": [2, 2]}
TRAINING = {"classes": ["irf", "srf"], "steps": 40, "settings": {"batch_size": 2, "network_def": NETWORK}}


def stop_early(save):
    def save_and_stop(self, trainer):
        save(self, trainer)
        if trainer.state.iteration == 36:
            raise KeyboardInterrupt

    return save_and_stop


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve().with_suffix("")
    with TemporaryDirectory() as folder, chdir(folder):
        grid = {"shape": (160, 320, 2), "spacing": (0.0117, 0.0039, 0.12)}
        dataset = angus_oct.write_simulated_dataset("data", patients=2, disease="dme", seed=1, **grid)
        angus_oct.train(dataset, "finished", **TRAINING)
        main(["segment", "data/images", "-o", "results", "--model", "finished"])
        angus_oct.Checkpoints._save = stop_early(angus_oct.Checkpoints._save)
        with suppress(KeyboardInterrupt):
            angus_oct.train(dataset, "interrupted", **TRAINING)
        for unneeded in ("data/layers", "finished/angus/logs", "interrupted/angus/logs"):
            shutil.rmtree(unneeded)
        if Path("interrupted/angus/beginning").exists():  # from 0.2.0 on, it holds 10 MB of the shipped weights
            shutil.rmtree("interrupted")
        for picture in Path("results").glob("*/overlay.png"):  # five times the size of all else
            picture.unlink()
        shutil.make_archive(str(archive), "zip")
