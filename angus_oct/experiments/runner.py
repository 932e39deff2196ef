"""Runs experiments, training each model that they share only once."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from angus_oct.errors import InputError
from angus_oct.experiments.catalogue import ALIASES, EXPERIMENTS
from angus_oct.experiments.contrasts import Contrast
from angus_oct.experiments.page import PAGE, write_experiment
from angus_oct.experiments.study import Study
from angus_oct.experiments.training import Training, workers

logger = logging.getLogger(__name__)


def run_experiments(names: Sequence[str], study: Study, *, jobs: int = 1) -> dict[str, str]:
    """Write `study.output/<name>/` for each experiment, as soon as its trainings are done. A rerun continues.

    Args:
        jobs: trainings to run at once.

    Returns:
        The cause of each experiment's failure, by name.
    """
    if jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}")
    plans = {name: list(EXPERIMENTS[name].plan(study)) for name in _chosen(names, study)}
    needs = {name: list(_trainings(study, contrasts)) for name, contrasts in plans.items()}
    trainings: dict[Path, Training] = {}
    for training in (training for needed in needs.values() for training in needed):
        if training.external or training.folder not in trainings:
            trainings[training.folder] = training

    failures, done = {}, set()
    with workers(jobs) as submit, tqdm(total=len(trainings), desc="Trainings", disable=None) as bar:
        waits = {folder: submit(training) for folder, training in trainings.items()}
        for name, contrasts in plans.items():
            try:
                (study.output / name / PAGE).unlink(missing_ok=True)
                for training in needs[name]:
                    waits[training.folder]()
                    done.add(training.folder)
                    bar.update(len(done) - bar.n)
                logger.info("Wrote %s", write_experiment(study.output / name, EXPERIMENTS[name], study, contrasts))
            except InputError as error:
                logger.error("%s: %s", name, error)
                failures[name] = str(error)
    return failures


def _chosen(names: Sequence[str], study: Study) -> list[str]:
    chosen = []
    for name in (name.strip().lower() for name in names):
        if name not in EXPERIMENTS and name not in ALIASES:
            raise InputError(f"there is no experiment '{name}'; choose from {', '.join(EXPERIMENTS)}, A to G, or all")
        meant = ALIASES.get(name, [name])
        lacking = {one: need for one in meant if (need := EXPERIMENTS[one].needs) and not getattr(study, need)}
        if len(lacking) == len(meant):
            raise InputError(f"{name} needs {' or '.join(f'--{need}' for need in lacking.values())}")
        for one, need in lacking.items():
            logger.warning("Leaving out %s, which needs --%s", one, need)
        chosen += [one for one in meant if one not in lacking]
    return chosen


def _trainings(study: Study, contrasts: Sequence[Contrast]) -> Iterator[Training]:
    for contrast in contrasts:
        for seed in range(study.seeds):
            for model in (*contrast.baselines, *contrast.models):
                yield from study.trainings(model, seed, external=contrast.external)
