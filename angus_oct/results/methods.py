"""methods.txt: a paragraph for a paper, on how the results in a folder were made."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from angus_oct.quantify.classes import class_styles
from angus_oct.results.record import Record

METHODS = "methods.txt"
PAPER = (
    "Seeböck P, Orlando JI, Michl M, Mai J, Schmidt-Erfurth U, Bogunović H. Anomaly guided segmentation: Introducing "
    "semantic context for lesion segmentation in retinal OCT using weak context supervision from anomaly detection. "
    "Medical Image Analysis 93, 103104 (2024)."
)


def describe_methods(rows: Sequence[Mapping[str, Any]], records: Mapping[str, Record | None]) -> str:
    """From the rows of summary.csv, and each result's record by its name."""
    done = [row for row in rows if row["status"] == "ok"]
    made = [record for row in done if (record := records.get(row["name"]))]
    segmented = any(record["recipe"].get("kind") == "labels" for record in made)
    sentences = [_scans(rows, done), _software(made, done, segmented=segmented), *_figures(done), _review(done)]
    paragraph = " ".join(filter(None, sentences))
    return f"{paragraph}\n\n[1] {PAPER}\n" if segmented else f"{paragraph}\n"


def _scans(rows: Sequence[Mapping[str, Any]], done: Sequence[Mapping[str, Any]]) -> str:
    patients, failed = {row["patient"] for row in done}, len(rows) - len(done)
    whose = f" of {_count(len(patients), 'patient')}" if all(patients) else ""
    devices = _tally(row["device"] or "device unknown" for row in done) if any(row["device"] for row in done) else ""
    text = f"We analysed {_count(len(done), 'retinal OCT scan')}{whose}{f' ({devices})' if devices else ''}."
    return f"{text} {_count(failed, 'further scan')} could not be analysed." if failed else text


def _software(records: Sequence[Record], done: Sequence[Mapping[str, Any]], *, segmented: bool) -> str:
    def used(part: str, key: str) -> str:
        return _joined(sorted({str(value) for record in records if (value := record.get(part, {}).get(key))}))

    class_sets = {tuple(record["labels"]["classes"].items()) for record in records if "labels" in record}
    titles = {style.title.lower(): None for classes in sorted(class_sets) for style in class_styles(dict(classes))}
    task = "Departures from a healthy retina were mapped"
    if segmented:
        task = f"Lesions ({', '.join(titles)}) were segmented" if titles else "Lesions were segmented"
    monai, torch = used("libraries", "monai"), used("libraries", "torch")
    libraries = f" (MONAI {monai}, PyTorch {torch})" if monai else ""
    method = ", an implementation of anomaly-guided segmentation [1]" if segmented else ""
    retina = f" The retina was delineated by the model {hashes}." if (hashes := used("recipe", "retina")) else ""
    return (
        f"{task} in each B-scan with angus-oct {used('recipe', 'software')}{libraries}{method}. "
        f"The model's hash was {_tally(row['model'] for row in done)}.{retina}"
    )


def _figures(done: Sequence[Mapping[str, Any]]) -> list[str]:
    sentences = []
    if any(value is not None for row in done for key, value in row.items() if key.endswith("_volume_nl")):
        sentences.append("Volumes were summed over the B-scans, each standing for a slab reaching halfway to the next.")
    if any(row.get("thickness_C0_um") for row in done):
        sentences.append("Retinal thickness was measured from the inner limiting membrane to Bruch's membrane.")
    if centres := Counter(row["grid_centre"] for row in done if row["grid_centre"]):
        places = {"fovea": "the automatically located fovea", "scan": "the scan"}
        parts = [f"on {places[centre]} in {_count(number, 'scan')}" for centre, number in centres.most_common()]
        sentences.append(f"The ETDRS grid was centred {_joined(parts)}.")
    return sentences


def _review(done: Sequence[Mapping[str, Any]]) -> str:
    reviewed, corrected = (sum(bool(row[key]) for row in done) for key in ("reviewed", "corrected"))
    if not reviewed:
        return "No labels were reviewed or corrected."
    return f"The labels of {_count(reviewed, 'scan')} were reviewed, and corrected in {corrected or 'none'} of them."


def _tally(values: Iterable[str]) -> str:
    counts = Counter(values).most_common()
    return (
        counts[0][0] if len(counts) == 1 else _joined([f"{key} in {_count(number, 'scan')}" for key, number in counts])
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
