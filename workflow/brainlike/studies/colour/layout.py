"""List the images of a directory or zip file, with labels if it has Tiny ImageNet's layout."""

import os
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from brainlike.core.errors import InputError

PRETRAINED, CONTROL, UNCHANGED = "pretrained", "control", "unchanged"
NO_LABELS_MESSAGE = (
    "The images have no labels. Set `colour.dataset` to `tiny_imagenet`, or `colour.folder` to a "
    "folder in its layout."
)
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp")
_ANNOTATIONS = "val/val_annotations.txt"


class ImageRecord(NamedTuple):
    image: str
    """The path relative to the directory or zip file."""
    split: str = "train"
    label: str = ""


def has_labels(directory: Path) -> bool:
    return (directory / "train").is_dir() and (directory / "val").is_dir()


def list_images(source: Path) -> list[ImageRecord]:
    """Return the images sorted by name, independent of the file system's order."""
    if source.is_dir():
        files, root, labelled = _list_files(source), "", has_labels(source)
        annotation_path = source / _ANNOTATIONS
        annotations = annotation_path.read_bytes() if annotation_path.is_file() else b""
    else:
        with ZipFile(source) as archive:
            files = archive.namelist()
            annotation_name = next((name for name in files if name.endswith(_ANNOTATIONS)), "")
            root, labelled = annotation_name.removesuffix(_ANNOTATIONS), bool(annotation_name)
            annotations = archive.read(annotation_name) if annotation_name else b""
    names = sorted(n for n in files if n.lower().endswith(SUFFIXES) and "/." not in f"/{n}")
    if not names:
        raise InputError(f"{source}: contains no images ({', '.join(SUFFIXES)}).")
    if not labelled:
        return [ImageRecord(name) for name in names]
    return _assign_labels(source, root, names, annotations.decode("utf-8-sig", errors="replace"))


def _list_files(directory: Path) -> list[str]:
    """List files recursively. Follow symbolic links, visiting each target once."""
    names, visited = [], set()
    for parent, children, files in os.walk(directory, followlinks=True):
        if (real_path := os.path.realpath(parent)) in visited:
            children.clear()
            continue
        visited.add(real_path)
        children.sort()
        prefix = Path(parent).relative_to(directory).as_posix()
        names += [f"{prefix}/{file}".removeprefix("./") for file in files]
    return names


def _assign_labels(
    source: Path, root: str, names: list[str], annotations: str
) -> list[ImageRecord]:
    records, unlabelled, errors = [], {}, []
    for name in names:
        match name.removeprefix(root).split("/"):
            case ["val", "images", file]:
                unlabelled[file] = name
            case ["train" | "val" as split, label, _, *_]:
                records.append(ImageRecord(name, split, label))
            case ["train" | "val", _]:
                errors.append(f"{source / name}: has no class. Move it to a class directory.")
    annotation_path = source / f"{root}{_ANNOTATIONS}"
    for row, line in enumerate(annotations.splitlines(), start=1):
        if not line.strip():
            continue
        file, label, *_ = (cell.strip(' "') for cell in f"{line}\t".split("\t"))
        if not label:
            errors.append(f"{annotation_path}, row {row}: expected a file name, a tab and a class.")
        elif file not in unlabelled:
            errors.append(
                f"{annotation_path}, row {row}: {file!r} is not in val/images, or is repeated."
            )
        else:
            records.append(ImageRecord(unlabelled.pop(file), "val", label))
    classes = {record.label for record in records if record.split == "train"}
    errors += [
        f"{source / record.image}: its class {record.label!r} has no images in train/."
        for record in records
        if record.label not in classes
    ]
    errors += [f"{annotation_path}: has no row for {file}." for file in unlabelled]
    if not errors and {record.split for record in records} != {"train", "val"}:
        errors.append(f"{source}: train/ and val/ must both contain images.")
    raise_errors(errors)
    return sorted(records)


def raise_errors(errors: list[str], max_count: int = 20) -> None:
    if errors:
        remainder = [f"And {len(errors) - max_count:,} more errors."] * (len(errors) > max_count)
        raise InputError(*errors[:max_count], *remainder)
