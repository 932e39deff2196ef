"""JPEG Lossless and 12-bit JPEG. pydicom's decoder for them is under the GPL; SimpleITK holds GDCM's, which is not."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from angus_oct.errors import InputError

SYNTAXES = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)
# In a process of its own, since GDCM crashes on some damaged pictures.
DECODER = """
import pathlib, sys, numpy, SimpleITK
for file in pathlib.Path(sys.argv[1]).glob("*.dcm"):
    image = SimpleITK.ReadImage(str(file), imageIO="GDCMImageIO")
    numpy.save(file.with_suffix(".npy"), SimpleITK.GetArrayFromImage(image)[0])
"""


def decode_jpegs(frames: Iterable[tuple[Dataset, bytes]]) -> Iterator[np.ndarray]:
    """The pixels of encoded frames, each given with its header."""
    with TemporaryDirectory() as folder:
        files = [_save_bare(Path(folder, f"{index}.dcm"), *frame) for index, frame in enumerate(frames)]
        done = subprocess.run([sys.executable, "-P", "-c", DECODER, folder], capture_output=True, check=False)
        if done.returncode or b"Corrupt JPEG" in done.stderr:
            raise InputError("a frame's JPEG is damaged or cut short")
        yield from (np.load(file.with_suffix(".npy")) for file in files)


def _save_bare(file: Path, dataset: Dataset, encoded: bytes) -> Path:
    """ITK reads only files, and fails on many an OCT header. So it gets the picture alone, without the patient."""
    bare = Dataset()
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    for keyword in ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "BitsStored", "PixelRepresentation"):
        setattr(bare, keyword, getattr(dataset, keyword))
    bare.HighBit = bare.BitsStored - 1
    bare.PhotometricInterpretation = dataset.PhotometricInterpretation if bare.SamplesPerPixel > 1 else "MONOCHROME2"
    bare.add_new("PixelData", "OB", encapsulate([encoded]))
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    bare.save_as(file, enforce_file_format=True)
    return file
