"""Give each electrode one name in all files. Planning imports this, so it has no heavy imports."""

import re
from collections.abc import Collection, Iterator, Mapping

_SITE = r"(fp|af|fc|ft|cp|tp|po|[nfctpoi])(z|\d\d?)(h?)"  # a position of the 10-10 system
_RENAMED_SITES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}  # 10-20 and 10-10 names


def standardize_channel_name(name: str) -> str:
    """Return the standard spelling of an electrode: `CZ`, `Cz.` and `EEG Cz-Ref` give `Cz`."""
    if match := re.fullmatch(rf"(?:eeg[\W_]*)?{_SITE}(?:-ref)?[\s.]*", name.lower().strip()):
        return match[1].upper().replace("FP", "Fp") + match[2] + match[3]
    return name


def check_channel_names(
    channels: Mapping[str, list[str]], measured: Collection[str]
) -> Iterator[str]:
    """Report one electrode under two names, which would be absent from some participants.

    Parameters
    ----------
    channels : mapping of str to list of str
        The standardized sensor names of each file.
    measured : collection of str
        The channels of the components. A file that lacks one of them must not have a sensor with
        a nonstandard name in its stead, such as `A32` or `Vertex` for `Cz`.
    """
    first_spellings: dict[str, tuple[str, str]] = {}
    conflicts: dict[str, str] = {}
    for path, names in channels.items():
        for name in names:
            other, other_path = first_spellings.setdefault(_normalize_channel(name), (name, path))
            if other not in names and name not in channels[other_path]:
                conflicts.setdefault(path, f"the channel {name!r} is {other!r} in {other_path}")
    for site in filter(_is_site, measured):
        known_names = {name for names in channels.values() if site in names for name in names}
        for path, names in channels.items() if known_names else ():
            extra_names = [name for name in names if name not in known_names and not _is_site(name)]
            if site not in names and extra_names and not conflicts:
                conflicts[path] = (
                    f"has no channel {site!r}, but has {extra_names[0]!r}, which the files with "
                    f"{site!r} lack"
                )
    for path, conflict in conflicts.items():
        yield (
            f"{path}: {conflict}. Use the same channel names in all files, as with MNE's "
            "rename_channels or drop_channels."
        )


def _is_site(name: str) -> bool:
    return bool(re.fullmatch(_SITE, name.lower()))


def _normalize_channel(name: str) -> str:
    """Remove case, punctuation, leading zeros, and a type or reference as in `EEG Cz-A1`."""
    key = re.sub(r"^eeg[\W_]*|[-_ ](ref|le|avg|av|a[12]|m[12])$", "", name.casefold().strip())
    key = re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[\s._-]+", "", key))
    return _RENAMED_SITES.get(key, key)
