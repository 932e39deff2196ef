"""What a training's record says about its success, in words."""

import logging
from collections.abc import Mapping
from typing import Any

VALIDATION, SIMULATED, TRAINING = "validation patients", "simulated scans", "training scans"
FEWEST_STEPS = 50  # that a budget of minutes must leave, to have been a training at all

logger = logging.getLogger(__name__)


def tell(record: Mapping[str, Any]) -> None:
    """Log each class's score, which weights were kept, and what failed."""
    failures = shortcomings(record)
    if record.get("classes"):
        logger.info(_table(record))
        failures += ["More minutes or steps continue this training in the same folder."] * bool(failures)
    elif scores := [entry["score"] for entry in record.get("validation", ())]:
        logger.info("Kept step %d of %d, which scored %.3f", record["selected_step"], record["steps"], max(scores))
    for failure in failures:
        logger.warning(failure)


def shortcomings(record: Mapping[str, Any]) -> list[str]:
    """A sentence for each way in which the training failed."""
    found, steps = [], record.get("steps", 0)
    if record.get("timed") and steps < FEWEST_STEPS:
        found.append(f"The minutes left time for only {steps} {'step' if steps == 1 else 'steps'} of training.")
    if record.get("selected_step") == 0:
        worse = ", ".join(record["validation"][-1]["worse"])
        cause = f"made {worse} worse" if worse else "did not raise the Dice"
        found.append(f"Nothing was gained: training {cause}, so the model keeps the weights that it began with.")
    if failed := record.get("not_learned"):
        found.append(f"Not learned: {', '.join(failed)}. Do not use what the model measures of {_them(failed)}.")
    return found


def _table(record: Mapping[str, Any]) -> str:
    classes = record["classes"]
    width = max(map(len, ["Class", *classes]))
    lines = [f"{'Class':{width}}  Dice   At start  Scored on"]
    for name, scores in classes.items():
        dice, before = ("-" if scores[key] is None else f"{scores[key]:.3f}" for key in ("dice", "at_start"))
        lines.append(f"{name:{width}}  {dice:5}  {before:8}  {_basis(scores['scored_on'])}")
    if record["selected_step"]:
        halfway = ", halfway back to the starting weights" * record["selected"].get("halfway", False)
        lines.append(f"Kept step {record['selected_step']} of {record['steps']}{halfway}.")
    return "\n".join(lines)


def _basis(basis: str | None) -> str:
    if basis in (None, VALIDATION):
        return basis or "nothing, as no scan has it"
    return f"{basis}, as validation has too little of it" + "; this flatters" * (basis == TRAINING)


def _them(names: list[str]) -> str:
    return "it" if len(names) == 1 else "them"
