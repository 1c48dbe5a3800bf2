"""Resolve path patterns with `{participant}`. Planning imports this, so it has no heavy imports."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from brainlike.core.errors import InputError
from brainlike.core.files import PARTICIPANT_PLACEHOLDER, find_matching_files

_FILE_ENTITIES = re.compile(
    r"[_-]((run|ses|sess|session|split|block|part)[_-]?\d+"
    r"|(ses|task|acq|proc)-[^\W_]+|epo(-\d+)?)(?![^\W_])"
)
_PARTICIPANT_NUMBER = re.compile(r"(s|su?bj?|subject|pp?|participant|vp|id)[\W_]?\d+")
_SESSION_LABEL = re.compile(
    r"(?<![a-z])((day|visit|session|sess?|run|block|week|time|wave)[\W_]?\d+"
    r"|(pre|post|re)[\W_]?test|pre|post|test|baseline|follow[\W_]?up)(?![a-z])"
)
HEMISPHERE_PLACEHOLDER = "{hemisphere}"
_HEMISPHERE_SPELLINGS = {"left": ("L", "lh", "left"), "right": ("R", "rh", "right")}
TABLE_CHANNEL_NAME = "signal"  # the one channel of a table of time samples
SIMULATED_EPOCH = (-0.1, 0.6)  # seconds


def resolve_participant_path(pattern: str, participant: str) -> Path:
    return Path(pattern.replace(PARTICIPANT_PLACEHOLDER, participant)).expanduser()


def resolve_image_paths(pattern: str, participant: str) -> dict[str, Path]:
    """Return a participant's image files by hemisphere. A volume has one, under any key."""
    path = str(resolve_participant_path(pattern, participant))
    if HEMISPHERE_PLACEHOLDER not in path:
        is_right = re.search(r"(?<![^\W_])(R|rh|right)(?![^\W_])", Path(path).name)
        return {"right" if is_right else "left": Path(path)}
    paths = {
        name: candidate
        for name, spellings in _HEMISPHERE_SPELLINGS.items()
        for spelling in spellings
        if (candidate := Path(path.replace(HEMISPHERE_PLACEHOLDER, spelling))).is_file()
    }
    return paths or {"left": Path(path)}


def find_image_participants(pattern: str) -> list[str]:
    """Apply `find_participants` to a pattern that may contain `{hemisphere}`."""
    spellings = [spelling for names in _HEMISPHERE_SPELLINGS.values() for spelling in names]
    patterns = {pattern.replace(HEMISPHERE_PLACEHOLDER, spelling) for spelling in spellings}
    names = sorted({name for each in patterns for name in find_participants(each)})
    return names if PARTICIPANT_PLACEHOLDER in pattern else [n.partition(".")[0] for n in names[:1]]


def find_participants(pattern: str) -> list[str]:
    """Return the sorted participants whose file matches `pattern`.

    A pattern without the placeholder is the file of a single participant.
    """
    path = Path(pattern).expanduser()
    first, *rest = str(path).split(PARTICIPANT_PLACEHOLDER)
    if not rest:
        return [path.stem.removesuffix("-epo").removesuffix("_epo")] if path.is_file() else []
    path_regex = re.compile(re.escape(first) + "([^/]+)" + r"\1".join(map(re.escape, rest)))
    paths = map(str, find_matching_files(path))
    names = sorted(match[1] for name in paths if (match := path_regex.fullmatch(name)))
    names_by_key: dict[str, str] = {}
    for name in names:
        if (first := names_by_key.setdefault(normalize_participant(name), name)) != name:
            raise InputError(
                f"{pattern}: {first!r} and {name!r} are one person, who would count as two. Join "
                "their files into one, or write the pattern so that it matches only one of them."
            )
    return names


def normalize_participant(name: str) -> str:
    """Remove letter case, leading zeros and run, session or split suffixes from `name`."""
    name = _FILE_ENTITIES.sub("", name.casefold()).removesuffix(".0").removeprefix("sub-")
    return " ".join(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", name)) or name


def check_sessions(source: Path | str, participants: Iterable[str]) -> list[str]:
    """Report names such as `s01_day1` and `s01_day2`, which look like one participant's sessions.

    Such names are equal but for a session label, or but for a suffix. A suffix counts if it follows
    a participant number, or is a word that several participants have. In `101_1` and `control_01`,
    the participant is the part that has more values, or else the one with more digits.
    """
    parts = {name: _split_suffix(name.casefold()) for name in participants}
    suffix_counts = Counter(suffix for _, suffix in parts.values())
    stem_count = len({stem for stem, suffix in parts.values() if suffix})
    suffix_count = len(suffix_counts.keys() - {""})
    stems = {
        stem
        for stem, suffix in parts.values()
        if suffix_counts[suffix] > 1
        and (
            not suffix.isdecimal()
            or (stem_count, sum(map(str.isdecimal, stem))) > (suffix_count, len(suffix))
        )
    }
    names_by_key: dict[str, str] = {}
    for name, (stem, suffix) in parts.items():
        is_session = stem in stems or _PARTICIPANT_NUMBER.fullmatch(stem)
        key = _SESSION_LABEL.sub("", name.casefold()).strip("_- ")
        if key == name.casefold() and is_session and not _PARTICIPANT_NUMBER.fullmatch(suffix):
            key = stem
        if (first := names_by_key.setdefault(key, name)) != name:
            return [
                f"{source}: {first!r} and {name!r} look like two sessions of one participant, who "
                "would count twice. Give each participant one name and one file. If they are "
                "two participants, set `recordings.distinct_participants: true`."
            ]
    return []


def _split_suffix(name: str) -> tuple[str, str]:
    """Split `s01_pre` or `s01b` into the participant and the suffix, which may be empty."""
    if match := re.fullmatch(rf"(?P<stem>{_PARTICIPANT_NUMBER.pattern})(?P<rest>\D.*)?", name):
        return match["stem"], (match["rest"] or "").lstrip("_-. ")
    match = re.fullmatch(r"(.+)[\W_]([^\W_]+)", name) or re.fullmatch(r"(.*\d)([a-z]+)", name)
    return (match[1], match[2]) if match else (name, "")


def is_table(path: Path | str) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")


def is_continuous(path: Path) -> bool:
    return bool(re.search(r"_(i?eeg|meg)\.(vhdr|edf|bdf|set|fif)$", path.name))


def find_events_file(path: Path) -> Path | None:
    """Return the BIDS `events.tsv` of a recording. Its name may omit `proc-` and `desc-`."""
    stem = path.name.rpartition("_")[0]
    stems = (stem, re.sub(r"_(proc|desc)-[^_]+", "", stem)) if stem else ()
    return next(filter(Path.is_file, (path.with_name(f"{s}_events.tsv") for s in stems)), None)


def list_recording_files(path: Path) -> list[Path]:
    """Return `path` and its sidecar files: samples, splits, events and channels."""
    stem, bids = glob.escape(path.stem), glob.escape(path.name.rpartition("_")[0])
    patterns = [f"{bids}_channels.tsv", f"{stem}.json"]
    if path.suffix.lower() == ".vhdr":
        entries = re.findall(rb"(?im)^(?:Data|Marker)File=(.+)", path.read_bytes())
        patterns += [glob.escape(Path(os.fsdecode(name.strip())).name) for name in entries]
    patterns += [f"{stem}{suffix}" for suffix in (".fdt", ".eeg", ".vmrk", "-[0-9]*.fif")]
    patterns.append(re.sub(r"_split-\d+", "_split-*", glob.escape(path.name)))
    sidecars = [file for pattern in patterns for file in path.parent.glob(pattern)]
    if path.suffix.lower() == ".set":  # after a rename, it still names its former .fdt file
        data_files = path.parent.glob("*.fdt")
        sidecars += [file for file in data_files if not file.with_suffix(".set").exists()]
    return [path, *sidecars, *filter(None, [find_events_file(path)])]


def list_simulated_participants(count: int) -> list[str]:
    return [f"sim{index:02}" for index in range(1, count + 1)]


def get_simulated_patterns(directory: str | Path, component: str = "") -> dict[str, str]:
    """Return the path patterns of the simulated cohort, in the form that the config takes."""
    return {
        "epochs": f"{directory}/{PARTICIPANT_PLACEHOLDER}-epo.fif",
        "forward": f"{directory}/template-fwd.fif",
        "dipoles": f"{directory}/{PARTICIPANT_PLACEHOLDER}-{component.replace(' ', '_')}.dip",
    }
