"""Cache the check of a user's stimuli, which takes seconds to load and index the word list."""

from importlib.metadata import version
from pathlib import Path

from brainlike.core.files import find_matching_files, hash_json, write_json
from brainlike.core.schema import deserialize, serialize
from brainlike.core.store import read_record
from brainlike.planning.config import Config
from brainlike.planning.fingerprint import compute_fingerprint
from brainlike.planning.stamps import hash_contents
from brainlike.planning.stimuli import StimulusSummary, check_stimuli
from brainlike.training.models import ModelConfig

_CACHE_PATH = Path(".snakemake", "checked_stimuli.json")


def load_or_check_stimuli(config: Config, models: dict[str, ModelConfig]) -> StimulusSummary:
    """Return `check_stimuli`, from the cache if it passed for the same settings, files and code."""
    if not config.stimuli.table or config.release.recordings or config.release.lexicon:
        return check_stimuli(config, models)
    lexicon, tables = config.lexicon, find_matching_files(config.stimuli.table)
    files = list(filter(None, [*tables, lexicon.table, config.stimuli.font, *lexicon.fonts]))
    code = compute_fingerprint(check_stimuli.__module__), version("wordfreq")
    key = hash_json(repr([config, models, files, hash_contents(files), code]))

    if (record := read_record(_CACHE_PATH)) and record["key"] == key:
        summary: StimulusSummary = deserialize(StimulusSummary, record["summary"])
        if record["images"] == hash_contents(summary.pictures):
            return summary
    summary = check_stimuli(config, models)
    if not summary.errors:
        image_hash = hash_contents(summary.pictures)
        write_json(_CACHE_PATH, {"key": key, "images": image_hash, "summary": serialize(summary)})
    return summary
